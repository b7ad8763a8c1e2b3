"""A series: stored features as the rows that a tier cuts, with the time of each."""

import functools
import math

import numpy as np

from gfmdask.analysis.features import bands
from gfmdask.analysis.features.stream import PERIOD, Features
from gfmdask.analysis.segmenting.blocks import Blocks
from gfmdask.analysis.tiers.pauses import sounding_frames
from gfmdask.kernels.bands.contrast import contrast, peak_power, without_dips
from gfmdask.kernels.filterbank import apply_filters

# The tuned values here were chosen on the data of docs/benchmarks.md, one set for all of it.
FLOOR = 10**-3.7  # The floor of the bands lies 37 dB under the peak power.
PEAK_ROWS = 5  # That peak is taken over so many rows on each side, 55 ms in all.
DECAY = 10 ** (-0.6 * PERIOD / bands.SUBFRAMES)  # From row to row, it falls by 6 dB a second.
FLATTENING = 0.4  # This share of a change in level is ignored, so that timbre counts for more.
DEEPEST_DIP = 1 / 3  # A dip is filled up to this share of the magnitude on both sides of it.
BAND_BLOCK, BAND_MARGIN = 12_000, 2400  # In rows.
EDGE_ROWS = 2  # Their windows reach past the recording's end, which looks like a click.

DEPTH = 0.01  # A band counts as at most 40 dB under its frame's level, so empty ones stay still.
MEL_BLOCK = 12_000  # In frames.
LEAD = 0.3  # Seconds by which a boundary in a long pause precedes the next sound.
PAUSE_HINT = 0.2  # A cut in a long pause is spared this share of its penalty.
PAUSE_SECONDS = (0.25, 0.8)  # The share rises from 0 to that between these lengths of the pause.


def _rows_within(features: Features, stored: int, period: float) -> int:
    """The rows whose centre is before the recording's end."""
    return min(stored, max(1, math.ceil(features.duration / period - 5e-4)))


class BandSeries:
    """Band magnitudes every 5 ms, against a floor that follows the level."""

    names = ("bands",)
    period = PERIOD / bands.SUBFRAMES
    evidence = 1.0
    """The share of a tier's penalty that applies to this recording."""

    def __init__(self, features: Features) -> None:
        stored = features.arrays["bands"]
        rows = _rows_within(features, len(stored) * bands.SUBFRAMES, self.period)
        self.rows = Blocks.even(functools.partial(_contrast, stored, rows), rows, BAND_BLOCK)

    def seconds(self, steps: np.ndarray, pool: int) -> np.ndarray:
        """The time of a cut before each step: its first row's, as windows hear onsets early."""
        return steps * (pool * self.period)

    def hints(self, start: int, stop: int, pool: int) -> np.ndarray:
        return np.zeros(stop - start)


def _contrast(stored: np.ndarray, rows: int, start: int, stop: int) -> np.ndarray:
    first = max(0, start - BAND_MARGIN)
    frames = stored[first // bands.SUBFRAMES : (stop + BAND_MARGIN) // bands.SUBFRAMES]
    values = np.array(frames, np.float32, order="C").reshape(-1, bands.BANDS)
    if not first and rows > 2 * EDGE_ROWS:
        values[:EDGE_ROWS] = values[EDGE_ROWS]
    if stop + BAND_MARGIN >= rows > 2 * EDGE_ROWS:
        last = rows - first - EDGE_ROWS
        values[last:] = values[last - 1]
    values = without_dips(values, DEEPEST_DIP)
    floor = FLOOR * peak_power(values, PEAK_ROWS, DECAY, bands.SILENCE)
    within = slice(start - first, stop - first)
    return contrast(values[within], floor[within], FLATTENING)


class CepstrumSeries:
    """Cepstra every 10 ms, of the frames that are not in a pause, joined up."""

    names = ("mel", "level")
    period = PERIOD

    def __init__(self, features: Features) -> None:
        mel, level = (features.arrays[name] for name in self.names)
        count = _rows_within(features, len(level), PERIOD)
        self._frames = frames = sounding_frames(level, count, MEL_BLOCK)
        heard = bands.bands_under(0.95 * features.bandwidth, bands.MELS)
        self.evidence = (heard / bands.MELS) ** 0.5  # Voices differ less in a narrow band.

        def cepstra(number: int) -> np.ndarray:
            span = slice(number * MEL_BLOCK, (number + 1) * MEL_BLOCK)
            kept = frames.block(number) - span.start
            shape = mel[span][kept, :heard]
            return apply_filters(np.log(shape * shape + np.float32(DEPTH**2)), _cosines(heard))

        self.rows = Blocks(cepstra, frames.edges)

    def seconds(self, steps: np.ndarray, pool: int) -> np.ndarray:
        """The time of a cut before each step; in a pause, if one is that near."""
        times = np.empty(len(steps))
        for i, step in enumerate(steps.tolist()):
            (frames,), (gaps,) = self._around(step, step + 1, pool)
            row = gaps.argmax() if gaps.max() > 1 else pool // 2
            times[i] = frames[row] * PERIOD - min(gaps[row] * PERIOD / 2, LEAD)
        return times

    def hints(self, start: int, stop: int, pool: int) -> np.ndarray:
        """Speakers mostly change in pauses."""
        pause = self._around(start, stop, pool)[1].max(axis=1) * PERIOD
        return np.interp(pause, PAUSE_SECONDS, (0, PAUSE_HINT))

    def _around(self, start: int, stop: int, pool: int) -> tuple[np.ndarray, np.ndarray]:
        """For each step, the `pool` frames nearest to its start, and each one's gap to the last."""
        rows = (np.arange(start * pool - 1, stop * pool) - pool // 2).clip(0, len(self.rows) - 1)
        frames = self._frames.read(rows[0], rows[-1] + 1)[rows - rows[0]]
        return frames[1:].reshape(-1, pool), np.diff(frames).reshape(-1, pool)


@functools.cache
def _cosines(heard: int) -> np.ndarray:
    """The orthonormal DCT without its constant term, which is only the gain."""
    orders = np.arange(1, bands.BANDS + 1)[:, None]
    cosines = np.cos(np.pi * orders * (np.arange(heard) + 0.5) / heard) * (orders < heard)
    return (cosines * np.sqrt(2 / heard)).astype(np.float32)


SERIES: dict[str, type[BandSeries | CepstrumSeries]] = {
    "bands": BandSeries,
    "cepstra": CepstrumSeries,
}
