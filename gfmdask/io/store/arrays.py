"""How a variable becomes a Zarr array."""

import functools
from dataclasses import dataclass

import numpy as np
import zarr
from zarr.abc.store import Store
from zarr.codecs import BloscCodec, Crc32cCodec, ZstdCodec
from zarr.storage import MemoryStore, StorePath

from gfmdask.analysis.schema import Variable
from gfmdask.kernels.rounding import keep_bits


@dataclass(frozen=True)
class ArraySpec:
    group: str
    variable: Variable
    row_shape: tuple[int, ...]
    block: int
    """Rows in one stored object, which only one task ever writes."""
    parts: int = 1
    """Parts of an object that can be read alone. With more than one, it is a shard."""

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def path(self) -> str:
        return f"{self.group}/{self.name}"

    def create(self, store: Store, length: int, **attrs: float) -> zarr.Array:
        variable = self.variable
        text = variable.dtype == "T"
        shuffled = BloscCodec(cname="lz4", clevel=5, shuffle="bitshuffle")  # As small as zstd.
        return zarr.create_array(
            store,
            name=self.path,
            shape=(length, *self.row_shape),
            dtype=np.dtype(variable.dtype),
            chunks=(self.block // self.parts, *self.row_shape),
            shards=(self.block, *self.row_shape) if self.parts > 1 else None,
            compressors=ZstdCodec(level=1, checksum=True) if text else (shuffled, Crc32cCodec()),
            fill_value=variable.missing,
            dimension_names=variable.dims,
            attributes={**variable.attrs, **attrs},
            config={"write_empty_chunks": True},
        )

    def open(self, store: Store) -> zarr.Array:
        """The array with no end, so that a task need not wait for the metadata, or read it."""
        template = _endless(self)
        return zarr.Array(
            zarr.AsyncArray(template.metadata, StorePath(store, self.path), template.config)
        )

    def blank(self, length: int) -> np.ndarray:
        return np.full((length, *self.row_shape), self.variable.missing, self.variable.dtype)

    def rounded(self, values: np.ndarray) -> np.ndarray:
        return values if self.variable.bits is None else keep_bits(values, self.variable.bits)


@functools.cache
def _endless(spec: ArraySpec) -> zarr.Array:
    return spec.create(MemoryStore(), spec.block * 2**30)
