"""Tonality: how close a component is to the peak that a steady sinusoid would make."""

import functools
import math
from typing import Any

import numpy as np
import xarray as xr

from gfmdask.analysis.gfm.axis import FitAxis, checked_curves
from gfmdask.analysis.gfm.heights import amplitudes
from gfmdask.analysis.gfm.start import checked_mixtures
from gfmdask.errors import InputError

ON_TOP = 0.02
"""In bins, how near to the top of its peak a held component is, after a store has rounded both."""


def component_tonality(fit: xr.Dataset, frequency: xr.DataArray) -> xr.DataArray:
    """From 0 for a flat component to 1 for one as narrow as the analysis window allows.

    It is min(1, precision / the window's precision)². `frequency` is the coordinate that was
    fitted along; without a `window_sigma` (s) among its attributes, the default window's width
    in bins is assumed.

    >>> from gfmdask import fit_gfm, spectrogram
    >>> power = spectrogram(np.sin(np.arange(4000) * 0.5), 16_000)[12]
    >>> float(component_tonality(fit_gfm(power), power.frequency).max())
    1.0
    """
    if not isinstance(frequency, xr.DataArray) or frequency.ndim != 1:
        raise InputError("frequency must be the curves' coordinate, such as power.frequency")
    axis = FitAxis.of(frequency.variable)
    tonality = _narrowness(fit.precision * axis.spacing**2 / axis.window_precision)
    return tonality.rename("tonality").drop_attrs(deep=False)


def frame_tonality(axis: FitAxis, mixtures: np.ndarray) -> np.ndarray:
    """The components' tonalities, weighted by their power on the grid. 0 where there are none."""
    weight, center, precision = mixtures.transpose(1, 0, 2)
    outside = center - np.clip(center, 0, axis.x[-1])
    width = np.sqrt(math.pi / np.maximum(precision, math.pi / len(axis.x) ** 2))
    # fmax turns the NaN of unused slots into 0.
    power = np.fmax(weight * np.exp(-precision * outside**2) * width, 0)
    tonal = np.fmax(power * _narrowness(precision / axis.window_precision), 0)
    return tonal.sum(axis=1) / np.maximum(power.sum(axis=1), np.finfo(float).tiny)


def sinusoids(
    fit: xr.Dataset,
    power: xr.DataArray,
    *,
    dim: str = "frequency",
    min_tonality: float = 0.5,
    range_db: float = 50.0,
) -> xr.Dataset:
    """The `frequency` and `amplitude` of each tonal component's sinusoid; NaN for the others.

    They come from a parabola through the three highest log bins of `power` at the component. A
    component that is held at the top of a peak counts as tonal if that parabola does. Peaks more
    than `range_db` below the frame's highest bin are left out, as they may be the window's side
    lobes. Lazy on lazy input.

    >>> from gfmdask import fit_gfm, spectrogram
    >>> power = spectrogram(0.3 * np.sin(2 * np.pi * 440 * np.arange(4000) / 16_000), 16_000)[12]
    >>> found = sinusoids(fit_gfm(power), power).dropna("component")
    >>> found.frequency.values.round(), found.amplitude.values.round(2)
    (array([440.]), array([0.3]))
    """
    fit, power = checked_mixtures(fit, "fit"), checked_curves(power, dim)
    axis = FitAxis.of(power[dim].variable)
    if any(fit.sizes.get(name) != size for name, size in power.sizes.items() if name != dim):
        raise InputError(f"a fit over {dict(fit.sizes)} is not that of {dict(power.sizes)}")
    fit = fit[["center", "precision"]]
    fit = fit.chunk(component=-1) if fit.chunks else fit
    frequency, amplitude = xr.apply_ufunc(
        functools.partial(_read_peaks, axis, min_tonality, range_db),
        fit.center,
        component_tonality(fit, power[dim]),
        (power.chunk({dim: -1}) if power.chunks else power).variable,
        input_core_dims=[["component"], ["component"], [dim]],
        output_core_dims=[["component"]] * 2,
        dask="parallelized",
        output_dtypes=[np.float64] * 2,
        keep_attrs=False,
    )
    frequency.attrs["units"] = power[dim].attrs.get("units", "Hz")
    return xr.Dataset({"frequency": frequency, "amplitude": amplitude})


def _narrowness(ratio: Any) -> Any:
    return np.minimum(ratio, 1) ** 2


def _read_peaks(
    axis: FitAxis,
    min_tonality: float,
    range_db: float,
    centers: np.ndarray,
    tonality: np.ndarray,
    power: np.ndarray,
) -> tuple[np.ndarray, ...]:
    x, y = axis.x, power[..., axis.points]
    y = np.broadcast_to(y, (*centers.shape[:-1], len(x)))

    def log_at(points: np.ndarray) -> np.ndarray:
        values = np.take_along_axis(y, np.clip(points, 0, len(x) - 1), axis=-1)
        return np.log(np.where((values > 0) & (points >= 0) & (points < len(x)), values, np.nan))

    place = np.interp((centers - axis.origin) / axis.spacing, x, np.arange(len(x)))
    top = np.where(np.isnan(place), -3, np.rint(place)).astype(int)
    top += (log_at(top + 1) > log_at(top)).astype(int) - (log_at(top - 1) > log_at(top))
    (x0, x1, x2), (y0, y1, y2) = (
        [at(top + shift) for shift in (-1, 0, 1)]
        for at in (functools.partial(x.take, mode="clip"), log_at)
    )
    is_peak = (y1 > y0) & (y1 >= y2) & (x0 < x1) & (x1 < x2)
    is_peak &= np.exp(y1) >= np.fmax.reduce(y, axis=-1, keepdims=True) * 10 ** (-range_db / 10)
    x1 = np.where(is_peak, x1, np.nan)
    rise, fall = (y1 - y0) / (x1 - x0), (y2 - y1) / (x2 - x1)
    bend = (rise - fall) / (x2 - x0)
    shift = (rise - bend * (x1 - x0)) / (2 * bend)
    frequency = axis.origin + (x1 + shift) * axis.spacing
    is_held = abs(frequency - centers) < ON_TOP * axis.spacing
    is_peak &= (
        np.fmax(tonality, is_held * _narrowness(bend / axis.window_precision)) >= min_tonality
    )
    # Components are in order of centre, so those that share a peak are found one after another.
    claimed = np.maximum.accumulate(np.where(is_peak, top, -1), axis=-1)
    is_peak[..., 1:] &= top[..., 1:] != claimed[..., :-1]
    amplitude = amplitudes(np.exp(y1 + bend * shift**2))
    return np.where(is_peak, frequency, np.nan), np.where(is_peak, amplitude, np.nan)
