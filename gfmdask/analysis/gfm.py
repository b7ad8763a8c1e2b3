"""Sparse Gaussian function mixtures, f(x) = Σ weight · exp(-precision · (x - center)²)."""

from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from gfmdask.analysis.gfm_axis import Axis
from gfmdask.analysis.schema import Variable
from gfmdask.errors import InputError
from gfmdask.kernels.gfm.frames import Options, fit_frames
from gfmdask.settings.gfm import GfmSettings

_SLOTS = ("frame", "component")
GFM_VARIABLES = (
    Variable("weight", _SLOTS, "float32", "1", "Height of the Gaussian, as power", bits=9),
    Variable("center", _SLOTS, "float32", "Hz", "Its centre; rising, with NaN in unused slots"),
    Variable("precision", _SLOTS, "float32", "Hz-2", "η in weight · exp(-η (f - center)²)", 13),
    Variable("n_components", ("frame",), "int16", "1", "Slots in use; -1 where there is no data"),
    Variable("error_db", ("frame",), "float32", "dB", "RMS of 10 log10(power / fit)", bits=12),
    Variable("tonality", ("frame",), "float32", "1", "Share of the power that is tonal", bits=9),
    Variable("converged", ("frame",), "bool", "1", "Whether the objective had stopped changing"),
)


def fit_gfm(
    power: xr.DataArray, *, dim: str = "frequency", start: xr.Dataset | None = None, **options: Any
) -> xr.Dataset:
    """Fit a mixture to each non-negative curve along `dim`."""
    settings = GfmSettings.checked(options)
    axis = Axis.along(power, dim)
    others = tuple(name for name in power.dims if name != dim)
    y = power.variable.transpose(*others, dim).values[..., axis.points]
    shape, y = y.shape[:-1], y.reshape(-1, len(axis.x))
    if (y < 0).any() or np.isinf(y).any():
        raise InputError("the curves must be finite and not negative")
    s = settings
    fits = fit_frames(
        axis.x, y, Options(s.components, s.offset, s.penalty, s.iterations, s.tolerance, s.price)
    )
    ratio = fits.precision / axis.spacing**2 / axis.window_precision
    tonal = np.nansum(fits.weight * np.minimum(ratio, 1), 1) / (np.nansum(fits.weight, 1) + 1e-300)
    values = fits._asdict() | {
        "center": axis.origin + fits.center * axis.spacing,
        "precision": fits.precision / axis.spacing**2,
        "tonality": np.where(fits.n_components < 0, np.nan, tonal).astype(np.float32),
    }
    variables = {
        each.name: (
            others + each.dims[1:],
            values[each.name].reshape(shape + values[each.name].shape[1:]),
            each.attrs,
        )
        for each in GFM_VARIABLES
    }
    return xr.Dataset(variables, {k: v for k, v in power.coords.items() if dim not in v.dims})


def reconstruct(fit: xr.Dataset, frequency: ArrayLike) -> xr.DataArray:
    """The fitted curves at `frequency`."""
    x = frequency
    if not isinstance(x, xr.DataArray):
        x = xr.DataArray(np.asarray(x), {"frequency": np.asarray(x)})
    return (fit.weight * np.exp(-fit.precision * (x - fit.center) ** 2)).sum("component")
