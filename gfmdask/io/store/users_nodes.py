"""The arrays, groups and attributes that a user has put in a store, which every run keeps."""

import contextlib
import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import zarr
from zarr.storage import MemoryStore

from gfmdask.io.store.arrays import open_array
from gfmdask.io.store.blocks import read_rows
from gfmdask.io.store.chunks import chunk_store
from gfmdask.io.store.format import LEDGER
from gfmdask.io.store.objects import Objects

SHIFTED = f"{LEDGER}/shifted"
"""The user's columns of `recordings` as they are to be, while rows are being dropped."""

Node = dict[str, Any]
"""What a zarr.json holds."""


def parents(path: str) -> Iterator[str]:
    """
    >>> list(parents("segments/phones/start"))
    ['segments/phones', 'segments']
    """
    while path := path.rpartition("/")[0]:
        yield path


class UsersNodes:
    def __init__(self, objects: Objects, ours: Collection[str]) -> None:
        """`ours` are the paths of the arrays that gfmdask made."""
        self._objects = objects
        self.arrays: dict[str, Node] = {}
        self.attributes: dict[str, dict[str, Any]] = {}
        """Those of every group, by path."""
        self._find("", set(ours))
        shared = {"", *(group for path in ours for group in parents(path))}
        self.groups = [path for path in self.attributes if path not in shared]
        self._on_our_arrays = dict(_array_attributes(objects, ours))

    @property
    def columns(self) -> list[str]:
        """The paths of the user's arrays that have a row for each recording."""
        return [
            path
            for path, node in self.arrays.items()
            if path.startswith("recordings/") and _first_dim(node) == "recording"
        ]

    def annotated(self, path: str, node: Node) -> Node:
        """One of gfmdask's arrays, with any attributes that the user has added to it."""
        ours, held = node["attributes"], self._on_our_arrays.get(path, {})
        return node | {"attributes": ours | {k: each for k, each in held.items() if k not in ours}}

    def resized(self, lengths: Mapping[tuple[str, str], int]) -> dict[str, Node]:
        """The arrays, as long as gfmdask's in the same group and dim, which xarray insists on."""
        for path, node in self.arrays.items():
            above = (lengths.get((group, _first_dim(node))) for group in parents(path))
            length = next((each for each in above if each is not None), None)
            if length is not None and length != node["shape"][0]:
                self.arrays[path] = node | {"shape": [length, *node["shape"][1:]]}
                if path in self.columns and length > node["shape"][0]:
                    array = open_array(self._chunks(), path, self.arrays[path])
                    array[node["shape"][0] :] = _unknown(array)
        return self.arrays

    def set_aside(self, old_rows: np.ndarray) -> None:
        """Save the columns with these of their rows, or blanks for -1, for `put_back`."""
        self._objects.remove(SHIFTED)
        for path in self.columns:
            node = self.arrays[path]
            array = open_array(self._chunks(), path, node)
            blank = np.full((1, *array.shape[1:]), _unknown(array), array.dtype)
            values = np.concatenate([read_rows(array, 0, None), blank])
            values = values[np.minimum(old_rows, len(values) - 1)]
            written: dict[str, Any] = {}
            node = node | {"shape": list(values.shape)}
            open_array(MemoryStore(written), path, node)[:] = values
            for key, content in written.items():
                self._objects.write(f"{SHIFTED}/{key}", content.to_bytes())
            self._objects.write(f"{SHIFTED}/{path}/zarr.json", json.dumps(node).encode())

    def put_back(self) -> None:
        objects = self._objects
        keys = [key.removeprefix(f"{SHIFTED}/") for key in objects.keys(SHIFTED)]
        for path in self.columns:
            if content := objects.read(f"{SHIFTED}/{path}/zarr.json"):
                self.arrays[path] = json.loads(content)
                objects.remove(f"{path}/c")
        for key in keys:
            objects.write(key, objects.read(f"{SHIFTED}/{key}") or b"")

    def _chunks(self) -> Any:
        return chunk_store(self._objects, may_lack=lambda key: True)

    def _find(self, path: str, ours: set[str]) -> None:
        try:
            node = json.loads(self._objects.read(f"{path}/zarr.json".lstrip("/")) or b"")
            kind = node["node_type"]
        except (ValueError, KeyError, TypeError):  # If it is gfmdask's, it is written again.
            is_ours = any(each.startswith(f"{path}/".lstrip("/")) for each in ours)
            node, kind = {}, "group" if is_ours else None
        if kind == "array":
            self.arrays[path] = node
        elif kind == "group":
            self.attributes[path] = node.get("attributes", {})
            for name in sorted(set(self._objects.names(path)) - {"zarr.json"}):
                if (child := f"{path}/{name}".lstrip("/")) not in ours:
                    self._find(child, ours)


def _array_attributes(objects: Objects, paths: Collection[str]) -> Iterator[tuple[str, Node]]:
    for key, content in objects.read_all([f"{path}/zarr.json" for path in paths]).items():
        with contextlib.suppress(ValueError, KeyError, TypeError):  # It is spoiled.
            attributes = dict(json.loads(content)["attributes"])
            attributes.pop("_FillValue", None)  # xarray adds this, and it suits only one type.
            yield key.removesuffix("/zarr.json"), attributes


def _first_dim(node: Node) -> Any:
    return next(iter(node.get("dimension_names") or ()), None)


def _unknown(array: zarr.Array) -> Any:
    """A new recording's value. xarray's own fill for integers, 0, would pass for a true one.

    It keeps dates as integers too, and reads the lowest integer as no date.
    """
    if array.dtype.kind == "i":
        is_time = "calendar" in array.attrs or "timedelta" in str(array.attrs.get("dtype"))
        return array.attrs.get("_FillValue", np.iinfo(array.dtype).min if is_time else -1)
    return np.nan if array.dtype.kind == "f" else array.fill_value
