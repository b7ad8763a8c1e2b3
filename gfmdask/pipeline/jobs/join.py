"""Copy staged rows into a block of a table."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gfmdask.io.store import layout
from gfmdask.io.store.blocks import Span
from gfmdask.io.store.staging import StagedRows
from gfmdask.pipeline.jobs.job import Job


class RowRange(NamedTuple):
    """Consecutive rows of one recording."""

    at: int
    """Where they go in the table."""
    recording: str
    file: int
    first: int
    """The number of the first among the recording's rows."""
    size: int


@dataclass(eq=False)
class Join(Job):
    table: str
    tier: str
    ranges: list[RowRange]
    """In rising order, and all in one block."""

    def run(self) -> None:
        schema = self.target.schemas[self.tier]
        specs = layout.table_arrays(schema)[self.table]
        writer = self.target.writer(specs)
        names = list({"start", *(spec.name for spec in specs)})
        open_file = functools.partial(StagedRows, self.target.objects, schema, names=names)
        staged = functools.lru_cache(8)(open_file)
        for ranges in self._runs(staged):
            at, recording, file, first, _ = ranges[0]
            start, sizes = staged(file).span(recording).start + first, [s.size for s in ranges]
            firsts = [staged(file).span(each.recording).start + each.first for each in ranges]
            rows = staged(file).read(Span(start, firsts[-1] + sizes[-1]))
            skipped = np.subtract(firsts, start) - np.cumsum([0, *sizes[:-1]])
            wanted = np.arange(sum(sizes)) + skipped.repeat(sizes)
            columns = {name: column[wanted] for name, column in rows.items()}
            columns["recording"] = np.array([each.recording for each in ranges], "T").repeat(sizes)
            columns["time"] = columns["start"]  # A boundary is the start of the segment after it.
            writer.write(at, columns)
        writer.close()

    def _runs(self, staged: Callable[[int], StagedRows]) -> list[list[RowRange]]:
        """Ranges that follow one another in the table and in one file are copied together."""
        runs = [[self.ranges[0]]]
        for last, each in itertools.pairwise(self.ranges):
            follows = (each.file, each.at) == (last.file, last.at + last.size)
            span = staged(each.file).span
            if follows and span(each.recording).start == span(last.recording).stop:
                runs[-1].append(each)
            else:
                runs.append([each])
        return runs
