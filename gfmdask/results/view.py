"""`gfmdask.open`: a store as xarray datasets and pandas frames."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from gfmdask.errors import ChangedError
from gfmdask.io.store.reader import StoreReader
from gfmdask.io.urls import Location
from gfmdask.results import tables
from gfmdask.results.choice import (
    Names,
    Period,
    check_computed,
    choose_recordings,
    choose_tiers,
    listed,
)
from gfmdask.results.means import MEANS

if TYPE_CHECKING:
    import xarray as xr

    from gfmdask.stages.settings import Settings

SEGMENT_COLUMNS = ("recording", "tier", "start", "end", "duration", "label")
READS = 3


def open(store: Location) -> "Store":
    """A read-only view of the store at a path or URL. Each call reads only what it needs.

    A pattern, such as "parts/*.zarr", opens several stores as one.

    >>> store = open(getfixture("store"))
    >>> store.recording("low/take1", start=1, end=2).power.sizes
    Frozen({'time': 100, 'frequency': 257})
    >>> list(store.segments("low/take1", tier="phones"))
    ['recording', 'tier', 'start', 'end', 'duration', 'label']
    """
    return Store(store)


class Store:
    """Iterating gives the ids that have results, and `store[id]` is `store.recording(id)`.

    Tables are in order of id, tier and time. Their `recordings` is an id, a pattern such as
    "s01/*", a list of either, or None for all that have results. `start` and `end` are seconds.
    """

    def __init__(self, url: Location) -> None:
        self._opened = StoreReader(url)
        self.url = self._opened.url

    @property
    def _reader(self) -> StoreReader:
        return self._reader_of(None)

    def _reader_of(self, recording: str | None) -> StoreReader:
        if self._opened.is_stale(recording):  # A view may outlive a rerun.
            self._opened = StoreReader(self.url)
        return self._opened

    @property
    def settings(self) -> "Settings":
        return self._reader.settings

    @property
    def tiers(self) -> list[str]:
        return list(self._reader.tiers)

    @property
    def recordings(self) -> pd.DataFrame:
        """A row for each recording, whatever its status, indexed by id."""
        return self._reader.recordings.sort_index()

    def recording(
        self, recording: str, *, start: float | None = None, end: float | None = None
    ) -> "xr.Dataset":
        """`power` and the GFM's variables over `time`. Values are read when they are used."""
        from gfmdask.results.datasets import spectral_dataset

        return spectral_dataset(self._reader_of(recording), recording, Period.of(start, end))

    def features(
        self, recording: str, *, start: float | None = None, end: float | None = None
    ) -> "xr.Dataset":
        """What the tiers read, over `time` in steps of 10 ms. Read when it is used."""
        from gfmdask.results.datasets import group_dataset

        return group_dataset(
            self._reader_of(recording), recording, "features", Period.of(start, end)
        )

    def tracks(
        self, recording: str, *, start: float | None = None, end: float | None = None
    ) -> "xr.Dataset":
        """`f0`, the formants and the other tracks, your own too, over `time` in steps of 10 ms."""
        from gfmdask.results.datasets import group_dataset

        return group_dataset(self._reader_of(recording), recording, None, Period.of(start, end))

    def segments(
        self,
        recordings: Names = None,
        *,
        tier: Names = None,
        start: float | None = None,
        end: float | None = None,
        means: bool = False,
        parameters: bool = False,
    ) -> pd.DataFrame:
        """The segments that overlap the time range, uncut.

        Tiers that are named bring their own columns, such as `confidence`.
        `means` adds the mean `tonality`, `error_db` and `n_components` of each one's frames.
        `parameters` adds the GΓD's `eta`, `beta` and `gamma`: in each cell, one for each feature.
        """

        def read(reader: StoreReader) -> pd.DataFrame:
            if means:
                reader.check_stage("gfm")
            tiers = choose_tiers(reader, tier)
            check_computed(reader, recordings, tier)
            own = tuple(tables.own_columns(reader, tiers) if tier else ())
            names = SEGMENT_COLUMNS + own + MEANS * means + tables.GGD_PARAMETERS * parameters
            return _frame(
                tables.parameters(reader, tiers), recordings, Period.of(start, end), names
            )

        recordings, tier = _reusable(recordings), _reusable(tier)
        return self._consistently(read)

    def boundaries(
        self,
        recordings: Names = None,
        *,
        tier: Names = None,
        start: float | None = None,
        end: float | None = None,
    ) -> pd.DataFrame:
        """Each boundary's `time`, `glrt` and `delta_bic`."""

        def read(reader: StoreReader) -> pd.DataFrame:
            table = tables.boundaries(reader, choose_tiers(reader, tier))
            check_computed(reader, recordings, tier)
            return _frame(table, recordings, Period.of(start, end), table.columns)

        recordings, tier = _reusable(recordings), _reusable(tier)
        return self._consistently(read)

    def query(self, sql: str, *, memory: str | None = None) -> pd.DataFrame:
        """The answer to a SELECT over the tables of `gfmdask query`."""
        from gfmdask.results.query.sql import answer

        def read(reader: StoreReader) -> pd.DataFrame:
            with answer(reader, sql, memory) as batches:
                return batches.read_all().to_pandas()

        return self._consistently(read)

    def _consistently(self, read: Callable[[StoreReader], pd.DataFrame]) -> pd.DataFrame:
        """A run seldom replaces results, so a read that it spoils is simply made again."""
        for _ in range(READS - 1):
            with contextlib.suppress(ChangedError):
                return read(self._reader)
        return read(self._reader)

    def __getitem__(self, recording: str) -> "xr.Dataset":
        return self.recording(recording)

    def __iter__(self) -> Iterator[str]:
        reader = self._reader
        return iter(reader.column("recording")[choose_recordings(reader)])

    def __contains__(self, recording: str) -> bool:
        reader = self._reader
        place = reader.places.get(recording)
        return place is not None and bool(reader.ready[place])

    def __len__(self) -> int:
        return int(np.count_nonzero(self._reader.ready))

    def __fspath__(self) -> str:
        """So that `export`, `evaluate` and the others take a view for its store."""
        return self.url

    def __reduce__(self) -> tuple[type, tuple[str]]:
        """Another process opens the store for itself."""
        return Store, (self.url,)

    def __repr__(self) -> str:
        stages = ", ".join(self._reader.stages)
        return f"<gfmdask store {self.url}: {len(self):,} recordings with {stages}>"


def _reusable(names: Names) -> Names:
    return None if names is None else listed(names)


def _frame(
    table: tables.Table, recordings: Names, period: Period, names: Iterable[str]
) -> pd.DataFrame:
    extents = table.extents(choose_recordings(table.reader, recordings))
    # Read as they are stored, and only then put in order.
    batches = table.scan(extents.as_stored(), names, period)
    rows = pa.Table.from_batches(batches, table.schema(names))
    table.reader.check_current()
    return rows.sort_by("recording").to_pandas()
