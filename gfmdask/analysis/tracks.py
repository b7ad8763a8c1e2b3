"""Tracks: stored features as the rows that a tier cuts, with the time of each."""

import functools

import numpy as np

from gfmdask.analysis import bands
from gfmdask.analysis.blocks import Blocks
from gfmdask.analysis.features import GRID, Features
from gfmdask.analysis.pauses import PAUSE_MARGIN, sounding
from gfmdask.kernels.contrast import contrast, peak_power

PERIOD = GRID.hop / GRID.rate

# The floor of the bands lies 37 dB under the peak power over 55 ms, which falls by 6 dB a second.
FLOOR, PEAK_ROWS, DECAY = 10**-3.7, 5, 10 ** (-0.6 * PERIOD / bands.SUBFRAMES)
FLATTENING = 0.4  # This share of a change in level is ignored, so that timbre counts for more.
BAND_BLOCK, BAND_MARGIN = 12_000, 2400  # In rows.
EDGE_ROWS = 2  # Their windows reach past the recording's end, which looks like a click.

DEPTH = 1e-3  # A band counts as at most 60 dB under its frame's level, so empty ones stay still.
TINY = bands.SILENCE**0.5
MEL_BLOCK = 12_000  # In frames.
LEAD = 0.3  # Seconds by which a boundary in a long pause precedes the next sound.
SHORTEST_PAUSE = 10  # Frames left out in a row that attract a boundary.


class BandTrack:
    """Band magnitudes every 5 ms, against a floor that follows the level."""

    names = ("bands",)
    period = PERIOD / bands.SUBFRAMES

    def __init__(self, features: Features) -> None:
        self._bands = features.arrays["bands"]
        rows = min(len(self._bands) * bands.SUBFRAMES, int(features.duration / self.period) + 1)
        self.rows = Blocks.even(functools.partial(_contrast, self._bands, rows), rows, BAND_BLOCK)

    def seconds(self, rows: np.ndarray, pool: int) -> np.ndarray:
        """The time of a cut before each row: its centre, as a window hears an onset early."""
        return rows * self.period

    def attract(self, rows: np.ndarray, reach: int) -> np.ndarray:
        return rows


def _contrast(stored: np.ndarray, rows: int, start: int, stop: int) -> np.ndarray:
    first = max(0, start - BAND_MARGIN)
    frames = stored[first // bands.SUBFRAMES : (stop + BAND_MARGIN) // bands.SUBFRAMES]
    values = np.require(frames, np.float32, ["C", "W"]).reshape(-1, bands.BANDS)
    floor = FLOOR * peak_power(values, PEAK_ROWS, DECAY, bands.SILENCE)
    whole = np.arange(start, stop).clip(min(EDGE_ROWS, rows - 1), max(rows - 1 - EDGE_ROWS, 0))
    return contrast(values[whole - first], floor[whole - first], FLATTENING)


class CepstrumTrack:
    """Cepstra every 10 ms, of the frames that are not in a pause, joined up."""

    names = ("mel", "level")
    period = PERIOD

    def __init__(self, features: Features) -> None:
        mel, level = (features.arrays[name] for name in self.names)
        count = min(len(level), int(features.duration / PERIOD) + 1)
        heard = bands.bands_under(0.95 * features.bandwidth, bands.MELS)

        def frames(number: int) -> np.ndarray:
            start, stop = number * MEL_BLOCK, min((number + 1) * MEL_BLOCK, count)
            first = max(0, start - PAUSE_MARGIN)
            kept = sounding(level[first : min(stop + PAUSE_MARGIN, count)])
            return start + np.flatnonzero(kept[start - first : stop - first])

        def cepstra(number: int) -> np.ndarray:
            span = slice(number * MEL_BLOCK, (number + 1) * MEL_BLOCK)
            kept = self._frames.block(number) - span.start
            shape = (mel[span][kept, :heard] + TINY) / (level[span][kept, None] + TINY)
            return np.log(shape * shape + np.float32(DEPTH**2)) @ _cosines(heard)

        self._frames = Blocks.counted(frames, -(-count // MEL_BLOCK))
        self.rows = Blocks(cepstra, self._frames.edges)

    def seconds(self, rows: np.ndarray, pool: int) -> np.ndarray:
        """The time of a cut before each row, or in a pause within half of `pool` rows."""
        times = np.empty(len(rows))
        for i, row in enumerate(self.attract(rows, pool // 2).tolist()):
            before, after = self._frames.read(row - 1, row + 1)[[0, -1]] * PERIOD
            times[i] = max((before + after) / 2, after - LEAD)
        return times

    def attract(self, rows: np.ndarray, reach: int) -> np.ndarray:
        """Each row, or the one after the longest pause within `reach` of it."""
        moved = rows.copy()
        for i, row in enumerate(rows.tolist()):
            first = max(0, row - reach - 1)
            gaps = np.diff(self._frames.read(first, row + reach + 1), prepend=np.inf)
            pull = np.minimum(gaps, 100) - abs(first + np.arange(len(gaps)) - row) / 2
            if pull.max() > SHORTEST_PAUSE:
                moved[i] = first + pull.argmax()
        return moved


@functools.cache
def _cosines(heard: int) -> np.ndarray:
    """The orthonormal DCT without its constant term, which is only the gain."""
    orders = np.arange(1, bands.BANDS + 1)
    cosines = np.cos(np.pi * np.outer(np.arange(heard) + 0.5, orders) / heard) * (orders < heard)
    return (cosines * np.sqrt(2 / heard)).astype(np.float32)


TRACKS: dict[str, type[BandTrack | CepstrumTrack]] = {"bands": BandTrack, "cepstra": CepstrumTrack}
