"""Fit the generalized gamma distribution (GΓD)."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from gfmdask.analysis.inputs import real_array, with_dim
from gfmdask.analysis.schema import Variable
from gfmdask.errors import InputError
from gfmdask.kernels.ggd.rows import COMPILED, fit_rows, optimize_rows
from gfmdask.settings.ggd import GgdSettings
from gfmdask.settings.keywords import with_keywords

GGD_VARIABLES = (
    Variable("eta", (), "float64", "1", "Shape η of the GΓD"),
    Variable("beta", (), "float64", "data^-γ", "Rate β of the GΓD"),
    Variable("gamma", (), "float64", "1", "Exponent γ of the GΓD"),
    Variable("log_likelihood", (), "float64", "nat", "Summed over the values that were fitted"),
    Variable("converged", (), "bool", "1", "Whether the estimate settled inside its bounds"),
    Variable("n_samples", (), "int64", "1", "Values that were fitted: the finite ones but zeros"),
)


@with_keywords(GgdSettings.model_fields)
def fit_ggd(
    data: xr.DataArray | ArrayLike, *, dim: Hashable | None = None, **options: Any
) -> xr.Dataset:
    """Fit the generalized gamma distribution along `dim`, by default the last.

    Its density is p(x) = γβ^η / 2Γ(η) · |x|^(ηγ−1) · exp(−β|x|^γ).

    Gives `eta`, `beta`, `gamma`, `log_likelihood` (a sum, in nats), `converged` and `n_samples`
    over the other dims, lazily if `data` is a Dask array. Zeros, NaN and infinities are left
    out. Fewer than three values, or constant ones, give NaN and `converged=False`.

    >>> laplacian = np.random.default_rng(0).laplace(size=(2, 100_000))
    >>> fit = fit_ggd(xr.DataArray(laplacian, dims=("band", "time")), dim="time")
    >>> fit.eta.values.round(1), fit.gamma.values.round(1), bool(fit.converged.all())
    (array([1., 1.]), array([1., 1.]), True)
    """
    settings = GgdSettings.checked(options)
    array, dim = _checked_data(data, dim)
    columns = xr.apply_ufunc(
        _fit,
        array if array.chunks is None else _whole_rows(array, dim),
        kwargs={"settings": settings},
        input_core_dims=[[dim]],
        output_core_dims=[[]] * len(GGD_VARIABLES),
        output_dtypes=[each.dtype for each in GGD_VARIABLES],
        dask="parallelized",
        keep_attrs=True,
    )
    variables = {
        each.name: (column.dims, column.data, each.attrs)
        for each, column in zip(GGD_VARIABLES, columns, strict=True)
    }
    return xr.Dataset(variables, columns[0].coords, {"method": settings.method})


def _checked_data(data: Any, dim: Hashable | None) -> tuple[xr.DataArray, Hashable]:
    array = real_array(data, "data")
    if not array.dims:
        raise InputError("data must have a dimension to fit along")
    dim = array.dims[-1] if dim is None else dim
    return with_dim(array, dim, "data"), dim


def _whole_rows(array: xr.DataArray, dim: Hashable) -> xr.DataArray:
    """Join the chunks along `dim`, and split the other dims so that chunks still fit in memory."""
    if len(array.chunksizes[dim]) == 1:
        return array
    return array.chunk({other: -1 if other == dim else "auto" for other in array.dims})


def _fit(values: np.ndarray, settings: GgdSettings) -> tuple[np.ndarray, ...]:
    *shape, length = values.shape
    rows = np.require(values, np.float64, ["C", "W"]).reshape(math.prod(shape), length)
    if settings.method in COMPILED:
        method = COMPILED[settings.method]
        fits = fit_rows(rows, method, settings.forgetting, settings.learning_rate)
    else:
        fits = optimize_rows(rows, settings.optimizer)
    columns = zip(GGD_VARIABLES, fits.T, strict=True)
    return tuple(column.astype(each.dtype).reshape(shape) for each, column in columns)
