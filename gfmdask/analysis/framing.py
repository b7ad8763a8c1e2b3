"""Cut a stream of samples into excerpts at fixed places, however the stream is delivered."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real

import numpy as np
import soxr
from numpy.typing import ArrayLike

from gfmdask.errors import InputError

LOWEST_RATE, HIGHEST_RATE = 100, 1_000_000
LARGEST_SAMPLE = 1e12  # Above this, power would overflow float32.
FEED_SECONDS = 60

# glibc gives freed memory back to the system, and faults it in again for the next excerpt, until
# it has seen a large block freed. That would cost a third of the time.
np.empty(1 << 24, np.uint8)


@dataclass(frozen=True)
class Grid:
    """Frames that are centred on samples 0, hop, 2 hop, ... at `rate`."""

    rate: int
    hop: int
    margin: int
    """Samples that an excerpt holds on each side of its frames, where the recording has them."""
    block: int
    """Frames in an excerpt."""

    def count(self, samples: int, rate: float) -> int:
        """The frames of a recording that has `samples` samples at its own `rate`."""
        return int(samples * self.rate // rate) // self.hop + 1


@dataclass(frozen=True)
class Excerpt:
    samples: np.ndarray
    """Contiguous float32 at the grid's rate."""
    first: int
    """The index in `samples` of the first frame's centre."""
    frames: int


class Framer:
    """Resamples one recording, fed in pieces of any size, and cuts it into excerpts."""

    def __init__(self, grid: Grid, rate: float) -> None:
        self._grid, self._rate = grid, rate
        self._resampler = soxr.ResampleStream(rate, grid.rate, 1) if rate != grid.rate else None
        self._held = np.empty(0, np.float32)
        self._first = self._fed = self._frames_given = 0

    def feed(self, samples: np.ndarray, *, last: bool) -> Iterator[Excerpt]:
        """Take the next mono samples, and give the excerpts that they complete."""
        grid = self._grid
        self._fed += len(samples)
        samples = np.require(samples, np.float32, ["C", "W"])
        if self._resampler is not None:
            samples = self._resampler.resample_chunk(samples, last)
        self._held = np.concatenate([self._held, samples]) if len(self._held) else samples
        while frames := min(grid.block, grid.count(self._fed, self._rate) - self._frames_given):
            following = self._first + grid.block * grid.hop
            if not last and (frames < grid.block or len(self._held) < following + grid.margin):
                return
            yield Excerpt(self._held[: following + grid.margin], self._first, frames)
            self._frames_given += frames
            self._first = min(following, grid.margin)
            self._held = self._held[following - self._first :]


def pieces(samples: np.ndarray, rate: float) -> Iterator[tuple[np.ndarray, bool]]:
    """Samples in memory as a stream: each piece, and whether it is the last."""
    size = int(FEED_SECONDS * rate)
    for start in range(0, len(samples), size):
        yield samples[start : start + size], start + size >= len(samples)


def checked_audio(samples: ArrayLike, rate: float) -> tuple[np.ndarray, float]:
    """A caller's samples as an array and their rate, or an InputError that says what is wrong."""
    if not isinstance(rate, Real) or not LOWEST_RATE <= float(rate) <= HIGHEST_RATE:
        raise InputError(f"rate must be from {LOWEST_RATE} to {HIGHEST_RATE:,} Hz, not {rate!r}")
    try:
        array = np.asarray(samples)
    except ValueError as error:
        raise InputError(f"samples must be one array: {error}") from None
    if array.dtype.kind not in "fiu":
        raise InputError(f"samples must be real numbers, not {array.dtype}")
    if array.ndim != 1:
        raise InputError(f"samples must be mono, in one dimension, not of shape {array.shape}")
    if array.size == 0:
        raise InputError("there are no samples")
    if not -LARGEST_SAMPLE <= float(array.min()) <= float(array.max()) <= LARGEST_SAMPLE:
        raise InputError(f"samples must be finite and within ±{LARGEST_SAMPLE:g}")
    return array, float(rate)  # Arithmetic in a narrow NumPy type would overflow.
