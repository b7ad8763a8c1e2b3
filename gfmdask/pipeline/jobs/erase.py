"""Blank the frames of recordings that were redone elsewhere or failed."""

from dataclasses import dataclass

from gfmdask.io.store import layout
from gfmdask.io.store.blocks import read_rows, split
from gfmdask.io.store.plan import Span
from gfmdask.pipeline.jobs.job import Job


@dataclass(eq=False)
class Erase(Job):
    stage: str
    spans: list[Span]
    """All in one partition, whose blocks this job then owns."""

    def run(self) -> None:
        store = self.target.objects.zarr()
        for spec in layout.frame_arrays(self.stage, self.target.settings):
            array = spec.open(store)
            within_blocks: dict[int, list[slice]] = {}
            for span in self.spans:
                for number, within in split(*span, spec.block):
                    within_blocks.setdefault(number, []).append(within)
            for number, slices in within_blocks.items():
                block = slice(number * spec.block, (number + 1) * spec.block)
                values = read_rows(array, block.start, block.stop)
                for within in slices:
                    values[within] = spec.variable.missing
                array[block] = values
