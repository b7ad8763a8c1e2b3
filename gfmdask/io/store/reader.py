"""Read a store's arrays and index, with no xarray and no kernels to load."""

import functools
import json
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
import zarr

from gfmdask.errors import InputError, StoreError
from gfmdask.io.store.blocks import BlockCache, Window
from gfmdask.io.store.format import check_format
from gfmdask.io.store.objects import PROGRESS, Objects
from gfmdask.settings.model import TIERS, Settings

if TYPE_CHECKING:
    from gfmdask.analysis.features import Features


class StoreReader:
    def __init__(self, url: str | os.PathLike[str]) -> None:
        self.objects = Objects(url)
        self.url = self.objects.url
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

    def has(self, group: str) -> bool:
        return group in self.root

    def array(self, path: str) -> zarr.Array:
        return cast(zarr.Array, self.root[path])

    @functools.cached_property
    def recordings(self) -> pd.DataFrame:
        """A row for each recording, indexed by id."""
        arrays = dict(cast(zarr.Group, self.root["recordings"]).arrays())
        leading = ["recording", "status", "message", "duration", "path", "rate", "channels"]
        names = dict.fromkeys([*leading, *sorted(arrays)])
        columns = {name: _for_pandas(np.asarray(arrays[name][:])) for name in names}
        return pd.DataFrame(columns).set_index("recording")

    def recording(self, recording: str) -> pd.Series:
        """The row of a recording that has results."""
        if recording not in self.recordings.index:
            raise InputError(f"{self.url} has no recording {recording!r}")
        row = cast(pd.Series, self.recordings.loc[recording])
        if row["status"] != "ok":
            reason = row["message"] if row["status"] == "failed" else "its run has not finished"
            raise InputError(f"{recording!r} has no results ({row['status']}): {reason}")
        return row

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
        from gfmdask.analysis.features import FEATURES, GRID, Features

        row = self.recording(recording)
        start, count = row["feature_start"], row["feature_count"]
        arrays = {each.name: self.rows(f"features/{each.name}", start, count) for each in FEATURES}
        return Features(arrays, row["duration"], min(row["rate"], GRID.rate) / 2)

    def rows(self, path: str, start: int, count: int) -> Window:
        """Rows of an array, read as they are sliced. Its latest blocks stay in memory."""
        if path not in self._caches:
            self._caches[path] = BlockCache(self.array(path))
        return Window(self._caches[path], int(start), int(count))

    def analysed(self) -> int:
        """How many pending recordings wait only for their run to join its tables."""
        return json.loads(self.objects.read(PROGRESS) or b"0")


def _for_pandas(values: np.ndarray) -> Any:
    return pd.array(values.astype(object), dtype="str") if values.dtype.kind == "T" else values
