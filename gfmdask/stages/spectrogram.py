"""The stage `spectrogram`."""

from collections.abc import Iterator

import numpy as np

from gfmdask.analysis.framing import Framer
from gfmdask.analysis.schema import Frames
from gfmdask.analysis.spectra import POWER, excerpt_power, frame_grid
from gfmdask.settings.spectrogram import SpectrogramSettings
from gfmdask.stages.stage import AUDIO, Batch, Stage


class PowerStream:
    def __init__(self, rate: float, settings: SpectrogramSettings, _: list[str]) -> None:
        self._framer, self._settings = Framer(frame_grid(settings), rate), settings

    def feed(self, samples: np.ndarray, *, last: bool) -> Iterator[Batch]:
        for excerpt in self._framer.feed(samples, last=last):
            yield {POWER.name: excerpt_power(excerpt, self._settings)}


SPECTROGRAM = Stage(
    name="spectrogram",
    version=1,
    reads=(AUDIO,),
    settings=SpectrogramSettings,
    frames=lambda settings: Frames(
        "spectrogram", (POWER,), {"frequency": settings.window // 2 + 1}, axis="frame", parts=8
    ),
    stream=PowerStream,
    switch="spectrogram",
)
