"""Several stores, such as the shards of one corpus, read as one."""

import glob
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gfmdask.analysis.schema import Schema
from gfmdask.errors import StoreError
from gfmdask.io.store.blocks import BlockCache, RowSource
from gfmdask.io.store.format import PLAN, ROOT
from gfmdask.io.store.snapshot import Snapshot
from gfmdask.io.urls import is_url, locate, remote_errors

ROWS_A_STORE = 1 << 44
"""The rows of the nth store are numbered from n times this, which no store comes near."""


@remote_errors()
def matching(pattern: str) -> list[str]:
    """The stores that a pattern names. A store whose own name looks like a pattern is just that."""
    if not glob.has_magic(pattern):
        return [pattern]
    filesystem, path = locate(pattern)
    filesystem.invalidate_cache()
    if not is_url(pattern) and filesystem.exists(path):
        return [pattern]
    # A shard whose run has only just taken its lock has neither.
    found = [
        each
        for each in filesystem.glob(path)
        if any(filesystem.exists(f"{each}/{key}") for key in (ROOT, PLAN))
    ]
    if not found:
        raise StoreError(f"there is no gfmdask store like {pattern}")
    return sorted(map(filesystem.unstrip_protocol, found) if is_url(pattern) else found)


def check_distinct(stores: Sequence[Snapshot]) -> None:
    """Refuse stores whose recordings cannot be told apart by id."""
    holders: dict[str, Snapshot] = {}
    for store in stores if len(stores) > 1 else ():
        if shared := holders.keys() & set(store.ids):
            raise StoreError(
                f"these stores cannot be read as one: {holders[min(shared)].url} and {store.url} "
                f"both hold the id {min(shared)!r}"
            )
        holders |= dict.fromkeys(store.ids, store)


def joined_settings(stores: Sequence[Snapshot]) -> dict[str, dict[str, Any]]:
    """Each stage's settings, from the stores that hold the stage. Those must all agree."""
    holders: dict[str, Snapshot] = {}
    for store in stores:
        for table in sorted({"audio", *store.schemas} & store.settings.keys()):
            first = holders.setdefault(table, store)
            for key, value in first.settings[table].items():
                if (theirs := store.settings[table].get(key, value)) != value:
                    raise StoreError(
                        f"these stores cannot be read as one: {table}.{key} is {value!r} in "
                        f"{first.url} and {theirs!r} in {store.url}"
                    )
    unused = {table: each for store in stores for table, each in store.settings.items()}
    return unused | {table: store.settings[table] for table, store in holders.items()}


def joined_schemas(stores: Sequence[Snapshot]) -> dict[str, Schema]:
    """Each stage that any store holds. A tier has every column that it has anywhere."""
    schemas: dict[str, Schema] = {}
    for store in stores:
        for name, schema in store.schemas.items():
            known = schemas.setdefault(name, schema)
            if known.tier and schema.tier and known.tier != schema.tier:
                schemas[name] = replace(known, tier=known.tier.including(schema.tier))
    return schemas


def array_path(schema: Schema, variable: str, table: str) -> str:
    group = schema.frames.group if schema.frames else f"{table}/{schema.key}"
    return f"{group}/{variable}"


def column_type(stores: Sequence[Snapshot], name: str) -> np.dtype:
    """Text if it is text anywhere, and floats if a store lacks the numbers."""
    path = f"recordings/{name}"
    by_type = {str(each.nodes[path]["data_type"]): each for each in stores if path in each.nodes}
    types = [each.array(path).dtype for each in by_type.values()]
    if any(each.kind in "TU" for each in types):
        return np.dtype(object)
    lacking = any(path not in each.nodes for each in stores)
    return np.result_type(*types, *[np.dtype(float)] * lacking)


def joined_column(stores: Sequence[Snapshot], name: str) -> np.ndarray:
    if len(stores) == 1:
        return stores[0].column(name)
    dtype = column_type(stores, name)

    def part(store: Snapshot) -> np.ndarray:
        has_it = f"recordings/{name}" in store.nodes
        values = store.column(name) if has_it else np.full(len(store.ids), np.nan)
        if dtype.kind == "O" and values.dtype.kind != "O":
            return np.where(np.isnan(values), "", values.astype(str))
        return values

    return np.concatenate(list(map(part, stores)), dtype=dtype)


def joined_array(stores: Sequence[Snapshot], stage: str, variable: str, table: str) -> RowSource:
    paths = {
        number: path
        for number, store in enumerate(stores)
        if stage in store.schemas
        and (path := array_path(store.schemas[stage], variable, table)) in store.nodes
    }
    return stores[0].cache(paths[0]) if len(stores) == 1 else _Joined(stores, paths)


class _Joined:
    def __init__(self, stores: Sequence[Snapshot], paths: dict[int, str]) -> None:
        self._stores, self._paths = stores, paths
        self._latest: tuple[int, RowSource] | None = None
        self._blank = (array := stores[min(paths)].array(paths[min(paths)])).fill_value
        self.dtype, self._row_shape = array.dtype, array.shape[1:]

    def read(self, start: int, stop: int) -> np.ndarray:
        number, first = divmod(start, ROWS_A_STORE)
        if number not in self._paths:
            return self.take(np.arange(start, stop))
        return self._cache(number).read(first, first + stop - start)

    def take(self, rows: np.ndarray) -> np.ndarray:
        numbers, within = np.divmod(rows, ROWS_A_STORE)
        taken = np.full((len(rows), *self._row_shape), self._blank, self.dtype)
        for number in self._paths.keys() & set(np.unique(numbers).tolist()):
            taken[numbers == number] = self._cache(number).take(within[numbers == number])
        return taken

    def _cache(self, number: int) -> RowSource:
        """Only the latest store keeps its blocks, or memory would grow with the stores."""
        if self._latest is None or self._latest[0] != number:
            self._latest = number, BlockCache(self._stores[number].array(self._paths[number]))
        return self._latest[1]
