"""Which frames lie in a pause, judged by level alone."""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

CELL = 10  # Frames judged together. Leaving out whole cells keeps a tier's steps where they are.
# Lengths are in cells, and levels in dB.
FLOOR_SPAN = 41  # A sound that lasts this long with no dip is background.
SHORTEST_PAUSE = 3  # A shorter dip is a stop or a weak consonant.
NEAR, FAR = 61, 601  # The spans in which the nearest speech is sought.
PAUSE_MARGIN = (FAR // 2 + FLOOR_SPAN) * CELL  # In frames.
BURST = 10  # Speech rises at least this far above the background.
DEEPEST = 60  # Digital silence is a background no further than this under the speech.
SHARE = 0.33  # A pause lies under this share of the way from the background to the speech.


def sounding(level: np.ndarray) -> np.ndarray:
    """False for frames that are much quieter than the speech around them; never for all.

    Steady sound with no louder speech near it is kept, so that a change of scene is found.
    """
    power = np.add.reduceat(np.square(level, dtype=float), np.arange(0, len(level), CELL))
    power[-1] *= CELL / ((len(level) - 1) % CELL + 1)
    decibels = 10 * np.log10(power + 1e-40)
    floor = maximum_filter1d(minimum_filter1d(decibels, FLOOR_SPAN), FLOOR_SPAN)
    bursts = np.where(decibels > floor + BURST, decibels, -1000)
    near = maximum_filter1d(bursts, NEAR)
    peak = np.where(near > -1000, near, maximum_filter1d(bursts, FAR))
    floor = np.maximum(floor, peak - DEEPEST)
    kept = (peak < floor + BURST) | (decibels >= floor + SHARE * (peak - floor))
    kept = minimum_filter1d(maximum_filter1d(kept, SHORTEST_PAUSE), SHORTEST_PAUSE)
    return kept.repeat(CELL)[: len(level)]
