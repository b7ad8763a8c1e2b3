"""Steps of 40 ms, the time scale of this tier. Step i is frames 4 i to 4 i + 3."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gfmdask.analysis.features.stream import PERIOD

FRAMES = 4
STEP = FRAMES * PERIOD  # In seconds.
BLOCK = 3000  # Steps that are read at once.

NEAR = 51  # Steps in which the background's level and the voice's are sought.
DEEPEST = 50  # Digital silence is a background no more dB than this under the voice.
SHARE = 0.25  # A pause lies under this share of the way from the background to the voice.
SHORTEST_PAUSE = 4  # In steps. A shorter dip is a stop or a weak consonant.


def step_levels(frames: Any, as_power: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The mean power in dB of each step of stored `frames`, which are read in blocks."""
    blocks = []
    for first in range(0, len(frames), BLOCK * FRAMES):
        power = whole_steps(as_power(frames[first : first + BLOCK * FRAMES]))
        blocks.append(10 * np.log10(sum(power[i::FRAMES] for i in range(FRAMES)) / FRAMES + 1e-30))
    return np.concatenate(blocks)


def whole_steps(frames: np.ndarray) -> np.ndarray:
    """With the last frame repeated until it completes a step."""
    missing = -len(frames) % FRAMES
    return np.concatenate([frames, frames[[-1] * missing]]) if missing else frames


def sounding(levels: np.ndarray) -> np.ndarray:
    """Which steps are outside even the short pauses between words."""
    from scipy.ndimage import maximum_filter1d, minimum_filter1d

    voice = maximum_filter1d(levels, NEAR)
    background = np.maximum(minimum_filter1d(levels, NEAR), voice - DEEPEST)
    return bridged(levels >= background + SHARE * (voice - background), SHORTEST_PAUSE)


def bridged(marks: np.ndarray, shortest: int) -> np.ndarray:
    """With each inner gap of fewer than `shortest` steps filled.

    >>> bridged(np.array([0, 1, 0, 1, 0, 0, 1]) > 0, 2).astype(int)
    array([0, 1, 1, 1, 0, 0, 1])
    """
    gaps = runs(marks).ravel()[1:-1].reshape(-1, 2)
    return marks | marked(gaps[gaps[:, 1] - gaps[:, 0] < shortest], len(marks))


def runs(marks: np.ndarray) -> np.ndarray:
    """The first step and the stop of each run of marks, over (run, 2)."""
    return np.flatnonzero(np.diff(marks, prepend=False, append=False)).reshape(-1, 2)


def marked(spans: np.ndarray, count: int) -> np.ndarray:
    """Which of `count` places lie in a span of places. It is the inverse of `runs`."""
    starts, stops = (np.bincount(each, minlength=count + 1) for each in spans.clip(0, count).T)
    return (starts - stops)[:count].cumsum() > 0


def steps_in(spans: np.ndarray, count: int) -> np.ndarray:
    """Which of `count` steps overlap a span in seconds."""
    places = ((spans + PERIOD / 2) / STEP).round(6)
    return marked(np.column_stack([places[:, 0], np.ceil(places[:, 1])]).astype(int), count)


def seconds(steps: np.ndarray) -> np.ndarray:
    """The times at which these steps start."""
    return (steps * STEP - PERIOD / 2).round(6)


def nearest(places: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For each place, the index of the closest of `among`, which ascend."""
    return np.searchsorted((among[:-1] + among[1:]) / 2, places)
