"""Mixtures in float64, with nothing cut off. A mixture is the rows weight, centre, precision."""

import math

import numpy as np

from gfmdask.kernels.jit import kernel

UNDERFLOW = 746.0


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
            terms += math.exp(logs[k] - highest) if logs[k] > highest - 40 else 0.0
        squares += (math.log(y[i] + c) - highest - math.log(terms)) ** 2
    return squares


@kernel()
def sum_mixtures(x: np.ndarray, mixtures: np.ndarray) -> np.ndarray:
    """The curves at `x` of mixtures laid out as (frame, 3, K)."""
    curves = np.zeros((len(mixtures), len(x)))
    for frame in range(len(mixtures)):
        for k in range(mixtures.shape[2]):
            weight, center, precision = mixtures[frame, :, k]
            if np.isnan(weight):
                continue
            for i in range(len(x)):
                fall = precision * (x[i] - center) ** 2
                if not fall > UNDERFLOW:
                    curves[frame, i] += weight * math.exp(-fall)
    return curves
