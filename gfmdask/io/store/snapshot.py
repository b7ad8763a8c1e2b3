"""One store as it stood when it was opened, with no xarray, pandas or kernels to load."""

import functools
import json
from typing import Any

import numpy as np
import zarr
from pydantic import TypeAdapter

from gfmdask.analysis.schema import Schema
from gfmdask.errors import ChangedError, DamageError, StoreError
from gfmdask.io.store import format1
from gfmdask.io.store.arrays import open_array
from gfmdask.io.store.blocks import BlockCache, read_rows
from gfmdask.io.store.chunks import chunk_store
from gfmdask.io.store.format import LEDGER, ROOT, check_format
from gfmdask.io.store.objects import Objects

_SCHEMAS = TypeAdapter(dict[str, Schema])


class Snapshot:
    """A run may add results at any time. They are not seen, and do not disturb what is read."""

    def __init__(self, objects: Objects) -> None:
        self.objects, self.url = objects, objects.url
        self._store = chunk_store(objects, self._may_lack)
        self._stamp = objects.stamp(ROOT)
        while True:  # Open it again if a run changed the root meanwhile.
            self._open()
            if (stamp := objects.stamp(ROOT)) == self._stamp:
                break
            self._stamp = stamp
        self._agreed_stamp = self._stamp

    def __getstate__(self) -> dict[str, Any]:
        """A lazy dataset takes its snapshot along to Dask's workers."""
        return vars(self) | {"_store": None, "_arrays": {}, "_caches": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._store = chunk_store(self.objects, self._may_lack)

    def _open(self) -> None:
        try:
            root = json.loads(self.objects.read(ROOT) or b"")
            attrs = root["attributes"]
            self.format_version: int = attrs["format_version"]
            check_format(self.format_version, self.url)
            self.nodes: dict[str, Any] = root["consolidated_metadata"]["metadata"]
        except (ValueError, KeyError, TypeError):
            if self._has_ledger:
                raise DamageError(self.url, ROOT, "cannot be read") from None
            raise StoreError(f"there is no gfmdask store at {self.url}") from None
        self.settings: dict[str, dict[str, Any]] = attrs["settings"]
        self._facts: dict[str, Any] = attrs.get("gfmdask", {})
        if self.format_version == 1:
            self.schemas = format1.schemas(root)
        else:
            self.schemas = _SCHEMAS.validate_python(self._facts["schemas"])
        self._arrays: dict[str, zarr.Array] = {}
        self._caches: dict[str, BlockCache] = {}
        self._columns: dict[str, np.ndarray] = {}
        self._versions: dict[str, np.ndarray] = {}
        self._extents: dict[tuple[str, str], tuple[np.ndarray, np.ndarray]] = {}
        self.ids = self.column("recording")
        self.ready: np.ndarray = self.column("status") == "ok"
        """Which recordings have results, of all stages or of some."""
        if self._facts.get("partly"):
            gates = (self.column(f"{each.key}_version") > 0 for each in self.schemas.values())
            self.ready = np.logical_or.reduce([self.ready, *gates])

    @property
    def blank_chunks(self) -> list[str]:
        """Those of `recordings` that hold no value. Format 1 does not list them."""
        return self._facts.get("blank", ["recordings/message/c/0"])

    def array(self, path: str) -> zarr.Array:
        if path not in self._arrays:
            self._arrays[path] = open_array(self._store, path, self.nodes[path])
        return self._arrays[path]

    def cache(self, path: str) -> BlockCache:
        if path not in self._caches:
            self._caches[path] = BlockCache(self.array(path))
        return self._caches[path]

    def column_names(self) -> list[str]:
        """The variables of `recordings` that have one value for each recording."""
        return [
            path.removeprefix("recordings/")
            for path, node in self.nodes.items()
            if path.rpartition("/")[0] == "recordings"
            and node.get("dimension_names") == ["recording"]
        ]

    def is_own_column(self, path: str) -> bool:
        """Whether gfmdask made this variable of `recordings`, and not the user."""
        if self.format_version == 1:
            return format1.is_column(path, self.nodes[path])
        return path.removeprefix("recordings/") in self._facts["columns"]

    def column(self, name: str) -> np.ndarray:
        """A variable of `recordings`, read once. Text comes as objects."""
        if name not in self._columns:
            values = read_rows(self.array(f"recordings/{name}"), 0, None)
            self._columns[name] = values.astype(object) if values.dtype.kind in "TU" else values
        return self._columns[name]

    def versions(self, stage: str) -> np.ndarray:
        """Which version of a stage made each recording's results: 0 for none, -1 if it failed."""
        if stage not in self._versions:
            self._versions[stage] = self._read_versions(stage)
        return self._versions[stage]

    def lacking(self, stage: str) -> int:
        held = stage in self.schemas
        return self._facts.get("lacking", {}).get(stage, 0) if held else int(self.ready.sum())

    def extent(self, stage: str, table: str = "segments") -> tuple[np.ndarray, np.ndarray]:
        """Each recording's first row in a stage's arrays, and how many it has there."""
        if (stage, table) not in self._extents:
            self._extents[stage, table] = self._read_extent(stage, table)
        return self._extents[stage, table]

    def _read_extent(self, stage: str, table: str) -> tuple[np.ndarray, np.ndarray]:
        held = self.versions(stage) > 0
        if not held.any() or not ((schema := self.schemas[stage]).frames or schema.tier):
            return np.zeros(len(held), int), np.zeros(len(held), int)
        if schema.frames:
            start, count = (
                self.column(f"{schema.frames.axis}_{end}") for end in ("start", "count")
            )
        else:
            kind = "segment" if table == "segments" else "boundary"
            start = self.column(f"{schema.key}_{kind}_start")
            count = np.maximum(self.column(f"{schema.key}_segment_count") - (kind == "boundary"), 0)
        if (start[held] < 0).any():
            raise self._changed()
        return np.where(held, start, 0), np.where(held, count, 0)

    def is_stale(self) -> bool:
        """Whether a run has changed anything since the store was opened."""
        return self._facts.get("state") == "" or self.objects.stamp(ROOT) != self._stamp

    def check_current(self) -> None:
        """After reading: a run may replace results, and then what was read may be wrong."""
        if self._facts.get("state") != "" and self.objects.stamp(ROOT) == self._agreed_stamp:
            return
        now = Snapshot(self.objects)
        if not self._is_part_of(now):
            raise self._changed()
        self._agreed_stamp = now._stamp if now._facts.get("state") != "" else self._stamp

    def _read_versions(self, stage: str) -> np.ndarray:
        if (schema := self.schemas.get(stage)) is None or self.format_version == 1:
            return self.ready * int(schema is not None)
        versions = np.where(self.ready, self.column(f"{schema.key}_version"), 0)
        lacking = np.count_nonzero(self.ready & (versions <= 0))
        if lacking > self.lacking(stage) and self.objects.stamp(ROOT) != self._stamp:
            raise self._changed()
        if schema.tier and self.lacking(stage):  # Leave out rows that were added since.
            stop = self.column(f"{schema.key}_segment_start") + self.column(
                f"{schema.key}_segment_count"
            )
            versions[stop > self.nodes[f"segments/{schema.key}/start"]["shape"][0]] = 0
        return versions

    def _is_part_of(self, now: "Snapshot") -> bool:
        """Whether all that could be read here is still there, in the same place."""
        count = len(self.ids)
        if not np.array_equal(now.ids[:count], self.ids) or (self.ready > now.ready[:count]).any():
            return False
        if any(now.settings.get(name) != table for name, table in self.settings.items()):
            return False
        if any(_data_type(now, path) != _data_type(self, path) for path in self._arrays):
            return False
        imports, imports_now = (each._facts.get("imports", {}) for each in (self, now))
        for stage, versions in self._versions.items():
            if imports.get(stage) != imports_now.get(stage):
                return False
            held = versions > 0
            mine = (versions, *self.extent(stage))
            theirs = (now.versions(stage), *now.extent(stage))
            if any((a[held] != b[:count][held]).any() for a, b in zip(mine, theirs, strict=True)):
                return False
        return True

    def _changed(self) -> ChangedError:
        return ChangedError(f"a run changed {self.url} while it was being read; try again")

    def _may_lack(self, key: str) -> bool:
        """xarray leaves out blank chunks when it saves columns, and when it copies a store."""
        path = key.partition("/c/")[0]
        is_users = path.startswith("recordings/") and not self.is_own_column(path)
        return is_users or key in self.blank_chunks or not self._has_ledger

    @functools.cached_property
    def _has_ledger(self) -> bool:
        return self.objects.exists(LEDGER)


def _data_type(store: Snapshot, path: str) -> Any:
    """A manifest's column may turn from integers to floats, whose bytes decode as either."""
    return store.nodes.get(path, {}).get("data_type")
