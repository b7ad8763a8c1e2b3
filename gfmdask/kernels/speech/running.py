"""Sums and extremes over the rows within `radius` of each row, as far as there are any.

Windows are built by doubling, so a result is the same wherever the array was cut, and a loud
passage leaves no rounding error in a quiet one.
"""

import numpy as np

from gfmdask.kernels.jit import kernel


def running_sum(values: np.ndarray, radius: int) -> np.ndarray:
    """In float32, like the others.

    >>> running_sum(np.array([1, 2, 3, 4]), 1)
    array([3., 6., 9., 7.], dtype=float32)
    """
    return _running(values, radius, True)


def running_mean(values: np.ndarray, radius: int) -> np.ndarray:
    counts = running_sum(np.ones(len(values), np.float32), radius)
    return (running_sum(values, radius).T / counts).T


def running_max(values: np.ndarray, radius: int) -> np.ndarray:
    return _running(values, radius, False)


def running_min(values: np.ndarray, radius: int) -> np.ndarray:
    return -running_max(-values, radius)


def near(marks: np.ndarray, radius: int) -> np.ndarray:
    """Where one of the booleans within `radius` is true."""
    return running_max(marks, radius) > 0


def underlay(values: np.ndarray, radius: int) -> np.ndarray:
    """The values with every rise cut off that is narrower than the window: an opening.

    >>> underlay(np.array([1, 9, 1, 5, 5, 5]), 1)
    array([1., 1., 1., 5., 5., 5.], dtype=float32)
    """
    return running_max(running_min(values, radius), radius)


def _running(values: np.ndarray, radius: int, add: bool) -> np.ndarray:
    flat = np.ascontiguousarray(values, np.float32).reshape(-1)
    radius = min(radius, len(values))
    return _combine_windows(flat, len(flat) // len(values), radius, add).reshape(values.shape)


@kernel()
def _combine_windows(flat: np.ndarray, row: int, radius: int, add: bool) -> np.ndarray:
    size, edge = len(flat), radius * row
    nothing = np.float32(0 if add else -np.inf)
    spans, doubled = np.full(size + 2 * edge, nothing), np.empty(size + 2 * edge, np.float32)
    inside = spans[edge:]
    for i in range(size):
        inside[i] = flat[i]
    # The window is one row, and then a span for each further binary digit of its length.
    result, covered, span = spans[:size].copy(), row, row
    while radius:
        _combine(spans, spans[span:], doubled[: len(spans) - span], add)
        spans, doubled, span = doubled[: len(spans) - span], spans, 2 * span
        if radius & 1:
            _combine(result, spans[covered:], doubled[:size], add)
            for i in range(size):
                result[i] = doubled[i]
            covered += span
        radius >>= 1
    return result


@kernel()
def _combine(left: np.ndarray, right: np.ndarray, out: np.ndarray, add: bool) -> None:
    if add:
        for i in range(len(out)):
            out[i] = left[i] + right[i]
    else:
        for i in range(len(out)):
            out[i] = left[i] if left[i] > right[i] else right[i]
