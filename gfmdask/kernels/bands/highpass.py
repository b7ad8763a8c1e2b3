"""Removal of a DC offset from a stream."""

import functools

import numpy as np

from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import WIDTH, if_less, load, pointer, spread, store

NEGLIGIBLE = 1e-20  # A smaller output is 0, which keeps clear of the slow denormal numbers.


class OffsetRemover:
    """y[n] = d[n] + pole y[n − 1], where d[n] = x[n] − x[n − 1], on float32 pieces of any size.

    Each y is taken from the one `WIDTH` samples back, so that a whole vector is made at once.
    """

    def __init__(self, pole: float) -> None:
        self._pole = pole
        self._history: np.ndarray | None = None  # The last values of x and of y.

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        if not len(samples):
            return samples
        values = np.empty((2, len(samples) + 2 * WIDTH), np.float32)
        if self._history is None:  # It is as if the first sample had always been there.
            values[0, :WIDTH], values[1, :WIDTH] = samples[0], 0
        else:
            values[:, :WIDTH] = self._history
        values[0, WIDTH:-WIDTH], values[0, -WIDTH:] = samples, 0
        _filter(values, _powers(self._pole))
        self._history = values[:, len(samples) : -WIDTH].copy()
        return values[1, WIDTH:-WIDTH]


@functools.lru_cache(16)
def _powers(pole: float) -> np.ndarray:
    return (pole ** np.arange(WIDTH + 1)).astype(np.float32)


@kernel()
def _filter(values: np.ndarray, powers: np.ndarray) -> None:
    x, out = pointer(values[0]), pointer(values[1])
    y = load(out, 0)
    for i in range(WIDTH, values.shape[1] - WIDTH, WIDTH):
        recent = spread(0)
        for k in range(WIDTH):
            recent += powers[k] * (load(x, i - k) - load(x, i - k - 1))
        y = recent + powers[WIDTH] * y
        y = if_less(y, NEGLIGIBLE, if_less(-NEGLIGIBLE, y, 0, y), y)
        store(out, i, y)
