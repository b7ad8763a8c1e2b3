"""The estimator `optimize`: SciPy's general minimisers on the likelihood of `hessian`."""

import functools
import math
from typing import Any

import numpy as np

from gfmdask.kernels.ggd.hessian import derivatives, starting_point
from gfmdask.kernels.ggd.logs import LOWEST_T, Estimate

LOG_ETA_LIMIT = 50.0
FLAT_GRADIENT = 1e-4


def minimise(z: np.ndarray, highest: float, optimizer: str) -> Estimate:
    """`optimizer` is `trust-region`, `quasi-newton` or `nelder-mead`."""
    from scipy.optimize import minimize

    low = np.array([-LOG_ETA_LIMIT, -np.inf, math.log(min(LOWEST_T, highest))])
    high = np.array([LOG_ETA_LIMIT, np.inf, math.log(highest)])

    @functools.lru_cache(1)
    def at(*point: float) -> tuple[float, np.ndarray, np.ndarray]:
        # Two of the minimisers take no bounds, so beyond them the likelihood stays level.
        value, gradient, hessian = derivatives(z, np.clip(point, low, high))
        return -value, -gradient, -hessian

    slope, curvature = {"jac": lambda p: at(*p)[1]}, {"hess": lambda p: at(*p)[2]}
    choices: dict[str, dict[str, Any]] = {
        "trust-region": {"method": "trust-exact", **slope, **curvature, "options": {"gtol": 1e-7}},
        "quasi-newton": {"method": "BFGS", **slope, "options": {"gtol": 1e-7}},
        "nelder-mead": {"method": "Nelder-Mead", "options": {"xatol": 1e-7, "maxiter": 2000}},
    }
    with np.errstate(all="ignore"):
        found = minimize(lambda p: at(*p)[0], starting_point(z, highest), **choices[optimizer]).x
    point = np.clip(found, low, high)
    converged = bool(low[2] < point[2] < high[2] and np.abs(at(*point)[1]).max() < FLAT_GRADIENT)
    return math.exp(point[0]), point[1], math.exp(point[2]), converged
