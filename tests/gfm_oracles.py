"""Plain NumPy that the mixtures are checked against, and curves with known answers."""

import numpy as np
import xarray as xr
from scipy.special import logsumexp


def curves(y, x=None):
    y = np.asarray(y)
    x = np.arange(y.shape[-1]) if x is None else x
    return xr.DataArray(y, {"frequency": x}, ("frame", "frequency")[-y.ndim :])


def mixture(weight, center, precision):
    parameters = {"weight": weight, "center": center, "precision": precision}
    return xr.Dataset({k: ("component", np.asarray(v, float)) for k, v in parameters.items()})


def log_components(fit, x):
    """Over (..., component, x), with -inf in unused slots."""
    weight, center, precision = (
        fit[name].values.astype(float)[..., None] for name in ("weight", "center", "precision")
    )
    logs = np.log(weight) - precision * (np.asarray(x) - center) ** 2
    return np.where(np.isnan(logs), -np.inf, logs)


def log_errors(fit, power, offset=0.0):
    """log(y + c) - log(f + c), with NaN where y is missing."""
    fitted = logsumexp(log_components(fit, power.frequency), axis=-2)
    if offset:
        fitted = np.logaddexp(fitted, np.log(offset))
    y = power.values.astype(float) + offset
    return np.log(np.where(y > 0, y, np.nan)) - fitted


def error_db(fit, power, offset=0.0):
    return 10 / np.log(10) * np.sqrt(np.nanmean(log_errors(fit, power, offset) ** 2, axis=-1))


def objective(fit, power, penalty=0.01, offset=0.0):
    x = power.frequency.values
    spacing = np.ptp(x) / max(len(x) - 1, 1) or 1
    squares = np.nansum(log_errors(fit, power, offset) ** 2, axis=-1)
    return squares / 2 + penalty * spacing**2 * np.nansum(fit.precision, axis=-1)


def gaussians_on_a_floor(seed, widths=(0.03, 0.12), noise_db=0.0):
    """Two to eight, with heights over 30 dB, at 400 random points of which a tenth are NaN."""
    rng = np.random.default_rng(seed)
    count = rng.integers(2, 9)
    x, room = np.sort(rng.uniform(0, 1000, 400)), 1000 / count
    truth = mixture(
        np.r_[rng.permutation(np.logspace(0, 3, count)), 10 ** rng.uniform(-3, -1)],
        np.r_[(np.arange(count) + rng.uniform(0.35, 0.65, count)) * room, 0],
        np.r_[0.5 / (rng.uniform(*widths, count) * room) ** 2, 0],
    )
    y = np.exp(log_components(truth, x)).sum(0) * 10 ** (rng.normal(0, noise_db, 400) / 10)
    y[rng.permutation(400)[:40]] = np.nan
    return curves(y, x), truth
