"""Which frames stand for a time or a span, on a grid with `hop` seconds between frames."""

import numpy as np


def first_frames(times: np.ndarray, hop: float) -> np.ndarray:
    """The first frame that is centred at or after each time."""
    return np.ceil(np.minimum(times / hop, 2**53).round(6)).astype(int)


def span_frames(
    start: np.ndarray, end: np.ndarray, hop: float, frames: np.ndarray | int
) -> tuple[np.ndarray, np.ndarray]:
    """The first and the stop of the frames centred in each span, or else of the nearest one.

    >>> span_frames(np.array([0.0, 0.021]), np.array([0.03, 0.024]), 0.01, 100)
    (array([0, 2]), array([3, 3]))
    """
    first, stop = (first_frames(each, hop).clip(0, frames) for each in (start, end))
    # Of two that are as near, the later is taken, as xarray does.
    nearest = np.floor((start + end) / 2 / hop + 0.5).clip(0, np.maximum(frames - 1, 0)).astype(int)
    within = stop > first
    return np.where(within, first, nearest), np.where(within, stop, np.minimum(nearest + 1, frames))
