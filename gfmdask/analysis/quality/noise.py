"""Estimate the noise under speech, from the pauses around it."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gfmdask.analysis.schema import Variable

BACKGROUND = (
    Variable(
        "noise_power",
        ("frame", "channel"),
        "float32",
        "1",
        "Mean square of the noise under speech, in each channel; NaN outside speech",
        bits=4,
    ),
    Variable("has_music", ("frame",), "bool", "1", "Whether music is heard"),
)

# In frames. A cell's noise is judged from so many frames on each side of it.
CELL, REACH = 200, 400
TAIL = 8  # This close to speech, a pause still holds some of it.
LEAST_PAUSE = 10
KNOCK = 4  # A frame of a pause counts as at most this many times the median power.
QUIETEST = 0.03  # Without pauses, the noise is this quantile of all the frames.


def noise_under_speech(power: Any, speech: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Over (frame, channel), for the whole cells from frame `start` up to `stop`.

    It is NaN outside `speech`, which marks the whole recording's frames. Digital silence is no
    evidence, since it may be an editor's padding.
    """
    from scipy.ndimage import maximum_filter1d

    first, last = max(0, start - REACH), min(stop + REACH, len(speech))
    near = maximum_filter1d(speech[(earliest := max(0, first - TAIL)) : last + TAIL], 2 * TAIL + 1)
    powers, paused = power[first:last], ~near[first - earliest : last - earliest]
    padding = REACH - (start - first), REACH - (last - stop) + (start - stop) % CELL

    def around(values: np.ndarray, used: np.ndarray) -> np.ndarray:
        """For each cell, the values nearby that are used, in order and then infinities."""
        padded = np.pad(np.where(used, values, np.inf), padding, constant_values=np.inf)
        return np.sort(sliding_window_view(padded, CELL + 2 * REACH)[::CELL])

    noise = np.full((stop - start, powers.shape[1]), np.nan, np.float32)
    for channel in np.flatnonzero(np.isfinite(powers[0])):
        values = powers[:, channel]
        pauses = around(values, paused & (values > 0))
        counts = (known := np.isfinite(pauses)).sum(axis=1)
        limited = np.minimum(pauses, KNOCK * _quantiles(pauses, 0.5)[:, None])
        cells = limited.sum(axis=1, where=known) / np.maximum(counts, 1)
        if (few := counts < LEAST_PAUSE).any():
            cells[few] = _quantiles(around(values, values > 0)[few], QUIETEST)
        noise[:, channel] = np.where(speech[start:stop], cells.repeat(CELL)[: stop - start], np.nan)
    return noise


def _quantiles(ordered: np.ndarray, share: float) -> np.ndarray:
    """Of the finite values in each row, or 0 if it has none."""
    counts = np.isfinite(ordered).sum(axis=1)
    return np.where(counts, ordered[np.arange(len(counts)), (share * counts).astype(int)], 0)
