"""Bring a plan up to date with a corpus: what is new, changed, moved or another corpus's."""

import itertools
import os
import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from gfmdask.errors import StoreError
from gfmdask.io.corpus.entry import Entry, Source
from gfmdask.io.names import composed
from gfmdask.io.store.plan import Plan, Recording
from gfmdask.io.urls import is_url
from gfmdask.pipeline.cluster.remote import is_visible

Digests = Callable[[list[Entry]], dict[str, str]]
"""Gives the digest of each entry that can be read, by id."""


def reconcile(plan: Plan, entries: Sequence[Entry], digests: Digests) -> list[Recording]:
    """Update the plan, and return the recordings of `entries`. Nothing changes on a refusal."""
    entries = _with_lasting_ids(plan, entries)
    changed = _changed(plan, entries, digests)
    # Retrying these in an unfinished run would make its layout differ from a clean run's.
    retry_late_failures = not plan.is_unfinished()
    listed = []
    for entry in entries:
        if entry.id in plan.removing:  # This run finishes that, and the next may add it again.
            continue
        known = plan.recordings.setdefault(entry.id, Recording(entry))
        if known.partition is not None and entry.id not in changed:
            continue  # Unreadable just now, so its results stay, as if it were gone.
        if changed.get(entry.id):
            plan.vacate(known)
            known.error, known.survey = "", None
        elif known.error and retry_late_failures:
            known.survey = None  # So it is surveyed again.
        extras = {**known.entry.extras, **entry.extras}
        known.entry = replace(entry, extras=extras, long_id=entry.long_id or known.entry.long_id)
        listed.append(known)
    # A folder that could not be listed has a row, whose id ends in a slash, until it can be.
    _forget(plan, {name for name in plan.recordings if name.endswith("/")} - {e.id for e in listed})
    return listed


def by_channel(
    plan: Plan, entries: Sequence[Entry], parts: Mapping[str, list[Entry]]
) -> list[Entry]:
    """An entry for each channel. `parts` has them by id, for the files that could be opened."""
    channels = []
    for entry in entries:
        found = parts.get(entry.id, [entry])
        if found[0].id == entry.id:
            found = list(_known_channels(plan, entry)) or [entry]
        channels += found
    # A file that has never been opened has one row, until it is.
    _forget(plan, {entry.id for entry in entries} - {entry.id for entry in channels})
    return channels


def _known_channels(plan: Plan, entry: Entry) -> Iterator[Entry]:
    for number in itertools.count(1):
        if (known := plan.recordings.get(f"{entry.id}-ch{number}")) is None:
            return
        yield replace(known.entry, stamp=entry.stamp, problem=entry.problem)


def _forget(plan: Plan, names: Iterable[str]) -> None:
    """Drop rows that only stood in for recordings that were not known yet."""
    for name in names:
        if (recording := plan.recordings.get(name)) and not (recording.survey or recording.results):
            del plan.recordings[name]


def _with_lasting_ids(plan: Plan, entries: Sequence[Entry]) -> list[Entry]:
    """An id that comes from a path stays with its file, whatever else comes and goes."""
    derived = [each for each in plan.recordings.values() if each.entry.long_id]
    by_place = {_place(each.entry): each.id for each in derived}
    by_name = {composed(each.entry.long_id): each.id for each in derived}
    by_name |= {each.entry.long_id: each.id for each in derived}
    # Older stores kept an id's accents as they came.
    spelt = {
        composed(name): name for name in plan.recordings if composed(name) not in plan.recordings
    }
    ids = {entry.id for entry in entries}

    def known_id(entry: Entry) -> str | None:
        if not entry.long_id:
            return old if (old := spelt.get(entry.id)) and old not in ids else entry.id
        name = by_name.get(entry.long_id) or by_name.get(composed(entry.long_id))
        return by_place.get(_place(entry), name)

    known = list(map(known_id, entries))
    present = set(known)
    named: dict[str, Entry] = {}
    for entry, old_id in zip(entries, known, strict=True):
        name = old_id or entry.id
        holder = plan.recordings.get(name)
        if old_id is None and holder and (name in present or _is_beside(holder.entry, entry)):
            name = entry.long_id
        if name in named:
            raise _another_corpus([(named[name], entry)])
        named[name] = entry if name == entry.id else replace(entry, id=name)
    return list(named.values())


def _is_beside(old: Entry, new: Entry) -> bool:
    """Whether these are files like take.wav and take.flac in one folder."""
    ours, theirs = (list(map(posixpath.dirname, _paths(each))) for each in (old, new))
    return bool(old.long_id) and ours == theirs


def _changed(plan: Plan, entries: Sequence[Entry], digests: Digests) -> dict[str, bool]:
    """For each readable entry that was surveyed before: whether its audio differs now."""
    pairs = [
        (known, entry)
        for entry in entries
        if (known := plan.recordings.get(entry.id)) and known.survey and not entry.problem
    ]
    changed = {entry.id: False for known, entry in pairs if _is_untouched(known.entry, entry)}
    touched = [(known, entry) for known, entry in pairs if entry.id not in changed]
    now = digests([entry for _, entry in touched])
    moved: list[tuple[Entry, Entry]] = []
    for known, entry in touched:
        if entry.id in now:
            same_channels = _channels(known.entry) == _channels(entry)
            changed[entry.id] = now[entry.id] != known.surveyed.digest or not same_channels
            if _real_paths(known.entry) != _real_paths(entry):
                moved.append((known.entry, entry))
    # A corpus has moved if most of its files came along unchanged, and left no different one.
    strangers = [(old, new) for old, new in moved if changed[new.id]]
    if 2 * len(strangers) > len(moved) or any(
        is_visible(old.sources[0].path) for old, _ in strangers
    ):
        raise _another_corpus(strangers)
    return changed


def _is_untouched(old: Entry, new: Entry) -> bool:
    return (_place(old), old.stamp) == (_place(new), new.stamp)


def _place(entry: Entry) -> tuple[tuple[Source, ...], float | None, float | None]:
    return entry.sources, entry.offset, entry.duration


def _paths(entry: Entry) -> list[str]:
    return [source.path for source in entry.sources]


def _real_paths(entry: Entry) -> list[str]:
    """A file that is reached through a link has not moved."""
    return [path if is_url(path) else os.path.realpath(path) for path in _paths(entry)]


def _channels(entry: Entry) -> list[tuple[int, ...] | None]:
    return [source.channels for source in entry.sources]


def _another_corpus(clashes: list[tuple[Entry, Entry]]) -> StoreError:
    old, new = clashes[0]
    others = f" (and {len(clashes) - 1:,} more like it)" if len(clashes) > 1 else ""
    return StoreError(
        f"the id {old.id!r} belongs to {old.sources[0].name}, and {new.sources[0].name} is "
        f"different audio{others}. Put another corpus in another store, or give it other ids "
        "with --id-prefix."
    )
