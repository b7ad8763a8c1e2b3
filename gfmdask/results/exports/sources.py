"""Where spans lie in the user's own audio: in which file and channels, and at what times."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gfmdask.io.store.reader import StoreReader
from gfmdask.results.exports.words import SPEAKER_TIERS
from gfmdask.results.rows import Extents, Rows
from gfmdask.settings.audio import MOST_CHANNELS

_COLUMNS = ("source_id", "source_channel", "source_channels", "source_offset")
_DECIMALS = 13  # They hide the binary error of a sum, and still tell half a sample from less.


class Origin(NamedTuple):
    """The audio that a span is of."""

    place: int
    id: str
    channels: tuple[int, ...]
    """The source's, counted from 1. Several were mixed."""
    is_chosen: bool
    """Whether its one channel was picked from the source's."""
    channel_index: int | None
    """That of the channel among the recording's, if it is not their mix."""


class Located(NamedTuple):
    """A batch of rows, in their files."""

    origins: list[Origin]
    which: np.ndarray
    """The index of each row's origin."""
    start: np.ndarray
    end: np.ndarray

    def texts(self, text: Callable[[Origin], str]) -> pa.Array:
        return pa.array(map(text, self.origins), pa.string()).take(self.which)


class Sources:
    def __init__(self, extents: Extents) -> None:
        reader, places = extents.reader, np.unique(extents.place).tolist()
        self.ids, self._chosen, self._channels, self.offsets = _source_columns(reader)
        self._recordings = reader.column("recording")
        # Corpora that were told apart by a prefix may use one id for different files.
        paths = defaultdict(set)
        for place in places:
            paths[self.ids[place], self._channels[place]].add(reader.column("path")[place])
        for place in places:
            if len(paths[self.ids[place], self._channels[place]]) > 1:
                self.ids[place] = self._recordings[place]

    def locate(self, rows: Rows) -> Located:
        keys = rows.place * (MOST_CHANNELS + 1) + _row_channels(rows)
        distinct, which = np.unique(keys, return_inverse=True)
        origins = [self._origin(*divmod(key, MOST_CHANNELS + 1)) for key in distinct.tolist()]
        offsets = self.offsets[rows.place]
        start, end = (
            np.where(offsets, (rows[name] + offsets).round(_DECIMALS), rows[name])
            for name in ("start", "end")
        )
        return Located(origins, which, start, end)

    def _origin(self, place: int, row_channel: int) -> Origin:
        channels = tuple(map(int, self._channels[place].split(",")))
        chosen = int(self._chosen[place])
        if not chosen and len(channels) > 1 and 0 < row_channel <= len(channels):
            chosen = channels[row_channel - 1]
        if not chosen:
            return Origin(place, self.ids[place], channels, False, None)
        return Origin(place, self.ids[place], (chosen,), True, channels.index(chosen))


def _row_channels(rows: Rows) -> np.ndarray:
    """Which of its recording's channels each span is on, from 1, or 0 if it does not say."""
    if "channel" in rows.loaded:
        return rows["channel"].astype(int).clip(0, MOST_CHANNELS)
    channels = np.zeros(len(rows), int)
    for tier, within in rows.by_stage():
        if tier in SPEAKER_TIERS and "channel" in rows.reader.tier(tier).flat_columns:
            channels[within] = rows.where(within)["channel"]
    return channels


def _source_columns(reader: StoreReader) -> list[np.ndarray]:
    """A store of format 1 lacks them, but its plan says the same."""
    parts: list[list[Any]] = []
    for store in reader.stores:
        if "source_id" in store.column_names() and store.format_version > 1:
            parts.append([store.column(name) for name in _COLUMNS])
            continue
        from gfmdask.io.store.ledger import load_plan  # It loads every stage's code.
        from gfmdask.io.store.source_columns import source_columns

        plan = load_plan(store.objects)
        recordings = [plan.recordings.get(id_) for id_ in store.ids]
        if not all(recordings):  # A copy by xarray has no plan, so each is taken to be whole.
            count = len(recordings)
            parts.append([store.ids, np.zeros(count, int), ["1"] * count, np.zeros(count)])
            continue
        columns = source_columns(plan.settings.audio)
        parts.append([[each.value(one) for one in recordings if one] for each in columns])
    kinds = (object, int, object, float)
    return [
        np.concatenate([np.array(part, kind) for part in column])
        for column, kind in zip(zip(*parts, strict=True), kinds, strict=True)
    ]
