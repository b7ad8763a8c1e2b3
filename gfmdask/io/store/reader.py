"""Read a store's arrays and index, with no xarray, pandas or kernels to load."""

import functools
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import zarr

from gfmdask.errors import InputError, StoreError
from gfmdask.io.store.blocks import BlockCache, Window, read_rows
from gfmdask.io.store.format import check_format
from gfmdask.io.store.objects import PROGRESS, Objects
from gfmdask.settings.model import TIERS, Settings

if TYPE_CHECKING:
    import pandas as pd

    from gfmdask.analysis.features.stream import Features


class StoreReader:
    def __init__(self, url: str | os.PathLike[str]) -> None:
        self.objects = Objects(url)
        self.url = self.objects.url
        self._metadata = self.objects.read("zarr.json")
        try:
            self.root = zarr.open_group(self.objects.zarr(), mode="r", zarr_format=3)
            attrs = cast(dict[str, Any], self.root.attrs.asdict())
            self.format_version: int = attrs["format_version"]
        except (FileNotFoundError, NotADirectoryError, KeyError, ValueError):
            raise StoreError(f"there is no gfmdask store at {self.url}") from None
        check_format(self.format_version, self.url)
        self.settings = Settings.checked(attrs["settings"])
        self.stages: list[str] = attrs["stages"]
        self.tiers: list[str] = [tier for tier in TIERS if tier in self.stages]
        self._caches: dict[str, BlockCache] = {}
        self._columns: dict[str, np.ndarray] = {}

    def array(self, path: str) -> zarr.Array:
        return cast(zarr.Array, self.root[path])

    @functools.cached_property
    def columns(self) -> list[str]:
        """The variables of `recordings`."""
        leading = ["recording", "status", "message", "duration", "path", "rate", "channels"]
        names = cast(zarr.Group, self.root["recordings"]).array_keys()
        return list(dict.fromkeys([*leading, *sorted(names)]))

    def column(self, name: str) -> np.ndarray:
        """A variable of `recordings`, read once. Text comes as objects."""
        if name not in self._columns:
            values = read_rows(self.array(f"recordings/{name}"), 0, None)
            self._columns[name] = values.astype(object) if values.dtype.kind == "T" else values
        return self._columns[name]

    @functools.cached_property
    def recordings(self) -> "pd.DataFrame":
        """A row for each recording, indexed by id."""
        import pandas as pd

        columns = {name: self.column(name) for name in self.columns}
        text = {name: "str" for name, values in columns.items() if values.dtype == object}
        return pd.DataFrame(columns).astype(text).set_index("recording")

    @functools.cached_property
    def places(self) -> dict[str, int]:
        """Each id's row in `recordings`."""
        return {name: place for place, name in enumerate(self.column("recording"))}

    def place(self, recording: str) -> int:
        """The row number of a recording that has results."""
        place = self.places.get(recording)
        if place is None:
            raise InputError(f"{self.url} has no recording {recording!r}{self._hint(recording)}")
        if (status := self.column("status")[place]) != "ok":
            failed = status == "failed"
            reason = self.column("message")[place] if failed else "its run has not finished"
            raise InputError(f"{recording!r} has no results ({status}): {reason}")
        return place

    def recording(self, recording: str) -> "Row":
        """The row of a recording that has results."""
        return Row(self, self.place(recording))

    def check_stage(self, stage: str) -> None:
        if stage not in self.stages:
            raise InputError(f"{self.url} has no {stage}; add it with `gfmdask run --{stage}`")

    def check_tier(self, tier: str) -> None:
        if tier not in self.tiers:
            held = ", ".join(self.tiers) or "none"
            raise InputError(f"{self.url} has no tier {tier!r}; it has: {held}")

    def segments(self, recording: str, tier: str, columns: Iterable[str]) -> dict[str, np.ndarray]:
        """Columns of one recording's rows in `segments/<tier>`."""
        self.check_tier(tier)
        row = self.recording(recording)
        start, count = row[f"{tier}_segment_start"], row[f"{tier}_segment_count"]
        return {name: self.rows(f"segments/{tier}/{name}", start, count)[:] for name in columns}

    def features(self, recording: str) -> "Features":
        from gfmdask.analysis.features.stream import FEATURES, Features

        row = self.recording(recording)
        start, count = row["feature_start"], row["feature_count"]
        arrays = {each.name: self.rows(f"features/{each.name}", start, count) for each in FEATURES}
        return Features(arrays, row["duration"], row["rate"])

    def rows(self, path: str, start: int, count: int) -> Window:
        """Rows of an array, read as they are sliced."""
        return Window(self.cache(path), int(start), int(count))

    def cache(self, path: str) -> BlockCache:
        """An array whose latest blocks stay in memory."""
        if path not in self._caches:
            self._caches[path] = BlockCache(self.array(path))
        return self._caches[path]

    def analysed(self) -> int:
        """How many pending recordings wait only for their run to join its tables."""
        return json.loads(self.objects.read(PROGRESS) or b"0")

    def is_stale(self) -> bool:
        """Whether a run has changed the store's layout or settings since it was opened."""
        return self.objects.read("zarr.json") != self._metadata

    def check_current(self) -> None:
        """After reading: a run moves rows, so what was read with an older index may be wrong."""
        if self.is_stale():
            raise StoreError(f"a run changed {self.url} while it was being read; try again")

    def _hint(self, recording: str) -> str:
        ids = self.column("recording")
        stem = os.path.splitext(str(recording))[0]
        alike = (each for each in ids if each.endswith(stem) or stem.endswith(each))
        return f"; its ids are like {next(alike, ids[0])!r}" if len(ids) else ""


@dataclass(frozen=True)
class Row:
    """A row of `recordings`. Only the columns that are asked for are read."""

    reader: StoreReader
    place: int

    def __getitem__(self, name: str) -> Any:
        return self.reader.column(name).item(self.place)
