"""Sparse Gaussian function mixtures, f(x) = Σ weight · exp(-precision · (x - center)²)."""

import functools
import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from gfmdask.analysis.gfm.axis import FitAxis, checked_curves
from gfmdask.analysis.gfm.heights import LOW_BAND, SpectrumFacts
from gfmdask.analysis.gfm.start import PARAMETERS, checked_mixtures, grid_start, start_arrays
from gfmdask.analysis.gfm.tonality import frame_tonality
from gfmdask.analysis.gfm.variables import GFM_VARIABLES, SLOTS
from gfmdask.analysis.inputs import real_array
from gfmdask.errors import InputError
from gfmdask.kernels.gfm.exact import sum_mixtures
from gfmdask.kernels.gfm.frames import fit_frames
from gfmdask.kernels.gfm.options import SOLVERS, Options
from gfmdask.settings.gfm import GfmSettings
from gfmdask.settings.keywords import with_keywords

_DTYPES = tuple("float64" if each.name in PARAMETERS else each.dtype for each in GFM_VARIABLES)
"""The store rounds to float32, but other data may need any scale, and a grid far from 0."""
BATCH_POINTS = 1 << 17  # A batch stays in the processor's cache, and Ctrl-C is seen between two.


@with_keywords(GfmSettings.model_fields)
def fit_gfm(
    power: xr.DataArray, *, dim: str = "frequency", start: xr.Dataset | None = None, **options: Any
) -> xr.Dataset:
    """Fit a few Gaussians to each non-negative curve along `dim`. Lazy on a Dask array.

    The grid may be uneven, and NaN is missing data. `start` is an optional first guess. It holds
    `weight`, `center` and `precision` over `component`, and any of the other dims.

    The result has those three, in the units of the data and the coordinate, and for each curve
    `n_components`, `error_db`, `tonality` and `converged`. The options are the settings of `[gfm]`.

    >>> x = np.linspace(400, 700, 200)
    >>> y = 0.01 + 3 * np.exp(-0.005 * (x - 500) ** 2)
    >>> fit = fit_gfm(xr.DataArray(y, {"nm": x}), dim="nm").dropna("component")
    >>> fit.weight.values.round(2), fit.precision.values.round(4), round(fit.center.item(0))
    (array([3.  , 0.01]), array([0.005, 0.   ]), 500)
    """
    settings = GfmSettings.checked(options)
    power = checked_curves(power, dim)
    axis = FitAxis.of(power[dim].variable)
    others = tuple(name for name in power.dims if name != dim)
    kept = power.isel({dim: 0}).drop_vars(_along(power, dim)).coords
    if taken := {"component", *(each.name for each in GFM_VARIABLES)} & {*others, *kept}:
        raise InputError(f"the curves have a {min(taken)!r}, a name that the fit needs: rename it")
    arrays = [power.variable.transpose(*others, dim).data]
    if start is not None:
        arrays += start_arrays(start, power, others)
    fit = functools.partial(fit_block, axis, settings)
    lazy = any(hasattr(array, "dask") for array in arrays)
    results = _lazily(fit, arrays, settings.components) if lazy else fit(*arrays)
    units = _units(power, dim)
    variables = {
        each.name: (others + each.dims[1:], values, each.attrs | units.get(each.name, {}))
        for each, values in zip(GFM_VARIABLES, results, strict=True)
    }
    spectra = SpectrumFacts(power[dim].attrs.get("window_sigma", 0.0), axis.end)
    return xr.Dataset(variables, kept, spectra._asdict() if axis.is_spectrum else {})


def reconstruct(fit: xr.Dataset, frequency: ArrayLike) -> xr.DataArray:
    """The fitted curves at `frequency`: a coordinate, or any numbers. Lazy on a lazy fit.

    A silent frame gives 0, and one that had no data gives NaN.

    >>> fit = fit_gfm(xr.DataArray([1.0, 2.0, 1.0], {"frequency": [0, 100, 200]}), penalty=0)
    >>> reconstruct(fit, [50, 100]).values.round(2)
    array([1.68, 2.  ])
    """
    fit, frequency = checked_mixtures(fit, "fit"), _checked_points(frequency)
    if shared := set(frequency.dims) & set(fit["weight"].dims):
        raise InputError(f"frequency must be a coordinate, not run along the fit's {shared.pop()}")
    x = frequency.values.astype(np.float64).ravel()
    curves = xr.apply_ufunc(
        functools.partial(_sum_block, x, frequency.shape),
        *(fit[name].chunk(component=-1) if fit[name].chunks else fit[name] for name in PARAMETERS),
        input_core_dims=[["component"]] * 3,
        output_core_dims=[frequency.dims],
        dask="parallelized",
        output_dtypes=[np.float64],
        dask_gufunc_kwargs={"output_sizes": dict(frequency.sizes)},
        keep_attrs=False,
    )
    if "n_components" in fit:
        curves = curves.where(fit.n_components >= 0)
    along = {name: each for name, each in frequency.coords.variables.items() if each.dims}
    return curves.assign_coords(along).rename("fit")


