"""Check the labelled arrays that callers bring. `name` is what a message calls them."""

from collections.abc import Hashable

import xarray as xr
from numpy.typing import ArrayLike

from gfmdask.errors import InputError


def real_array(data: xr.DataArray | ArrayLike, name: str) -> xr.DataArray:
    if isinstance(data, xr.Dataset):
        raise InputError(f"{name} must be one array, not a Dataset: try its to_dataarray()")
    try:
        array = data if isinstance(data, xr.DataArray) else xr.DataArray(data)
    except ValueError as error:
        raise InputError(f"{name} must be one array: {error}") from None
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} must be real numbers, not {array.dtype}")
    return array


def with_dim(array: xr.DataArray, dim: Hashable, name: str) -> xr.DataArray:
    """`array`, with `dim` as a dim if it was only a coordinate along one."""
    if dim in array.dims:
        return array
    if dim in array.coords and array[dim].ndim == 1:
        return array.swap_dims({array[dim].dims[0]: dim})
    raise InputError(f"there is no dim {dim!r} in {name}: give one of {array.dims} as dim=")
