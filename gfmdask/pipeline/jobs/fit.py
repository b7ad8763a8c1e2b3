"""Fit mixtures to whole blocks of the stored spectrogram."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from gfmdask.analysis.gfm.fit import fit_gfm
from gfmdask.analysis.spectra import labelled_power
from gfmdask.io.store import layout
from gfmdask.io.store.blocks import read_rows, split
from gfmdask.io.store.plan import Span
from gfmdask.pipeline.jobs.job import Job


@dataclass(eq=False)
class Fit(Job):
    unit: str
    frames: Span

    def run(self) -> None:
        specs = layout.frame_arrays("gfm", self.target.settings)
        writer, block = self.target.writer(specs), specs[0].block
        for number, _ in split(*self.frames, block):
            writer.write(number * block, self._fit_block(number))
        writer.flush()
        self.target.records("gfm").write(self.unit)

    def rehearse(self) -> None:
        for number, _ in split(*self.frames, layout.block_frames("frame", self.target.settings)):
            self._fit_block(number)

    def _fit_block(self, number: int) -> dict[str, np.ndarray]:
        settings = self.target.settings
        (source,) = layout.frame_arrays("spectrogram", settings)
        first = number * source.block
        power = read_rows(source.open(self.target.objects.zarr()), first, first + source.block)
        specs = layout.frame_arrays("gfm", settings)
        columns = {spec.name: spec.blank(source.block) for spec in specs}
        for rate, rows in self._rows_by_rate(first, source.block).items():
            curves = labelled_power(power[rows], settings.spectrogram, rate)
            fit = fit_gfm(curves, **settings.gfm.model_dump())
            for name, column in columns.items():
                column[rows] = fit[name].values
        return columns

    def _rows_by_rate(self, first: int, length: int) -> dict[int, np.ndarray]:
        """A recording's own rate says which bins hold signal."""
        masks: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(length, bool))
        for recording in self.recordings:
            start, stop = recording.spans["frame"]
            if start < first + length and stop > first:
                masks[recording.surveyed.rate][max(start - first, 0) : stop - first] = True
        return masks
