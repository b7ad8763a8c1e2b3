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
    ),
    Variable("has_music", ("frame",), "bool", "1", "Whether music is heard"),
)

# In frames. A cell's noise is judged from so many frames on each side of it.
CELL, REACH = 200, 400
TAIL = 8  # This close to speech, a pause still holds some of it.
LEAST_PAUSE = 10
QUIETEST = 0.03  # Without pauses, the noise is this quantile of all the frames.


def noise_under_speech(power: Any, speech: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Over (frame, channel), for the frames from `start`, a multiple of `CELL`, up to `stop`.

    It is NaN outside `speech`, which marks the whole recording's frames. Digital silence is no
    evidence, since it may be an editor's padding.
    """
    from scipy.ndimage import maximum_filter1d

    first, last = max(0, start - REACH), min(stop + REACH, len(speech))
    powers, paused = power[first:last], ~maximum_filter1d(speech[first:last], 2 * TAIL + 1)
    padding = REACH - (start - first), REACH - (last - stop) + (start - stop) % CELL

    def quantiles(values: np.ndarray, used: np.ndarray, share: float) -> tuple[np.ndarray, ...]:
        """Around each cell, that quantile of the values that are used, and their number."""
        padded = np.pad(np.where(used, values, np.inf), padding, constant_values=np.inf)
        ordered = np.sort(sliding_window_view(padded, CELL + 2 * REACH)[::CELL])
        counts = np.isfinite(ordered).sum(axis=1)
        chosen = ordered[np.arange(len(counts)), (share * counts).astype(int)]
        return np.where(counts, chosen, 0), counts

    noise = np.full((stop - start, powers.shape[1]), np.nan, np.float32)
    for channel in np.flatnonzero(np.isfinite(powers[0])):
        values = powers[:, channel]
        cells, counts = quantiles(values, paused & (values > 0), 0.5)
        if counts.min() < LEAST_PAUSE:
            cells = np.where(
                counts < LEAST_PAUSE, quantiles(values, values > 0, QUIETEST)[0], cells
            )
        noise[:, channel] = np.where(speech[start:stop], cells.repeat(CELL)[: stop - start], np.nan)
    return noise
