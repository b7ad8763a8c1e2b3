"""How a variable becomes a Zarr array."""

import functools
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import zarr
from zarr.abc.store import Store
from zarr.codecs import BloscCodec, Crc32cCodec, ZstdCodec
from zarr.core.buffer import default_buffer_prototype
from zarr.storage import MemoryStore, StorePath

from gfmdask.analysis.schema import Variable
from gfmdask.kernels.rounding import keep_bits

_WRITE_BLANKS: Any = {"write_empty_chunks": True}  # So that an absent chunk always means damage.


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

    def chunk_key(self, number: int) -> str:
        return f"{self.path}/c/{number}" + "/0" * len(self.row_shape)

    def metadata(self, length: int, **attrs: float) -> dict[str, Any]:
        """What the array's zarr.json holds."""
        document = _metadata(self)
        shape, attributes = [length, *self.row_shape], document["attributes"] | attrs
        return document | {"shape": shape, "attributes": attributes}

    def encode(self, values: np.ndarray) -> bytes:
        """The stored object of a block that starts with these rows."""
        written: dict[str, Any] = {}
        self.open(MemoryStore(written))[: len(values)] = values
        return written[self.chunk_key(0)].to_bytes()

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


def open_array(store: Store, path: str, metadata: dict[str, Any]) -> zarr.Array:
    """An array whose metadata is at hand, so that Zarr need not read it."""
    return zarr.Array(zarr.AsyncArray(metadata, StorePath(store, path), _WRITE_BLANKS))  # type: ignore[call-overload]


@functools.cache
def _endless(spec: ArraySpec) -> zarr.Array:
    variable = spec.variable
    text = variable.dtype == "T"
    # On our data, this is as small as zstd and four times as fast.
    shuffled = BloscCodec(cname="lz4", clevel=5, shuffle="bitshuffle")
    return zarr.create_array(
        MemoryStore(),
        shape=(spec.block * 2**30, *spec.row_shape),
        dtype=np.dtype(variable.dtype),
        chunks=(spec.block // spec.parts, *spec.row_shape),
        shards=(spec.block, *spec.row_shape) if spec.parts > 1 else None,
        compressors=ZstdCodec(level=1, checksum=True) if text else (shuffled, Crc32cCodec()),
        fill_value=variable.missing,
        dimension_names=variable.dims,
        attributes=dict(variable.attrs),
        config=_WRITE_BLANKS,
    )


@functools.cache
def _metadata(spec: ArraySpec) -> dict[str, Any]:
    (document,) = _endless(spec).metadata.to_buffer_dict(default_buffer_prototype()).values()
    return json.loads(document.to_bytes())
