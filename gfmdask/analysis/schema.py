"""Descriptions of results, which label them, lay out the store and document both."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

if TYPE_CHECKING:  # It takes a second to import, and most callers need only the descriptions.
    import xarray as xr

Axis = Literal["frame", "feature"]
"""The frames of the spectrogram and the GFM, or those of everything else, every 10 ms."""


@dataclass(frozen=True)
class Variable:
    name: str
    dims: tuple[str, ...]
    dtype: str
    """The NumPy type in the store; "T" is text."""
    units: str
    description: str
    bits: int | None = None
    """Bits of mantissa that the store keeps of a float32; None keeps them all."""

    @property
    def attrs(self) -> dict[str, str]:
        return {"units": self.units, "description": self.description}

    @property
    def missing(self) -> Any:
        """What stands where nothing was written."""
        return {"f": np.nan, "i": -1, "b": False, "T": ""}[np.dtype(self.dtype).kind]

    def label(self, values: Any) -> "xr.Variable":
        import xarray as xr

        return xr.Variable(self.dims, values, self.attrs, fastpath=type(values) is np.ndarray)


SPAN_COLUMNS = (
    Variable("start", ("segment",), "float64", "s", "Start, from the start of the recording"),
    Variable("end", ("segment",), "float64", "s", "End; the same as start for a point"),
    Variable("label", ("segment",), "T", "1", "What the span or point is; it may be empty"),
)
"""What every tier has."""
BOUNDARY_TIME = Variable(
    "time", ("boundary",), "float64", "s", "Time, from the start of the recording"
)


@dataclass(frozen=True)
class Frames:
    """Variables whose first dim is `frame`. Stages may share a group."""

    group: str
    variables: tuple[Variable, ...]
    sizes: dict[str, int] = field(default_factory=dict)
    """The size of each other dim."""
    axis: Axis = "feature"
    parts: int = 1
    """The parts of a stored block that can be read alone, which suits wide frames."""


@dataclass(frozen=True)
class Tier:
    """A table of labelled spans or points, which may overlap or leave gaps."""

    columns: tuple[Variable, ...] = ()
    """Its own, besides SPAN_COLUMNS. Their first dim is `segment`."""
    sizes: dict[str, int] = field(default_factory=dict)
    """The size of each other dim."""
    boundaries: tuple[Variable, ...] = ()
    """Only for a tier that tiles each recording: columns that describe each span's start."""
    labelled: bool = True
    """False if every label is empty, which spares readers the text."""
    points: bool = False
    pause: str | None = None
    """The label of spans in which nothing happens, which lists of utterances leave out."""

    @property
    def flat_columns(self) -> list[str]:
        """The names of the columns that hold one value in a row."""
        return [each.name for each in (*SPAN_COLUMNS, *self.columns) if len(each.dims) == 1]

    def including(self, other: "Tier") -> "Tier":
        """With the columns of another version of the tier too."""
        names = {each.name for each in self.columns}
        columns = (*self.columns, *(each for each in other.columns if each.name not in names))
        labelled = self.labelled or other.labelled
        return replace(self, columns=columns, sizes=other.sizes | self.sizes, labelled=labelled)


@dataclass(frozen=True)
class Schema:
    """What a store holds of one stage. The store keeps this, so reading needs no stage's code."""

    key: str
    """The stage's name as it stands in paths and in the names of columns."""
    version: int
    origin: Literal["built-in", "user", "import"]
    reads: tuple[str, ...] = ()
    frames: Frames | None = None
    tier: Tier | None = None
    measures: tuple[Variable, ...] = ()
    """Columns of `recordings`."""


def labelled(
    variables: Iterable[Variable], values: Mapping[str, Any], coords: Mapping[str, Any]
) -> "xr.Dataset":
    import xarray as xr

    data = {each.name: each.label(values[each.name]) for each in variables}
    # With nothing to align, the constructor's merge would only add a third to a short clip's time.
    return xr.Dataset(data, coords) if coords else xr.Dataset._construct_direct(data, set())
