"""Fit each row of a matrix. A row of the result is η, β, γ, log-likelihood, converged, count."""

import math

import numpy as np

from gfmdask.kernels.ggd import roots
from gfmdask.kernels.ggd.hessian import climb
from gfmdask.kernels.ggd.logs import Estimate, cumulants, mean_log_likelihood, standardise
from gfmdask.kernels.ggd.online import follow
from gfmdask.kernels.ggd.optimize import minimise
from gfmdask.kernels.jit import kernel

COLUMNS = 6
HESSIAN, ONLINE = 3, 4
COMPILED = {
    "profile": roots.PROFILE,
    "newton": roots.NEWTON,
    "sise": roots.SISE,
    "hessian": HESSIAN,
    "online": ONLINE,
}
NO_ESTIMATE = (np.nan, np.nan, np.nan, False)


@kernel()
def fit_rows(rows: np.ndarray, method: int, forgetting: float, learning_rate: float) -> np.ndarray:
    """With one of the `COMPILED` methods."""
    fits = np.empty((len(rows), COLUMNS))
    for i in range(len(rows)):
        z, mean, deviation, highest = standardise(rows[i])
        if not highest:
            estimate = NO_ESTIMATE
        elif method == HESSIAN:
            estimate = climb(z, highest)
        elif method == ONLINE:
            estimate = follow(z, highest, forgetting, learning_rate)
        else:
            estimate = roots.solve(z, highest, method)
        _describe(z, mean, deviation, estimate, fits[i])
    return fits


def optimize_rows(rows: np.ndarray, optimizer: str) -> np.ndarray:
    """With one of SciPy's minimisers."""
    fits = np.empty((len(rows), COLUMNS))
    for row, fit in zip(rows, fits, strict=True):
        z, mean, deviation, highest = standardise(row)
        estimate = minimise(z, highest, optimizer) if highest else NO_ESTIMATE
        _describe(z, mean, deviation, estimate, fit)
    return fits


@kernel()
def _describe(
    z: np.ndarray, mean: float, deviation: float, estimate: Estimate, fit: np.ndarray
) -> None:
    """Turn an estimate for z into one for x."""
    eta, offset, t, converged = estimate
    gamma = t / deviation
    of_z = mean_log_likelihood(eta, offset, t, cumulants(z, t)[0])
    fit[0], fit[1], fit[2] = eta, math.exp(offset - gamma * mean), gamma
    fit[3] = len(z) * (of_z - math.log(2 * deviation) - mean)
    fit[4], fit[5] = converged, len(z)
    if not (0 < fit[1] < np.inf and math.isfinite(fit[3])):
        fit[:4] = np.nan
        fit[4] = False
