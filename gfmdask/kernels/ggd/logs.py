"""Standardised logs, and what every estimator needs of them."""

import math

import numpy as np

from gfmdask.kernels.jit import kernel

Estimate = tuple[float, float, float, bool]

# At the truth t² = ψ′(η), so these hold η between about 0.01 and 40,000.
LOWEST_T, HIGHEST_T = 0.005, 100.0
LARGEST_EXPONENT = 600.0  # Well within float64, whose exp overflows at 709.
LEAST_DEVIATION = 1e-9  # Below this, the data is constant but for rounding.


@kernel()
def standardise(values: np.ndarray) -> tuple[np.ndarray, float, float, float]:
    """z, m, σ and the highest t, which is 0 where there is nothing to fit.

    Zeros and values that are not finite are left out.
    """
    z = np.empty(len(values))
    count, total, extent = 0, 0.0, 1.0
    for value in values:
        if 0 < abs(value) < np.inf:
            z[count] = math.log(abs(value))
            total += z[count]
            extent = max(extent, abs(z[count]))
            count += 1
    z, mean, squares = z[:count], total / count, 0.0
    for i in range(count):
        z[i] -= mean
        squares += z[i] * z[i]
    deviation = math.sqrt(squares / count)
    for i in range(count):
        z[i] /= deviation
    # |x|^γ, and so β, must stay a float.
    highest = min(HIGHEST_T, LARGEST_EXPONENT * deviation / extent)
    usable = count > 2 and deviation > LEAST_DEVIATION
    return z, mean, deviation, highest if usable else 0.0


@kernel(vector=True)
def cumulants(z: np.ndarray, t: float) -> tuple[float, float, float]:
    """K(t) = log mean exp(tz), which is the spread, and its first two derivatives."""
    top = 0.0
    for value in z:
        top = max(top, value)
    total = first = second = 0.0
    for value in z:
        weight = math.exp(t * (value - top))
        total += weight
        first += weight * value
        second += weight * value * value
    mean = first / total
    return t * top + math.log(total / len(z)), mean, second / total - mean * mean


@kernel(vector=True)
def first_guess(z: np.ndarray, highest: float) -> float:
    """A t from the skewness of the logs, which runs from 0 to −2 as t grows."""
    cubes = 0.0
    for value in z:
        cubes += value * value * value
    skew = min(max(-cubes / len(z), 0.05), 1.8)
    return min(skew / math.sqrt(1 - 0.22 * skew * skew), highest)


@kernel()
def mean_log_likelihood(eta: float, offset: float, t: float, spread: float) -> float:
    """Of z, where `spread` is K(t). That of x is less by log 2σ + m."""
    tail = math.exp(min(offset + spread, LARGEST_EXPONENT))
    return math.log(t) + eta * offset - math.lgamma(eta) - tail
