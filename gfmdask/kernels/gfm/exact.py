"""Mixtures in float64. A mixture is the rows weight, centre, precision."""

import math

import numpy as np

from gfmdask.kernels.jit import kernel

LOST = 30.0  # A term whose log is this far under the highest adds less than 1e-13 of it.


@kernel()
def exact_squares(x: np.ndarray, y: np.ndarray, mixture: np.ndarray, c: float) -> float:
    """Σ (log(y + c) - log(f + c))², for a mixture of the rows weight, centre and precision."""
    squares, logs = 0.0, np.empty(mixture.shape[1])
    for i in range(len(x)):
        if not y[i] + c > 0:
            continue
        highest = math.log(c) if c > 0 else -math.inf
        for k in range(len(logs)):
            logs[k] = math.log(mixture[0, k]) - mixture[2, k] * (x[i] - mixture[1, k]) ** 2
            highest = logs[k] if logs[k] > highest else highest
        terms = math.exp(math.log(c) - highest) if c > 0 else 0.0
        for k in range(len(logs)):
            terms += math.exp(logs[k] - highest) if logs[k] > highest - LOST else 0.0
        squares += (math.log(y[i] + c) - highest - math.log(terms)) ** 2
    return squares


@kernel()
def sum_mixtures(x: np.ndarray, mixtures: np.ndarray) -> np.ndarray:
    """The curves at `x` of mixtures laid out as (frame, 3, K)."""
    curves, highest = np.zeros((len(mixtures), len(x))), np.empty(len(x))
    logs = np.empty((mixtures.shape[2], len(x)))
    for frame in range(len(mixtures)):
        weight, center, precision = mixtures[frame, 0], mixtures[frame, 1], mixtures[frame, 2]
        highest[:] = -math.inf
        for k in range(len(weight)):
            _log_gaussian(x, math.log(weight[k]), center[k], precision[k], logs[k], highest)
        for k in range(len(weight)):
            for i in range(len(x)):
                if logs[k, i] > highest[i] - LOST:  # Never so for an unused slot, which is NaN.
                    curves[frame, i] += math.exp(logs[k, i])
    return curves


@kernel()
def _log_gaussian(
    x: np.ndarray, top: float, center: float, precision: float, out: np.ndarray, highest: np.ndarray
) -> None:
    for i in range(len(x)):
        out[i] = value = top - precision * (x[i] - center) ** 2
        highest[i] = value if value > highest[i] else highest[i]
