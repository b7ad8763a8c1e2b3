"""Copy staged rows into a block of a table."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gfmdask.io.store import layout
from gfmdask.io.store.staging import StagedRows
from gfmdask.pipeline.jobs.job import Job


class Stretch(NamedTuple):
    """Consecutive staged rows of one recording."""

    recording: str
    partition: int
    start: int
    stop: int


@dataclass(eq=False)
class Join(Job):
    table: str
    tier: str
    first_row: int
    stretches: list[Stretch]

    def run(self) -> None:
        specs = layout.table_arrays(self.table, self.tier, self.target.settings)
        writer = self.target.writer(specs)
        staged = StagedRows(self.target.objects, self.target.records(self.tier))
        at = self.first_row
        for partition, group in itertools.groupby(self.stretches, lambda each: each.partition):
            names, _, starts, stops = zip(*group, strict=True)
            wanted = np.concatenate(list(map(np.arange, starts, stops))) - starts[0]
            rows = staged.read(partition, starts[0], stops[-1])
            columns = {name: column[wanted] for name, column in rows.items()}
            columns["recording"] = np.repeat(np.array(names, "T"), np.subtract(stops, starts))
            columns["time"] = columns["start"]  # A boundary is the start of the segment after it.
            at = writer.write(at, columns)
        writer.flush()
