"""Which frames lie in a pause, judged by level alone."""

import functools
from typing import Any

import numpy as np

from gfmdask.analysis.segmenting.blocks import Blocks

CELL = 10  # Frames judged together. Leaving out whole cells keeps a tier's steps where they are.
# Lengths are in cells, and levels in dB.
FLOOR_SPAN = 41  # A sound that lasts this long with no dip is background.
NEAR = 61  # The span in which the nearest speech is sought.
SHORTEST_PAUSE = 5  # A shorter dip is a stop or a weak consonant.
BURST = 10  # Speech rises at least this far above the background.
DEEPEST = 60  # Digital silence is a background no further than this under the speech.
SHARE = 0.33  # A pause lies under this share of the way from the background to the speech.
NO_SPEECH = -1000.0


def sounding_frames(level: Any, frames: int, block: int) -> Blocks:
    """The numbers of the frames outside pauses, for each `block` frames. There is at least one.

    A pause is much quieter than the speech near it or, failing that, than the loudest speech.
    Other steady sound is kept, so that a change of scene is found.
    """
    from scipy.ndimage import maximum_filter1d, minimum_filter1d

    read = functools.partial(_levels, level, frames)
    levels = Blocks.even(read, -(-frames // CELL), block // CELL)
    loudest = max(rows[:, 2].max() for _, rows in levels.touching(0, len(levels)))

    def sounding(number: int) -> np.ndarray:
        start, stop = levels.edges[number : number + 2]
        first = max(0, start - SHORTEST_PAUSE)
        decibels, floor, near = levels.read(first, stop + SHORTEST_PAUSE).T
        peak = np.where(near > floor + BURST, near, loudest)
        floor = np.maximum(floor, peak - DEEPEST)
        kept = (peak < floor + BURST) | (decibels >= floor + SHARE * (peak - floor))
        kept = minimum_filter1d(maximum_filter1d(kept, SHORTEST_PAUSE), SHORTEST_PAUSE)
        numbers = start * CELL + np.flatnonzero(kept[start - first : stop - first].repeat(CELL))
        return numbers[numbers < frames]

    return Blocks.counted(sounding, len(levels.edges) - 1)


def _levels(level: Any, frames: int, start: int, stop: int) -> np.ndarray:
    """For each of these cells: its level, the background's, and that of the speech near it."""
    from scipy.ndimage import maximum_filter1d, minimum_filter1d

    first = max(0, start - NEAR - FLOOR_SPAN)
    power = np.square(
        level[first * CELL : min((stop + NEAR + FLOOR_SPAN) * CELL, frames)], dtype=float
    )
    cells = np.arange(len(power)) // CELL
    decibels = 10 * np.log10(np.bincount(cells, power) / np.bincount(cells) + 1e-40)
    floor = maximum_filter1d(minimum_filter1d(decibels, FLOOR_SPAN), FLOOR_SPAN)
    near = maximum_filter1d(np.where(decibels > floor + BURST, decibels, NO_SPEECH), NEAR)
    return np.column_stack([decibels, floor, near])[start - first : stop - first]
