"""The segmenter on features that the caller brings."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from gfmdask.analysis.inputs import real_array, with_dim
from gfmdask.analysis.schema import Variable, labelled
from gfmdask.analysis.segmenting.costs import Cost
from gfmdask.analysis.segmenting.descriptions import BOUNDARY_COLUMNS, GGD_COLUMNS
from gfmdask.analysis.segmenting.segmenter import Reader, Segmenter
from gfmdask.errors import InputError
from gfmdask.settings.keywords import with_keywords
from gfmdask.settings.tiers import SegmenterSettings

MOST_SUMS = 1 << 25  # In a block, of which a few are held: 256 MiB each.
LARGEST = 1e100  # Its square, summed, must be finite.
TIME_DIMS = ("time", "frame")
GLRT = Variable("glrt", ("time",), "float64", "nat", "Gain in log-likelihood from a cut here")
COLUMNS = (
    Variable("start", ("segment",), "int64", "1", "The first row"),
    Variable("end", ("segment",), "int64", "1", "The row after the last"),
    *GGD_COLUMNS,
    *(replace(each, dims=("segment",)) for each in BOUNDARY_COLUMNS),
)
_OPTIONS = SegmenterSettings.model_fields


@with_keywords({name: _OPTIONS[name] for name in ("window", "cost", "spread")})
def glrt(
    features: xr.DataArray | ArrayLike, *, dim: str | None = None, **options: Any
) -> xr.DataArray:
    """How much `features` change before each row: the generalized likelihood ratio test (GLRT).

    The value is L(left) + L(right) − L(both) in nats, where L is the log-likelihood of a model
    that is fitted to the window on the left, to that on the right, or to both together.

    `features` has rows along `dim` (by default `time`, `frame` or the first dim) and features
    along any others. A row with a NaN is left out. The windows are shorter near the ends.

    >>> noise = np.random.default_rng(0).normal(size=(600, 3))
    >>> noise[400:] *= 10
    >>> int(glrt(xr.DataArray(noise, dims=("time", "feature")), window=100).argmax("time"))
    400
    """
    array = _time_first(features, dim)
    segmenter, read = _prepare(array, options)
    coords = {name: each for name, each in array.coords.items() if each.dims == array.dims[:1]}
    curve = segmenter.glrt(read, len(array), 0, len(array))
    return xr.DataArray(curve, coords, array.dims[:1], GLRT.name, GLRT.attrs)


@with_keywords(_OPTIONS)
def segment_features(
    features: xr.DataArray | ArrayLike, *, dim: str | None = None, **options: Any
) -> xr.Dataset:
    """The segments of any `features`, laid out as for `glrt`.

    The result is like that of `segment`, but a segment is the rows from `start` up to `end`. Each
    coordinate along `dim` is given at the segments' first rows.

    >>> noise = np.random.default_rng(0).normal(size=(600, 3))
    >>> noise[400:] += 5
    >>> segment_features(noise, cost="gaussian").end.values
    array([400, 600])
    """
    array = _time_first(features, dim)
    segmenter, read = _prepare(array, options)
    batches = list(segmenter.segments(read, len(array)))
    rows = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    found = labelled(COLUMNS, rows, {})
    for name, each in array.coords.items():
        if each.dims == array.dims[:1] and name not in {*found.variables, *found.dims}:
            found.coords[name] = "segment", each.values[found["start"].values], each.attrs
        elif array.ndim == 2 and each.dims == array.dims[1:] and name not in found.variables:
            found.coords[name] = "feature", each.values, each.attrs
    return found


def _time_first(features: xr.DataArray | ArrayLike, dim: str | None) -> xr.DataArray:
    array = real_array(features, "features")
    if array.ndim == 0 or array.size == 0:
        raise InputError(f"features must be rows of real numbers, not of shape {array.shape}")
    along = dim or next((name for name in TIME_DIMS if name in array.dims), array.dims[0])
    return with_dim(array, along, "features").transpose(along, ...)


def _prepare(array: xr.DataArray, options: dict[str, Any]) -> tuple[Segmenter, Reader]:
    settings = SegmenterSettings.checked(options)
    size = array.size // len(array)
    values = np.asarray(array, float).reshape(len(array), size)
    if (abs(values) > LARGEST).any():
        raise InputError(f"features must be within ±{LARGEST:g}, or NaN where they are missing")
    present = ~np.isnan(values).any(axis=1)
    cost = Cost(settings.cost, size, settings.spread, values[present])
    segmenter = Segmenter(cost, settings)
    if min(segmenter.block, len(array)) * cost.columns > MOST_SUMS:
        raise InputError(
            f"{size:,} features are too many for the cost {settings.cost} with a window of "
            f"{segmenter.window:,} rows. Does time run along {array.dims[0]!r}?"
        )
    return segmenter, lambda a, b: cost.sums(values[a:b], present[a:b])
