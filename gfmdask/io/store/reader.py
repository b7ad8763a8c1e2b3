"""Read one store, or several as one, with no xarray, pandas or kernels to load."""

import functools
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from gfmdask.analysis.schema import Schema, Tier
from gfmdask.errors import InputError
from gfmdask.io.names import Places
from gfmdask.io.store import shards
from gfmdask.io.store.blocks import RowSource
from gfmdask.io.store.format import FROM_MANIFEST, OLD_LABELS
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.snapshot import Snapshot
from gfmdask.io.store.stored_recording import StoredRecording
from gfmdask.io.urls import Location, absolute
from gfmdask.settings.spectrogram import SpectrogramSettings

if TYPE_CHECKING:
    import pandas as pd

    from gfmdask.stages.settings import Settings

FEATURE_STEP = (160, 16_000)
"""The hop and the rate of the features' GRID, whose own module would load the kernels."""
_INNER = ("features", "quality")  # Groups of frames that other results are made from.
_LEADING = ("recording", "status", "message", "duration", "path", "rate", "channels")


class StoreReader:
    """A recording's `place` is its row in `recordings`, and `extent` gives its rows elsewhere.

    Those numbers also say which of the stores holds the rows, so read them through `cache`.
    """

    def __init__(self, url: Location) -> None:
        self.url = absolute(url)
        self.stores = [Snapshot(Objects(each)) for each in shards.matching(self.url)]
        self._firsts = np.cumsum([0, *(len(each.ids) for each in self.stores)])
        self.format_version = min(each.format_version for each in self.stores)
        self.schemas: dict[str, Schema] = shards.joined_schemas(self.stores)
        self.all_settings = shards.joined_settings(self.stores)
        """As plain tables, with those of the user's own stages."""
        shards.check_distinct(self.stores)
        self.tiers = [name for name, schema in self.schemas.items() if schema.tier]
        groups = (each.frames.group if each.frames else name for name, each in self.schemas.items())
        self.stages = list(dict.fromkeys(groups))
        """As users know them: the features count as one."""
        self.track_stages = [
            name
            for name, each in self.schemas.items()
            if each.frames and each.frames.axis == "feature" and each.frames.group not in _INNER
        ]
        """The stages that give tracks: variables every 10 ms that are meant for people."""
        self.ready = np.concatenate([each.ready for each in self.stores])
        """For each recording, whether it has results."""
        self._columns: dict[str, np.ndarray] = {}
        self._located: set[str] = set()
        self._caches: dict[str, RowSource] = {}

    @functools.cached_property
    def settings(self) -> "Settings":
        """Those of the built-in stages. This loads their code."""
        from gfmdask.stages.settings import Settings

        known = Settings.model_fields
        return Settings.checked(
            {key: each for key, each in self.all_settings.items() if key in known}
        )

    @functools.cached_property
    def spectrogram(self) -> SpectrogramSettings:
        return SpectrogramSettings.checked(self.all_settings["spectrogram"])

    def step(self, stage: str) -> tuple[int, int]:
        """The samples between two of a stage's frames, and their rate."""
        if (frames := self.schemas[stage].frames) and frames.axis == "feature":
            return FEATURE_STEP
        return self.spectrogram.hop_samples, self.spectrogram.rate

    @functools.cached_property
    def columns(self) -> list[str]:
        """The variables of `recordings`."""
        names = {name for store in self.stores for name in store.column_names()}
        return list(dict.fromkeys([*_LEADING, *sorted(names)]))

    @functools.cached_property
    def manifest_columns(self) -> list[str]:
        """Those of `columns` that came from a manifest."""
        described = (
            (name, store.nodes[f"recordings/{name}"].get("attributes", {}).get("description"))
            for store in self.stores
            for name in store.column_names()
        )
        return sorted({name for name, text in described if str(text).startswith(FROM_MANIFEST)})

    @functools.cached_property
    def has_old_labels(self) -> np.ndarray:
        """For each recording, whether its audio has changed since labels were imported."""
        kinds = self.column("caveats") if "caveats" in self.columns else [""] * len(self.ready)
        return np.array([OLD_LABELS in each for each in kinds], bool)

    def column(self, name: str) -> np.ndarray:
        """A variable of `recordings`, read once. Text comes as objects."""
        if name not in self._columns:
            self._columns[name] = shards.joined_column(self.stores, name)
        return self._columns[name]

    def column_type(self, name: str) -> np.dtype:
        return shards.column_type(self.stores, name)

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
        return Places((name, place) for place, name in enumerate(self.column("recording")))

    def place(self, recording: str) -> int:
        """The row number of a recording that has results."""
        place = self.places.get(recording)
        if place is None:
            raise InputError(f"{self.url} has no recording {recording!r}{self._hint(recording)}")
        if not self.ready[place]:
            status = self.column("status")[place]
            failed = status == "failed"
            reason = self.column("message")[place] if failed else "its run has not finished"
            raise InputError(f"{recording!r} has no results ({status}): {reason}")
        return place

    def recording(self, recording: str) -> StoredRecording:
        """A recording that has results."""
        return StoredRecording(self, self.place(recording))

    def locate(self, place: int) -> tuple[Snapshot, int]:
        """The store that holds a recording, and its row there."""
        number = int(self._firsts.searchsorted(place, "right")) - 1
        return self.stores[number], place - int(self._firsts[number])

    def tier(self, name: str) -> Tier:
        self.check_tier(name)
        tier = self.schemas[name].tier
        assert tier is not None
        return tier

    def has_built_in(self, stage: str) -> bool:
        """Whether the store has gfmdask's stage of this name, and not only a user's tier."""
        return stage in self.schemas and self.schemas[stage].origin == "built-in"

    def check_stage(self, stage: str) -> None:
        if stage not in self.stages:
            raise InputError(f"{self.url} has no {stage}; add it with `gfmdask run --{stage}`")

    def check_tier(self, tier: str) -> None:
        if tier not in self.tiers:
            held = ", ".join(self.tiers) or "none"
            raise InputError(f"{self.url} has no tier {tier!r}; it has: {held}")

    def versions(self, stage: str) -> np.ndarray:
        """Which version of a stage made each recording's results: 0 for none, -1 if it failed."""
        return np.concatenate([each.versions(stage) for each in self.stores])

    def has(self, stage: str) -> np.ndarray:
        """For each recording, whether it has the results of a stage."""
        return self.versions(stage) > 0

    def stages_read(self) -> list[str]:
        """Those whose results have been looked for so far."""
        return [name for name in self.schemas if name in self._located]

    def lacking(self, stage: str) -> int:
        """How many recordings have results, but not those of this stage."""
        return sum(each.lacking(stage) for each in self.stores)

    def extent(self, stage: str, places: np.ndarray, table: str = "segments") -> np.ndarray:
        """The first row of each of these recordings in a stage's arrays, and how many it has."""
        self._located.add(stage)
        extents = np.zeros((2, len(places)), int)
        numbers = self._firsts.searchsorted(places, "right") - 1
        for number in np.unique(numbers).tolist():
            within = numbers == number
            rows = places[within] - self._firsts[number]
            start, count = self.stores[number].extent(stage, table)
            extents[:, within] = start[rows] + shards.ROWS_A_STORE * number, count[rows]
        return extents

    def path(self, stage: str, variable: str, table: str = "segments") -> str:
        return shards.array_path(self.schemas[stage], variable, table)

    def cache(self, stage: str, variable: str, table: str = "segments") -> RowSource:
        """An array whose latest blocks stay in memory."""
        if (path := self.path(stage, variable, table)) not in self._caches:
            self._caches[path] = shards.joined_array(self.stores, stage, variable, table)
        return self._caches[path]

    def length(self, stage: str, table: str = "segments") -> int:
        """The rows of a stage's arrays, with those that no recording owns."""
        frames = self.schemas[stage].frames
        path = self.path(stage, frames.variables[0].name if frames else "recording", table)
        return sum(each.nodes[path]["shape"][0] for each in self.stores if path in each.nodes)

    def segments(self, recording: str, tier: str, columns: Iterable[str]) -> dict[str, np.ndarray]:
        """Columns of one recording's rows in a tier."""
        self.check_tier(tier)
        stored = self.recording(recording)
        return {name: stored.rows(tier, name)[:] for name in columns}

    def is_stale(self, recording: str | None = None) -> bool:
        """Whether a run has changed anything, or this recording's store, since it was opened."""
        if recording is not None and (place := self.places.get(recording)) is not None:
            return self.locate(place)[0].is_stale()
        if any(each.is_stale() for each in self.stores):
            return True
        return len(shards.matching(self.url)) > len(self.stores)

    def check_current(self) -> None:
        """After reading: a run may replace results, and then what was read may be wrong."""
        for store in self.stores:
            store.check_current()

    def _hint(self, recording: str) -> str:
        ids = self.column("recording")
        stem = os.path.splitext(str(recording))[0]
        alike = (each for each in ids if each.endswith(stem) or stem.endswith(each))
        return f"; its ids are like {next(alike, ids[0])!r}" if len(ids) else ""
