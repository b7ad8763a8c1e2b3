"""The three estimators that solve one equation in t: `profile`, `newton` and `sise`.

Each equation is positive below its root, and gives its value, its slope in log t, η and K(t).
"""

import math

import numpy as np

from gfmdask.kernels.gamma import best_eta, spread_of, trigamma
from gfmdask.kernels.ggd.logs import LOWEST_T, Estimate, cumulants, first_guess
from gfmdask.kernels.jit import kernel

PROFILE, NEWTON, SISE = range(3)
TOLERANCE = 1e-6
MOST_STEPS = 60

Equation = tuple[float, float, float, float]


@kernel()
def solve(z: np.ndarray, highest: float, equation: int) -> Estimate:
    """Newton–Raphson in log t, within a bracket that keeps it from the false root at t = 0."""
    floor, ceiling = math.log(min(LOWEST_T, highest)), math.log(highest)
    below, above = -np.inf, np.inf
    following = math.log(first_guess(z, highest))
    for _ in range(MOST_STEPS):
        u, t = following, math.exp(following)
        if equation == PROFILE:
            value, slope, eta, spread = _profile_slope(z, t)
        elif equation == NEWTON:
            value, slope, eta, spread = _likelihood_equation(z, t)
        else:
            value, slope, eta, spread = _sise_equation(z, t)
        below, above = (u, above) if value > 0 else (below, u)
        step = min(abs(value / slope), 1.0) if slope < 0 else 1.0
        following = min(max(u + math.copysign(step, value), floor), ceiling)
        if abs(following - u) < TOLERANCE:
            break
        if not below < following < above:
            following = (below + above) / 2
    return eta, math.log(eta) - spread, t, step < TOLERANCE


@kernel()
def _profile_slope(z: np.ndarray, t: float) -> Equation:
    """The derivative of log t + G(K(t)), in which G′ = −η."""
    spread, mean, variance = cumulants(z, t)
    eta, rise = best_eta(spread), t * mean
    bend = rise * rise / (trigamma(eta) - 1 / eta)
    return 1 - eta * rise, bend - eta * (rise + t * t * variance), eta, spread


@kernel()
def _likelihood_equation(z: np.ndarray, t: float) -> Equation:
    """The report's (36), whose double sum is t K′(t) exp K(t)."""
    spread, mean, variance = cumulants(z, t)
    rise = t * mean
    eta = 1 / rise
    slope = rise - (eta * eta * trigamma(eta) - eta) * (rise + t * t * variance)
    return spread - spread_of(eta), slope, eta, spread


@kernel()
def _sise_equation(z: np.ndarray, t: float) -> Equation:
    """Song's scale-independent shape equation, the report's (16), negated."""
    spread, mean, variance = cumulants(z, t)
    doubled, doubled_mean, _ = cumulants(z, 2 * t)
    rise = t * mean
    slope = (rise + t * t * variance) / (1 + rise) - 2 * t * (doubled_mean - mean)
    return math.log1p(rise) + 2 * spread - doubled, slope, 1 / rise, spread
