"""Mixtures that the caller gives, such as a start."""

from typing import Any

import numpy as np
import xarray as xr

from gfmdask.analysis.gfm.axis import FitAxis
from gfmdask.errors import InputError

PARAMETERS = ("weight", "center", "precision")


def checked_mixtures(mixtures: xr.Dataset, name: str) -> xr.Dataset:
    """With each parameter over `component`, also where one component was picked out."""
    if not isinstance(mixtures, xr.Dataset) or not {*PARAMETERS} <= {*mixtures.variables}:
        raise InputError(f"{name} must be a Dataset with the variables {', '.join(PARAMETERS)}")
    if all("component" in mixtures[each].dims for each in PARAMETERS):
        return mixtures
    slots = xr.DataArray(np.ones(mixtures.sizes.get("component", 1)), dims="component")
    return mixtures.assign({each: mixtures[each] * slots for each in PARAMETERS})


def start_arrays(start: xr.Dataset, power: xr.DataArray, others: tuple) -> list[Any]:
    """The start's parameters, each over `others` and `component`."""
    start = checked_mixtures(start, "start")[[*PARAMETERS]]
    sizes = {name: power.sizes[name] for name in others}
    sizes["component"] = start.sizes["component"]
    if any(sizes.get(name) != size for name, size in start.sizes.items()):
        raise InputError(f"start has the sizes {dict(start.sizes)}, which are not among {sizes}")
    return [start[name].variable.set_dims(sizes).data for name in PARAMETERS]


def grid_start(
    axis: FitAxis, components: int, weight: np.ndarray, center: np.ndarray, precision: np.ndarray
) -> np.ndarray:
    """The start as the kernels lay mixtures out."""
    rows = [weight, (center.astype(float) - axis.origin) / axis.spacing, precision.astype(float)]
    mixtures = np.stack(rows, axis=1) * [[1], [1], [axis.spacing**2]]
    unused = np.isnan(weight) | (weight == 0)
    sound = np.isfinite(mixtures).all(axis=1) & (weight > 0) & (precision >= 0)
    if not (unused | sound).all():
        raise InputError("start must have finite centres, and weights and precisions of 0 or more")
    if (used := sound.sum(axis=1).max()) > components:
        raise InputError(f"start has {used} components, but components = {components}")
    mixtures = np.where(unused[:, None], np.nan, mixtures)
    mixtures = np.pad(mixtures, [(0, 0), (0, 0), (0, components)], constant_values=np.nan)
    order = np.argsort(mixtures[:, 1:2], axis=-1)[..., :components]
    return np.ascontiguousarray(np.take_along_axis(mixtures, order, axis=-1))
