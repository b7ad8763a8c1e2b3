"""Weighted medians, with a frame in each lane."""

import numpy as np

from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import WIDTH, if_less, load, minimum, pointer, spread, store


def weighted_medians(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Along the first axis of `values`, to which `weights` broadcast. NaN counts as highest."""
    count = values[0].size
    padded = np.zeros((2, len(values), count + WIDTH), np.float32)
    padded[0, :, :count] = np.fmin(values, np.inf).reshape(len(values), count)
    padded[1, :, :count] = np.broadcast_to(weights, values.shape).reshape(len(values), count)
    out = np.empty(count + WIDTH, np.float32)
    _medians(padded[0], padded[1], out)
    return np.where(out < np.inf, out, np.nan)[:count].reshape(values.shape[1:])


@kernel()
def _medians(values: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for i in range(0, len(out) - WIDTH, WIDTH):
        median = spread(np.inf)
        for j in range(i, values.size, len(out)):
            value, excess = load(pointer(values), j), spread(0)
            for k in range(i, values.size, len(out)):
                weight = load(pointer(weights), k)
                excess += if_less(value, load(pointer(values), k), weight, 0 - weight)
            median = if_less(0, excess, median, minimum(value, median))
        store(pointer(out), i, median)
