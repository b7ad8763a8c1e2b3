"""f0: the best path through the peaks of each frame's cross-correlation."""

import functools
import math

import numpy as np
from scipy import fft

from gfmdask.analysis.tracks.voicing import voicing_threshold
from gfmdask.kernels.tracks.periods import (
    CELL,
    CELLS,
    HOP,
    RATE,
    best_path,
    best_peaks,
    correlations,
    filtered,
)
from gfmdask.settings.tracks import PITCH_CEILING, PITCH_FLOOR, TrackSettings

TAPS = 256
BATCH = 252  # Frames. With the four hops that their windows add, they fill whole vectors.
SHORTEST_WINDOW, WINDOW_PERIODS = 0.018, 1.2  # A Hann window has these seconds or periods.
HIGHEST_PEAK = 2000  # Hz. The band ends here.
TOLERANCE = 1.02  # A voice right at the floor or the ceiling may be measured this far beyond it.

# Costs are in units of correlation, and were tuned as docs/benchmarks.md says.
OCTAVE_COST = 0.038  # For each octave down, since a sound repeats at twice its period too.
JUMP_COST, SWITCH_COST = 0.5, 0.46  # For a jump of an octave, and for voicing to start or stop.
# Rumble and hum are more common than voices near the lowest floor, so in these octaves over it,
# each octave down costs this much more.
LOW_OCTAVES, LOW_COST = 0.66, 0.44


def find_pitch(low: np.ndarray, intensity: np.ndarray, settings: TrackSettings) -> np.ndarray:
    """f0 of the frames centred on samples 0, `HOP`, ... of `low`, whose intensities are given."""
    floor, ceiling = settings.pitch_floor, settings.pitch_ceiling
    lags, heights, power = _candidates(low, len(intensity), floor, ceiling)
    f0 = RATE / lags
    octaves = np.log2(f0 / PITCH_FLOOR)
    lowness = np.maximum(LOW_OCTAVES + min(0, math.log2(floor / PITCH_FLOOR)) - octaves, 0)
    gains = heights + OCTAVE_COST * octaves - LOW_COST * lowness
    gains -= voicing_threshold(power, intensity)[:, None]
    gains[(heights <= 0) | np.isnan(gains)] = -np.inf
    path = best_path(octaves, gains, JUMP_COST, SWITCH_COST)
    chosen = f0[np.arange(len(path)), path]
    voiced = (path >= 0) & (chosen < ceiling * TOLERANCE)
    return np.where(voiced, chosen.clip(floor, ceiling), np.nan)


def _candidates(
    low: np.ndarray, frames: int, floor: float, ceiling: float
) -> tuple[np.ndarray, ...]:
    """Lags and heights over (frame, candidate), and each frame's power in the pitch's band."""
    windows, handicaps = _lag_tables(floor, ceiling)
    margin = CELLS * CELL + len(windows)
    padded = np.zeros(frames * HOP + 2 * margin + TAPS, np.float32)
    padded[margin + TAPS // 2 :][: len(low)] = low
    band, batches = filtered(padded, _band_pass()), []
    for first in range(0, frames, BATCH):
        count = min(BATCH, frames - first)
        correlation, power = correlations(band, margin + first * HOP, count, windows)
        batches.append((*best_peaks(correlation, handicaps), power))
    return tuple(map(np.concatenate, zip(*batches, strict=True)))


@functools.cache
def _band_pass() -> np.ndarray:
    """It keeps the low harmonics, which stand out most from noise, and takes out rumble."""
    hertz = fft.rfftfreq(8 * TAPS, 1 / RATE)
    gain = hertz / np.hypot(hertz, 150) * 400 / np.hypot(hertz, 400)
    gain *= np.interp(hertz, [30, 70, 1500, HIGHEST_PEAK - 100], [0, 1, 1, 0])
    window = np.hanning(TAPS + 1)[:-1]
    taps = np.roll(fft.irfft(gain), TAPS // 2)[:TAPS] * window
    return (taps - taps.sum() * window / window.sum()).astype(np.float32)


@functools.lru_cache(64)
def _lag_tables(floor: float, ceiling: float) -> tuple[np.ndarray, np.ndarray]:
    """For each lag, the weights of its window's cells and the handicap of a peak there."""
    lags = np.arange(round(RATE / floor * TOLERANCE) + 2)
    seconds = np.maximum(SHORTEST_WINDOW, WINDOW_PERIODS * lags / RATE)
    cells = (np.arange(CELLS) - (CELLS - 1) / 2) * CELL / RATE
    windows = np.cos(np.pi * np.clip(cells / seconds[:, None], -0.5, 0.5)) ** 2
    windows /= windows.sum(axis=1, keepdims=True) * CELL / 2
    # A whistle above every voice must be seen for what it is, or it would pass for half its pitch.
    top = ceiling * TOLERANCE if ceiling < PITCH_CEILING else HIGHEST_PEAK
    handicaps = np.where(
        lags < round(RATE / top), 2, OCTAVE_COST * np.log2(np.maximum(lags, 4) / 4)
    )
    return windows.astype(np.float32), handicaps.astype(np.float32)