def _checked_points(frequency: ArrayLike) -> xr.DataArray:
    points = real_array(frequency, "frequency")
    if isinstance(frequency, xr.DataArray) or points.ndim > 1:
        return points
    values = np.atleast_1d(points.values)
    return xr.DataArray(values, {"frequency": values})


def _along(power: xr.DataArray, dim: str) -> list[Hashable]:
    return [name for name, coordinate in power.coords.variables.items() if dim in coordinate.dims]


def _units(power: xr.DataArray, dim: str) -> dict[str, dict[str, str]]:
    x = power[dim].attrs.get("units", "Hz" if dim == "frequency" else "1")
    units = power.attrs.get("units", "1"), x, "1" if x == "1" else f"{x}-2"
    return {name: {"units": unit} for name, unit in zip(PARAMETERS, units, strict=True)}


def _lazily(fit: Any, arrays: list[Any], components: int) -> tuple[Any, ...]:
    import dask.array as da

    inputs = ",".join(["(x)", *["(s)"] * (len(arrays) - 1)])
    outputs = ",".join("(k)" if each.dims == SLOTS else "()" for each in GFM_VARIABLES)
    chunks = next(array for array in arrays if hasattr(array, "dask")).chunks[:-1]
    return da.apply_gufunc(
        fit,
        f"{inputs}->{outputs}",
        *(da.asarray(array).rechunk((*chunks, -1)) for array in arrays),
        output_dtypes=_DTYPES,
        output_sizes={"k": components},
    )


def fit_block(
    axis: FitAxis, settings: GfmSettings, power: np.ndarray, *start: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The values of `GFM_VARIABLES`, for curves along the last axis."""
    curves = power.reshape(-1, power.shape[-1])
    starts = [each.reshape(len(curves), each.shape[-1]) for each in start]
    slots = [(settings.components,) if each.dims == SLOTS else () for each in GFM_VARIABLES]
    results = [np.empty((len(curves), *s), dtype) for s, dtype in zip(slots, _DTYPES, strict=True)]
    step = max(1, BATCH_POINTS // len(axis.x))
    for first in range(0, len(curves), step):
        batch = _fit_batch(axis, settings, *(a[first : first + step] for a in (curves, *starts)))
        for result, values in zip(results, batch, strict=True):
            result[first : first + step] = values
    return tuple(result.reshape(power.shape[:-1] + result.shape[1:]) for result in results)


def _fit_batch(
    axis: FitAxis, settings: GfmSettings, power: np.ndarray, *start: np.ndarray
) -> tuple[np.ndarray, ...]:
    _check_values(power)
    options = settings.model_dump()
    options["solver"] = SOLVERS.index(settings.solver)
    options["even_start"] = options.pop("initial") == "even"
    # A target asks for few components, and an offset says itself which values count.
    plain = settings.solver == "fast" and not settings.target_db and not settings.offset
    options["window_precision"] = axis.window_precision if plain and axis.is_spectrum else 0.0
    options["low_band"] = (LOW_BAND - axis.origin) / axis.spacing
    mixtures = grid_start(axis, settings.components, *start) if start else None
    fits = fit_frames(axis.x, power[:, axis.points], mixtures, Options(**options))
    weight, center, precision = fits.mixtures.transpose(1, 0, 2)
    tonality = frame_tonality(axis, fits.mixtures)
    tonality[fits.n_components < 0] = np.nan
    center, precision = axis.origin + center * axis.spacing, precision / axis.spacing**2
    return weight, center, precision, fits.n_components, fits.error_db, tonality, fits.converged


def _check_values(power: np.ndarray) -> None:
    if (lowest := np.fmin.reduce(power, axis=None)) < 0:
        raise InputError(
            f"the curves hold negative values, such as {lowest:g}. A mixture needs values of 0 or "
            "more: give power, not decibels, and mark missing points with NaN"
        )
    if np.fmax.reduce(power, axis=None) == np.inf:
        raise InputError("the curves hold infinite values: mark missing points with NaN")


def _sum_block(x: np.ndarray, shape: tuple[int, ...], *parameters: np.ndarray) -> np.ndarray:
    arrays = np.broadcast_arrays(*parameters)
    *others, slots = arrays[0].shape
    mixtures = np.stack(arrays, axis=-2, dtype=np.float64).reshape(math.prod(others), 3, slots)
    return sum_mixtures(x, mixtures).reshape((*others, *shape))
