"""Walk through many recordings' rows in batches of bounded size, in any order."""

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from gfmdask.errors import StoreError
from gfmdask.io.store.reader import StoreReader
from gfmdask.results.choice import WHOLE, Period, first_frames, frame_hop

SEARCHED_ABOVE = 4096  # Rows. Fewer are quicker to read than to search.

Kind = Literal["segments", "boundaries", "frames"]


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
    stages: Sequence[str]
    """Tiers, or one stage of frames."""
    kind: Kind
    stage: np.ndarray
    """The index of its own among `stages`."""
    place: np.ndarray
    """The row of `recordings` that it belongs to."""
    number: np.ndarray
    """From 0 in each recording."""
    stored_at: np.ndarray
    loaded: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.place)

    def __getitem__(self, name: str) -> np.ndarray:
        """A variable that all the rows' stages have. Text comes as objects."""
        self.load(name)
        return self.loaded[name]

    def load(self, *names: str) -> None:
        for name in set(names) - set(self.loaded):
            self.loaded[name] = self._read(name)
            if name in ("start", "end", "time") and np.isnan(self.loaded[name]).any():
                self.reader.check_current()
                raise StoreError(f"{self.reader.url} lacks some of its rows; was it copied whole?")

    def where(self, kept: np.ndarray | slice) -> Self:
        arrays = {
            key: getattr(self, key)[kept] for key in ("stage", "place", "number", "stored_at")
        }
        loaded = {name: values[kept] for name, values in self.loaded.items()}
        return replace(self, loaded=loaded, **arrays)

    def by_stage(self) -> Iterator[tuple[str, np.ndarray | slice]]:
        """Each stage that has rows here, and which rows those are."""
        present = np.flatnonzero(np.bincount(self.stage, minlength=1)).tolist()
        for index in present:
            yield self.stages[index], self.stage == index if present[1:] else slice(None)

    def is_pause(self) -> np.ndarray:
        """Whether each span is one in which, by its tier's own label, nothing happens."""
        pauses = np.array([self.reader.tier(name).pause for name in self.stages], object)
        return self["label"] == pauses[self.stage]

    def _read(self, name: str) -> np.ndarray:
        parts = [(within, self._take(stage, name, within)) for stage, within in self.by_stage()]
        if len(parts) == 1:
            return parts[0][1]
        values = np.empty(len(self), parts[0][1].dtype if parts else float)
        for within, part in parts:
            values[within] = part
        return values

    def _take(self, stage: str, name: str, within: np.ndarray | slice) -> np.ndarray:
        rows = self.stored_at[within]
        if name == "label" and not self.reader.tier(stage).labelled:  # Text is slow to read.
            return np.full(len(rows), "", object)
        values = self.reader.cache(stage, name, self.kind).take(rows)
        return values.astype(object) if values.dtype.kind == "T" else values


@dataclass(frozen=True)
class Extents:
    """Each is one recording's rows in one stage. Each array has a value for each extent."""

    reader: StoreReader
    stages: Sequence[str]
    kind: Kind
    stage: np.ndarray
    place: np.ndarray
    origin: np.ndarray
    """Where the recording's rows begin in the stage's arrays."""
    count: np.ndarray
    """It is 0 where the recording lacks the stage."""

    @classmethod
    def of(
        cls, reader: StoreReader, stages: Sequence[str], places: np.ndarray, kind: Kind = "segments"
    ) -> Self:
        """In the order of `places`, and then of `stages`."""
        extents = np.zeros((2, len(places), len(stages)), int)
        for index, stage in enumerate(stages):
            extents[:, :, index] = reader.extent(stage, places, kind)
        indices = np.tile(np.arange(len(stages)), len(places))
        arrays = indices, places.repeat(len(stages)), *extents.reshape(2, -1)
        return cls(reader, stages, kind, *arrays)

    def __len__(self) -> int:
        return len(self.place)

    def __getitem__(self, index: np.ndarray) -> Self:
        names = ("stage", "place", "origin", "count")
        return replace(self, **{name: getattr(self, name)[index] for name in names})

    def as_stored(self) -> Self:
        """In the order that reads each block once."""
        return self[np.lexsort((self.origin, self.stage))]

    def batches(self, size: int, period: Period = WHOLE) -> Iterator[Rows]:
        """The spans that overlap the period, or the points, boundaries or frames that lie in it."""
        first, stop = self._around(period)
        for extent, offset in in_batches(stop - first, size):
            number = first[extent] + offset
            arrays = self.stage[extent], self.place[extent], number, self.origin[extent] + number
            rows = Rows(self.reader, self.stages, self.kind, *arrays)
            if period != WHOLE and self._times:
                ends, starts = (rows[name] for name in self._times)
                begun = (ends > period.start) | (starts >= period.start)
                rows = rows.where(begun & (starts < period.end))
            if len(rows):
                yield rows

    @property
    def _times(self) -> tuple[str, ...]:
        """The variables that say when a row ends and starts. Frames have none."""
        return {"segments": ("end", "start"), "boundaries": ("time", "time")}.get(self.kind, ())

    def _around(self, period: Period) -> tuple[np.ndarray, np.ndarray]:
        """For each extent, the first and the stop of rows that include those of the period."""
        first, stop = np.zeros_like(self.count), self.count.copy()
        if period == WHOLE:
            return first, stop
        if not self._times:
            low, high = first_frames(np.array(period), frame_hop(self.reader, self.stages[0]))
            return np.minimum(low, stop), np.minimum(high, stop)
        for extent in np.flatnonzero(self.count > SEARCHED_ABOVE).tolist():
            tier = self.reader.tier(self.stages[self.stage[extent]])
            if tier.boundaries:  # It tiles the recording, so its times only rise.
                first[extent], stop[extent] = map(self._search, [extent] * 2, self._times, period)
        return first, stop

    def _search(self, extent: int, name: str, time: float) -> int:
        times = self.reader.cache(self.stages[self.stage[extent]], name, self.kind)
        rows = range(origin := int(self.origin[extent]), origin + int(self.count[extent]))
        return bisect.bisect_left(rows, time, key=lambda row: times.read(row, row + 1)[0])
