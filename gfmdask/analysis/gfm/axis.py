"""The coordinate that curves are fitted along."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

from gfmdask.analysis.inputs import real_array, with_dim
from gfmdask.errors import InputError
from gfmdask.settings.spectrogram import SpectrogramSettings

MAX_POINTS = 2**20
DEFAULT_SIGMAS = SpectrogramSettings.checked({}).sigmas


@dataclass(frozen=True)
class FitAxis:
    points: slice | np.ndarray
    """Picks the points within the bandwidth, in rising order."""
    x: np.ndarray
    """Those points, from 0, in units of their mean spacing."""
    origin: float
    spacing: float
    window_precision: float
    """The precision of a steady sinusoid's peak, per unit of `x` squared."""
    is_spectrum: bool
    """Whether the coordinate says which window made the curves."""

    @property
    def end(self) -> float:
        return self.origin + float(self.x[-1]) * self.spacing

    @classmethod
    def of(cls, coordinate: xr.Variable) -> Self:
        """Reads the attributes `bandwidth` (Hz) and `window_sigma` (s), if they are there."""
        values = _checked_values(coordinate)
        order = np.argsort(values, kind="stable")
        order = order[values[order] <= coordinate.attrs.get("bandwidth", math.inf)]
        if not 0 < len(order) <= MAX_POINTS:
            raise InputError(
                f"{coordinate.dims[0]} has {len(order):,} points to fit; "
                f"it needs from 1 to {MAX_POINTS:,}"
            )
        values = values[order]
        spacing = float(values[-1] - values[0]) / max(len(values) - 1, 1) or 1.0
        sigma = coordinate.attrs.get("window_sigma")
        window = _window_precision(sigma * spacing if sigma else 1 / DEFAULT_SIGMAS)
        points = slice(len(order)) if (order == np.arange(len(order))).all() else order
        x, even = (values - values[0]) / spacing, np.arange(len(values), dtype=np.float64)
        # An even grid gives the same fit in any units, however they round.
        x = even if np.abs(x - even).max() < 1e-7 else x
        return cls(points, x, float(values[0]), spacing, window, bool(sigma))


def checked_curves(curves: xr.DataArray, dim: str) -> xr.DataArray:
    if not isinstance(curves, xr.DataArray):
        raise InputError(f"the curves must be a DataArray, not {type(curves).__name__}")
    return with_dim(real_array(curves, "the curves"), dim, "the curves")


def _window_precision(sigma: float) -> float:
    """Per bin squared, for a Gaussian window whose σ is this share of its length.

    A window of variance v turns a sinusoid's top into exp(-4π² v Δf²), and cutting the window's
    tails off makes v less than σ².
    """
    end = 0.5 / sigma
    lost = end * math.sqrt(2 / math.pi) * math.exp(-(end**2) / 2) / math.erf(end / math.sqrt(2))
    return (2 * math.pi * sigma) ** 2 * (1 - lost)


def _checked_values(coordinate: xr.Variable) -> np.ndarray:
    if coordinate.dtype.kind not in "fiu" or not np.isfinite(coordinate.values).all():
        raise InputError(f"the coordinate {coordinate.dims[0]} must hold finite numbers")
    return coordinate.values.astype(np.float64)
