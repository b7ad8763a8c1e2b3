"""Which frames lie in a pause, judged by level alone."""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

# Lengths are in frames, and levels in dB.
SMOOTHING = 7
FLOOR_SPAN = 401  # A sound that lasts this long with no dip is background.
NEAR, FAR = 601, 6001  # The spans in which the nearest speech is sought.
PAUSE_MARGIN = FAR // 2 + FLOOR_SPAN + SMOOTHING
BURST = 10  # Speech rises at least this far above the background.
DEEPEST = 60  # Digital silence is a background no further than this under the speech.
SHARE = 0.33  # A pause lies under this share of the way from the background to the speech.


def sounding(level: np.ndarray) -> np.ndarray:
    """False for frames that are much quieter than the speech around them; never for all.

    Steady sound with no louder speech near it is kept, so that a change of scene is found.
    """
    power = np.convolve(np.square(level, dtype=float), np.ones(SMOOTHING))
    decibels = 10 * np.log10(power[SMOOTHING // 2 : SMOOTHING // 2 + len(level)] + 1e-40)
    floor = maximum_filter1d(minimum_filter1d(decibels, FLOOR_SPAN), FLOOR_SPAN)
    bursts = np.where(decibels > floor + BURST, decibels, -1000)
    near = maximum_filter1d(bursts, NEAR)
    peak = np.where(near > -1000, near, maximum_filter1d(bursts, min(FAR, 2 * len(level) + 1)))
    floor = np.maximum(floor, peak - DEEPEST)
    return (peak < floor + BURST) | (decibels >= floor + SHARE * (peak - floor))
