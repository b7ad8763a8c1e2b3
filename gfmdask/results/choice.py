"""Which recordings, tiers and times a caller has asked for."""

import fnmatch
import math
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple, Self

import numpy as np

from gfmdask.analysis.frame_times import first_frames
from gfmdask.errors import InputError
from gfmdask.io.names import composed
from gfmdask.io.store.reader import StoreReader

Names = str | Iterable[str] | None
"""One, several, or None for all."""


def choose_recordings(reader: StoreReader, wanted: Names = None) -> np.ndarray:
    """Rows of `recordings` that have results, in order of id. What is no id may be a pattern."""
    if wanted is None:
        return by_id(reader, np.flatnonzero(reader.ready))
    places = {place for name in listed(wanted) for place in _matching(reader, name)}
    return by_id(reader, np.fromiter(places, int))


def by_id(reader: StoreReader, places: np.ndarray) -> np.ndarray:
    return np.array(sorted(places.tolist(), key=reader.column("recording").__getitem__), int)


def choose_tiers(reader: StoreReader, wanted: Names = None) -> list[str]:
    """In the store's order."""
    tiers = named_tiers(reader, wanted)
    return [tier for tier in reader.tiers if tier in tiers]


def named_tiers(reader: StoreReader, wanted: Names) -> list[str]:
    """In the caller's order. What is no tier's name may list several, as in "phones,speech"."""
    tiers = list(reader.tiers) if wanted is None else []
    for names in listed(wanted):
        for name in [names] if names in reader.tiers else map(str.strip, str(names).split(",")):
            tiers += [name] if name in reader.tiers else name.split()
    for tier in tiers:
        reader.check_tier(tier)
    return list(dict.fromkeys(tiers))


def unfinished(reader: StoreReader, stages: Collection[str] = ()) -> str:
    """A note on the recordings that have no results, or none of these stages; or nothing."""
    status = reader.column("status")
    counts = {
        name: np.count_nonzero((status == name) & ~reader.ready) for name in ("failed", "pending")
    }
    said = " and ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    notes = []
    if said:
        notes.append(f"Left out, as they have no results: {said} of {len(status):,} recordings.")
    if count := int(np.count_nonzero((status == "pending") & reader.ready)):
        notes.append(
            f"{count:,} recording(s) lack some results until a run has finished with them."
        )
    for stage in stages:
        if reader.schemas[stage].origin != "import" and (count := reader.lacking(stage)):
            notes.append(
                f"{count:,} recording(s) have no {stage}: it failed, or is yet to be computed."
            )
    imported = (reader.has(each) for each in stages if reader.schemas[each].origin == "import")
    if old := np.count_nonzero(reader.has_old_labels & np.any(list(imported), axis=0)):
        notes.append(f"The audio of {old:,} recording(s) has changed since labels were imported.")
    return " ".join(notes)


def check_computed(reader: StoreReader, recordings: Names, tiers: Names) -> None:
    """A tier that is asked for by name, of a recording that is too, must not seem to be empty."""
    for name in listed(recordings):
        for tier in listed(tiers) if name in reader.places else ():
            if reader.schemas[tier].origin != "import":
                reader.recording(name).check_has(tier)


def listed(names: Names) -> list[str]:
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def _matching(reader: StoreReader, name: str) -> list[int]:
    if isinstance(name, str) and name not in reader.places and re.search(r"[*?]", name):
        matches = re.compile(fnmatch.translate(composed(name))).match
        found = [
            at for each, at in reader.places.items() if matches(composed(each)) and reader.ready[at]
        ]
        if not found:
            raise InputError(f"{reader.url} has no recording like {name!r} with results")
        return found
    return [reader.place(name)]


class Period(NamedTuple):
    """Seconds from a recording's start, from `start` up to but not including `end`."""

    start: float = 0.0
    end: float = math.inf

    @classmethod
    def of(cls, start: float | None, end: float | None) -> Self:
        period = cls(0.0 if start is None else start, math.inf if end is None else end)
        if not 0 <= period.start < period.end:
            raise InputError(
                f"the time range must have 0 ≤ start < end, not {period.start} to {period.end} s"
            )
        return period

    def frames(self, hop: float, count: int) -> range:
        """Those of a recording's frames whose centres lie within it.

        >>> Period(0.07, 0.1).frames(0.01, 500)
        range(7, 10)
        """
        first, stop = np.minimum(first_frames(np.array(self), hop), count).tolist()
        return range(first, stop)


WHOLE = Period()


def frame_hop(reader: StoreReader, stage: str) -> float:
    """Seconds between a stage's frames."""
    samples, rate = reader.step(stage)
    return samples / rate


def frame_times(reader: StoreReader, stage: str, frames: np.ndarray) -> np.ndarray:
    samples, rate = reader.step(stage)
    return frames * samples / rate
