"""Walk through many recordings' rows in batches of bounded size, in any order."""

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from gfmdask.errors import StoreError
from gfmdask.io.store.reader import StoreReader
from gfmdask.results.choice import WHOLE, Period, first_frames, frame_hop

LABELLED_TIER = "speech"
SEARCHED_ABOVE = 4096  # Rows. Fewer are quicker to read than to search.


def in_batches(counts: np.ndarray, size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each row of lists with these lengths: the number of its list, and its number in it.

    >>> [np.stack(batch).tolist() for batch in in_batches(np.array([1, 0, 3]), 3)]
    [[[0, 2, 2], [0, 0, 1]], [[2], [2]]]
    """
    edges = np.concatenate([[0], np.cumsum(counts)]).astype(int)
    for first in range(0, edges[-1], size):
        stop = min(first + size, edges[-1])
        low, high = np.searchsorted(edges, [first, stop - 1], side="right")
        taken = np.diff(np.clip(edges[low - 1 : high + 1], first, stop))
        lists = np.repeat(np.arange(low - 1, high), taken)
        yield lists, np.arange(first, stop) - edges[lists]


@dataclass(frozen=True)
class Rows:
    """A batch. Each array has a value for each row."""

    reader: StoreReader
    groups: Sequence[str]
    """Such as segments/phones, or gfm."""
    group: np.ndarray
    place: np.ndarray
    """The row of `recordings` that it belongs to."""
    number: np.ndarray
    """From 0 in each recording."""
    stored_at: np.ndarray
    loaded: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.place)

    def __getitem__(self, name: str) -> np.ndarray:
        """A stored variable; one over a second dim only within one group. Labels are objects."""
        self.load(name)
        return self.loaded[name]

    def load(self, *names: str) -> None:
        for name in set(names) - set(self.loaded):
            self.loaded[name] = self._labels() if name == "label" else self._numbers(name)
            if name in ("start", "end", "time") and np.isnan(self.loaded[name]).any():
                raise StoreError(f"{self.reader.url} lacks some of its rows; was it copied whole?")

    def where(self, kept: np.ndarray | slice) -> Self:
        arrays = {
            key: getattr(self, key)[kept] for key in ("group", "place", "number", "stored_at")
        }
        loaded = {name: values[kept] for name, values in self.loaded.items()}
        return replace(self, loaded=loaded, **arrays)

    def _numbers(self, name: str) -> np.ndarray:
        caches = [self.reader.cache(f"{group}/{name}") for group in self.groups]
        if (self.group == self.group[0]).all():
            return caches[self.group[0]].take(self.stored_at)
        values = np.empty(len(self), caches[0].dtype)
        for index, cache in enumerate(caches):
            within = self.group == index
            values[within] = cache.take(self.stored_at[within])
        return values

    def _labels(self) -> np.ndarray:
        """Text is slow to read, so it is read only in the tier that has any."""
        labels = np.full(len(self), "", object)
        if (group := f"segments/{LABELLED_TIER}") in self.groups:
            within = self.group == self.groups.index(group)
            labels[within] = self.reader.cache(f"{group}/label").take(self.stored_at[within])
        return labels


@dataclass(frozen=True)
class Tracks:
    """Each is one recording's rows in one group. Each array has a value for each track."""

    reader: StoreReader
    groups: Sequence[str]
    group: np.ndarray
    place: np.ndarray
    origin: np.ndarray
    """Where the recording's rows begin in the group."""
    count: np.ndarray

    @classmethod
    def of(cls, reader: StoreReader, groups: Sequence[str], places: np.ndarray) -> Self:
        """In the order of `places`, and then of `groups`."""
        extents = np.zeros((2, len(places), len(groups)), int)
        for index, group in enumerate(groups):
            extents[:, :, index] = [each[places] for each in _extent(reader, group)]
        indices = np.tile(np.arange(len(groups)), len(places))
        return cls(reader, groups, indices, places.repeat(len(groups)), *extents.reshape(2, -1))

    def __len__(self) -> int:
        return len(self.place)

    def __getitem__(self, index: np.ndarray) -> Self:
        names = ("group", "place", "origin", "count")
        return replace(self, **{name: getattr(self, name)[index] for name in names})

    @property
    def tiers(self) -> list[str]:
        return [group.partition("/")[2] for group in self.groups]

    def as_stored(self) -> Self:
        """In the order that reads each block once."""
        return self[np.lexsort((self.origin, self.group))]

    def batches(self, size: int, period: Period = WHOLE) -> Iterator[Rows]:
        """The segments that overlap the period, or the boundaries or frames that lie in it."""
        first, stop = self._around(period)
        for track, offset in in_batches(stop - first, size):
            number = first[track] + offset
            arrays = self.group[track], self.place[track], number, self.origin[track] + number
            rows = Rows(self.reader, self.groups, *arrays)
            if period != WHOLE and self._times:
                ends, starts = (rows[name] for name in self._times)
                begun = ends > period.start if "end" in self._times else ends >= period.start
                rows = rows.where(begun & (starts < period.end))
            if len(rows):
                yield rows

    @property
    def _times(self) -> tuple[str, ...]:
        """The variables that say when a row ends and starts. Frames have none."""
        kind = self.groups[0].partition("/")[0] if self.groups else ""
        return {"segments": ("end", "start"), "boundaries": ("time", "time")}.get(kind, ())

    def _around(self, period: Period) -> tuple[np.ndarray, np.ndarray]:
        """For each track, the first and the stop of rows that include those of the period."""
        first, stop = np.zeros_like(self.count), self.count.copy()
        if period == WHOLE:
            return first, stop
        if not self._times:
            low, high = first_frames(np.array(period), frame_hop(self.reader))
            return np.minimum(low, stop), np.minimum(high, stop)
        for track in np.flatnonzero(self.count > SEARCHED_ABOVE).tolist():
            first[track], stop[track] = map(self._search, [track] * 2, self._times, period)
        return first, stop

    def _search(self, track: int, name: str, time: float) -> int:
        path = f"{self.groups[self.group[track]]}/{name}"
        times = self.reader.rows(path, self.origin[track], self.count[track])
        return bisect.bisect_left(range(len(times)), time, key=lambda row: times[row : row + 1][0])


def _extent(reader: StoreReader, group: str) -> tuple[np.ndarray, np.ndarray]:
    """Every recording's first row in a group, and how many it has."""
    kind, _, tier = group.partition("/")
    if not tier:
        return reader.column("frame_start"), reader.column("frame_count")
    segments = reader.column(f"{tier}_segment_count")
    if kind == "segments":
        return reader.column(f"{tier}_segment_start"), segments
    return reader.column(f"{tier}_boundary_start"), segments - 1
