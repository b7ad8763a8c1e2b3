"""f0: the best path through the peaks of each frame's cross-correlation."""

import functools

import numpy as np
from scipy import fft

from gfmdask.analysis.tracks.voicing import voicing_threshold
from gfmdask.kernels.tracks.candidates import best_path, best_peaks
from gfmdask.kernels.tracks.periods import (
    BATCH,
    CELL,
    CELLS,
    HOP,
    RATE,
    ROW,
    STRIDE,
    correlations,
    filtered,
    margin,
)
from gfmdask.settings.tracks import PITCH_CEILING, PITCH_FLOOR, TrackSettings

# The band falls by 6 dB an octave beyond these frequencies in Hz, as the low harmonics stand out
# most from noise. It fades in over the first two edges, and out over the last two.
CORNERS, EDGES = (150, 400), (30, 70, 1500, 1900)
TAPS = 256  # The length of the filter that passes that band.
# The correlation's Hann window lasts so many seconds or so many periods, whichever is longer.
SHORTEST_WINDOW, WINDOW_PERIODS = 0.018, 1.2
CHANCE_LAG = 40  # From this lag on, broad noise no longer resembles itself.
TOLERANCE = 1.02  # A voice right at the floor or the ceiling may be measured this far beyond it.

# A sound repeats at twice its period too. So, in units of correlation, each octave down costs this
# much in the choice of candidates, and then in the choice of a path.
OCTAVE_HANDICAP, OCTAVE_COST = 0.08, 0.06


def find_pitch(low: np.ndarray, intensity: np.ndarray, settings: TrackSettings) -> np.ndarray:
    """f0 of the frames centred on samples 0, `HOP`, ... of `low`, whose intensities are given."""
    floor, ceiling = settings.pitch_floor, settings.pitch_ceiling
    lags, heights, power, chance = _candidates(low, len(intensity), floor, ceiling)
    f0 = RATE / lags
    octaves = np.log2(f0 / PITCH_FLOOR)
    gains = heights + OCTAVE_COST * octaves - voicing_threshold(power, chance, intensity)
    path = best_path(octaves, gains)
    chosen = f0[path, np.arange(len(path))]
    voiced = (path >= 0) & (chosen > floor / TOLERANCE) & (chosen < ceiling * TOLERANCE)
    return np.where(voiced, chosen.clip(floor, ceiling), np.nan)


def _candidates(
    low: np.ndarray, frames: int, floor: float, ceiling: float
) -> tuple[np.ndarray, ...]:
    """Lags and heights over (candidate, frame), and each frame's power and chance correlation."""
    windows, handicaps = _lag_tables(floor, ceiling)
    before = margin(len(windows))
    band, batches = filtered(low, _band_pass(), before, before + (ROW + 1) * HOP), []
    for first in range(0, frames, BATCH):
        correlation, power = correlations(band[first * HOP :], windows)
        chance = np.sqrt(np.square(correlation[CHANCE_LAG:]).mean(axis=0))
        batches.append((*best_peaks(correlation, handicaps), power, chance))
    return tuple(np.hstack(parts)[..., :frames].copy() for parts in zip(*batches, strict=True))


@functools.cache
def _band_pass() -> np.ndarray:
    hertz, (low, high) = fft.rfftfreq(8 * TAPS, 1 / RATE), CORNERS
    gain = hertz / np.hypot(hertz, low) * high / np.hypot(hertz, high)
    gain *= np.interp(hertz, EDGES, (0, 1, 1, 0))
    window = np.hanning(TAPS + 1)[:-1]
    taps = np.roll(fft.irfft(gain), TAPS // 2)[:TAPS] * window
    return (taps - taps.sum() * window / window.sum()).astype(np.float32)  # No offset passes.


@functools.lru_cache(64)
def _lag_tables(floor: float, ceiling: float) -> tuple[np.ndarray, np.ndarray]:
    """For each lag, the weights of its window's cells and the handicap of a peak there."""
    lags = np.arange(round(RATE / min(floor, PITCH_FLOOR) * TOLERANCE) + 2)
    seconds = np.maximum(SHORTEST_WINDOW, WINDOW_PERIODS * lags / RATE)
    cells = (np.arange(CELLS) - (CELLS - 1) / 2) * CELL / RATE
    windows = np.cos(np.pi * np.clip(cells / seconds[:, None], -0.5, 0.5)) ** 2
    windows /= windows.sum(axis=1, keepdims=True) * CELL / STRIDE
    # A whistle above every voice must be seen for what it is, or it would pass for half its pitch.
    top = ceiling * TOLERANCE if ceiling < PITCH_CEILING else EDGES[-1]
    allowed = (lags >= round(RATE / top)) & (lags <= round(RATE / floor * TOLERANCE))
    handicaps = np.where(allowed, OCTAVE_HANDICAP * np.log2(np.maximum(lags * top / RATE, 1)), 2)
    return windows.astype(np.float32), handicaps.astype(np.float32)
