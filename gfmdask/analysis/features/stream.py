"""What the tiers read. Features have no settings, so a tier can be redone with no audio."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gfmdask.analysis.features import bands
from gfmdask.analysis.framing import Excerpt, Framer, Grid
from gfmdask.analysis.schema import Variable
from gfmdask.kernels.bands.highpass import OffsetRemover
from gfmdask.kernels.rounding import keep_bits

GRID = Grid(rate=bands.RATE, hop=bands.HOP, margin=20_000, block=3000)
PERIOD = GRID.hop / GRID.rate  # Seconds between frames.
HIGH_PASS_HERTZ = 5  # At 20 Hz, the filter's ringing would lengthen a click.

Measure = Callable[[Excerpt], dict[str, np.ndarray]]
MEASURES: dict[Measure, tuple[Variable, ...]] = {
    bands.measure_bands: bands.BAND_VARIABLES,
    bands.measure_mel: bands.MEL_VARIABLES,
}
SIZES = {
    "subframe": bands.SUBFRAMES,
    "band": bands.BANDS,
    "mel_band": bands.MELS,
}


@dataclass(frozen=True)
class Features:
    """Those of one recording."""

    arrays: Mapping[str, Any]
    """For each name, anything with `len()` and `[a:b]` that gives frames as a NumPy array."""
    duration: float
    rate: float
    """The recording's own, in Hz."""

    @property
    def bandwidth(self) -> float:
        """In Hz: the features hold nothing higher."""
        return min(self.rate, GRID.rate) / 2


class FeatureStream:
    """Measures the features `names` of one recording, fed in pieces of any size."""

    def __init__(self, rate: float, names: Collection[str]) -> None:
        self._framer = Framer(GRID, rate)
        self._remove_offset = OffsetRemover(math.exp(-2 * math.pi * HIGH_PASS_HERTZ / rate))
        self._wanted = [
            (measure, wanted)
            for measure, variables in MEASURES.items()
            if (wanted := [variable for variable in variables if variable.name in names])
        ]

    def feed(self, samples: np.ndarray, *, last: bool) -> Iterator[dict[str, np.ndarray]]:
        """Take the next mono samples, and give blocks of frames, rounded as a store has them."""
        samples = self._remove_offset(np.asarray(samples, np.float32))
        return map(self._measure, self._framer.feed(samples, last=last))

    def _measure(self, excerpt: Excerpt) -> dict[str, np.ndarray]:
        block = {}
        for measure, variables in self._wanted:
            measured = measure(excerpt)
            for variable in variables:
                values, bits = measured[variable.name], variable.bits
                block[variable.name] = values if bits is None else keep_bits(values, bits)
        return block
