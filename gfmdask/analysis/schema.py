"""One description per variable, which labels results, lays out the store and documents both."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:  # It takes a second to import, and most callers need only the descriptions.
    import xarray as xr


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

        return xr.Variable(self.dims, values, self.attrs)


def labelled(
    variables: Iterable[Variable], values: Mapping[str, Any], coords: Mapping[str, Any]
) -> "xr.Dataset":
    import xarray as xr

    return xr.Dataset({each.name: each.label(values[each.name]) for each in variables}, coords)
