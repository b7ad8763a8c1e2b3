"""The estimator `hessian`: Newton's method on all three parameters, with backtracking.

A point is (log η, offset, log t), so no step can make a parameter negative.
"""

import math

import numpy as np

from gfmdask.kernels.gamma import best_eta, digamma, trigamma
from gfmdask.kernels.ggd.logs import (
    LARGEST_EXPONENT,
    LOWEST_T,
    Estimate,
    cumulants,
    first_guess,
    mean_log_likelihood,
)
from gfmdask.kernels.jit import kernel

TOLERANCE = 1e-12  # Of the gain a sample that a full step promises.
MOST_STEPS, MOST_HALVINGS = 500, 30
LEAST_PIVOT = 1e-9
LONGEST_STEP = 1.0


@kernel()
def climb(z: np.ndarray, highest: float) -> Estimate:
    """Take Newton steps, halving each until it raises the likelihood by a share of its promise."""
    point, trial = starting_point(z, highest), np.empty(3)
    value, gradient, hessian = derivatives(z, point)
    for _ in range(MOST_STEPS):
        step, promise = _uphill(gradient, hessian)
        if promise < TOLERANCE:
            break
        length = min(1.0, LONGEST_STEP / max(abs(step[0]), abs(step[2])))
        for _ in range(MOST_HALVINGS):
            for i in range(3):
                trial[i] = point[i] + length * step[i]
            reached, gradient, hessian = derivatives(z, trial)
            if reached >= value + 1e-4 * length * promise:
                break
            length /= 2
        if not (reached > value and LOWEST_T <= math.exp(trial[2]) <= highest):
            break
        point, trial, value = trial, point, reached
    return math.exp(point[0]), point[1], math.exp(point[2]), promise < TOLERANCE


@kernel()
def starting_point(z: np.ndarray, highest: float) -> np.ndarray:
    t = first_guess(z, highest)
    spread = cumulants(z, t)[0]
    point = np.empty(3)
    point[0] = math.log(best_eta(spread))
    point[1] = point[0] - spread
    point[2] = math.log(t)
    return point


@kernel()
def derivatives(z: np.ndarray, point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The mean log-likelihood at `point`, with its gradient and its Hessian."""
    eta, offset, t = math.exp(point[0]), point[1], math.exp(point[2])
    spread, mean, variance = cumulants(z, t)
    tail, rise = math.exp(min(offset + spread, LARGEST_EXPONENT / 2)), t * mean
    gradient, hessian = np.empty(3), np.zeros((3, 3))
    gradient[0] = eta * (offset - digamma(eta))
    gradient[1] = eta - tail
    gradient[2] = 1 - tail * rise
    hessian[0, 0] = gradient[0] - eta * eta * trigamma(eta)
    hessian[0, 1] = hessian[1, 0] = eta
    hessian[1, 1] = -tail
    hessian[1, 2] = hessian[2, 1] = -tail * rise
    hessian[2, 2] = -tail * (rise + rise * rise + t * t * variance)
    return mean_log_likelihood(eta, offset, t, spread), gradient, hessian


@kernel()
def _uphill(gradient: np.ndarray, hessian: np.ndarray) -> tuple[np.ndarray, float]:
    """The Newton step and its product with the gradient.

    The Hessian is tridiagonal. Making each pivot positive keeps the step uphill at a saddle.
    """
    pivots, step = np.empty(3), gradient.copy()
    for i in range(3):
        pivot = -hessian[i, i]
        if i:
            factor = hessian[i, i - 1] / pivots[i - 1]
            pivot -= factor * hessian[i, i - 1]
            step[i] += factor * step[i - 1]
        pivots[i] = max(abs(pivot), LEAST_PIVOT)
    promise = 0.0
    for i in range(2, -1, -1):
        if i < 2:
            step[i] += hessian[i, i + 1] * step[i + 1]
        step[i] /= pivots[i]
        promise += step[i] * gradient[i]
    return step, promise
