"""Turn the rows of any manifest into entries: find their files, name them, type their columns."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gfmdask.errors import InputError, NoAudioError
from gfmdask.io.corpus.columns import typed_rows
from gfmdask.io.corpus.entry import Entry, Source
from gfmdask.io.corpus.files import State
from gfmdask.io.corpus.ids import short_ids
from gfmdask.io.corpus.parts import part_name
from gfmdask.io.corpus.paths import choose_base, find_files, relative_paths, respelt
from gfmdask.io.urls import printable, storable, without_credentials


@dataclass(frozen=True, slots=True)
class ManifestRow:
    """What is not explained here means the same as in an Entry."""

    where: str
    """Such as "line 3"."""
    sources: tuple[Source, ...]
    """With their paths as the manifest has them."""
    id: str = ""
    problem: str = ""
    extras: Mapping[str, str] = field(default_factory=dict)
    offset: float | None = None
    duration: float | None = None
    source_id: str = ""
    channel_ids: tuple[int, ...] = ()
    is_channel: bool = False


def entries_of(rows: Sequence[ManifestRow], folders: Sequence[str], home: str = "") -> list[Entry]:
    """Entries in the order of their ids, but with the parts of a file together and in time.

    Relative paths start from the first of `folders` that holds the most of them. A row with no
    id is named by its path under `home` or, if some lie elsewhere, under their common folder.
    """
    if not rows:
        raise NoAudioError("no recordings are listed")
    base = choose_base([source.path for row in rows for source in row.sources], folders)
    rows = _distinct(_resolved(row, base) for row in rows)
    found = find_files(source.path for row in rows for source in row.sources)
    entries: dict[str, tuple[ManifestRow, Entry]] = {}
    names, extras = _names(rows, home), typed_rows([row.extras for row in rows])
    for row, (id_, long_id, source_id), values in zip(rows, names, extras, strict=True):
        if id_ in entries:
            raise InputError(f"{entries[id_][0].where} and {row.where} both have the id {id_!r}")
        stamp, problem = _state(row, found)
        sources = tuple(replace(each, path=storable(found[each.path][0])) for each in row.sources)
        part, channels = (row.offset, row.duration), (row.channel_ids, row.is_channel)
        entry = Entry(id_, sources, stamp, long_id, problem, values, *part, source_id, *channels)
        entries[id_] = row, entry
    return _in_reading_order([entries[id_][1] for id_ in sorted(entries)])


def _names(rows: Sequence[ManifestRow], home: str) -> Iterable[tuple[str, str, str]]:
    """Each row's id, long id and source id."""
    paths = [row.sources[0].path if row.sources else "" for row in rows]
    uses = Counter(paths)
    # A part is named after its file, and so is its source.
    needed = (path for row, path in zip(rows, paths, strict=True) if _needs_file_id(row))
    files = list(dict.fromkeys(needed))
    names = [
        printable(name.replace("://", "/").lstrip("/")) for name in relative_paths(files, home)
    ]
    by_path = dict(zip(files, zip(short_ids(names), names, strict=True), strict=True))
    for row, path in zip(rows, paths, strict=True):
        short, long = by_path[path] if _needs_file_id(row) else ("", "")
        is_one_of_many = bool(row.offset) or (row.offset is not None and uses[path] > 1)
        source_id = row.source_id or (short if is_one_of_many else "")
        if row.id:
            yield row.id, "", source_id
        else:
            ending = part_name(row.offset or 0, row.duration) if is_one_of_many else ""
            yield (source_id or short) + ending, long + ending, source_id


def _needs_file_id(row: ManifestRow) -> bool:
    return bool(row.sources) and (not row.id or (row.offset is not None and not row.source_id))


def _in_reading_order(entries: list[Entry]) -> list[Entry]:
    """So that a long file is decoded once for all of its parts."""
    firsts: dict[str, int] = {}
    keys = [
        (firsts.setdefault(entry.sources[0].path, at), entry.offset)
        if entry.offset is not None and entry.sources
        else (at, 0)
        for at, entry in enumerate(entries)
    ]
    return [entries[at] for at in sorted(range(len(entries)), key=keys.__getitem__)]


def _resolved(row: ManifestRow, base: str) -> ManifestRow:
    try:
        sources = (replace(each, path=respelt(base, each.path)) for each in row.sources)
        return replace(row, sources=tuple(sources), id=without_credentials(row.id))
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from None


def _distinct(rows: Iterable[ManifestRow]) -> list[ManifestRow]:
    """A row that repeats an earlier one in everything adds nothing."""
    kept: dict[object, ManifestRow] = {}
    for row in rows:
        part = None if row.offset is None else (row.offset, row.duration)
        first = kept.setdefault((row.id, row.sources, part), row)
        if first is not row and replace(row, where=first.where) != first:
            name = row.id or printable(row.sources[0].path)
            raise InputError(
                f"{first.where} and {row.where} both list {name!r}, with different values; "
                "a manifest has one row for each recording, or for each part with its offset"
            )
    return list(kept.values())


def _state(row: ManifestRow, found: Mapping[str, tuple[str, State]]) -> State:
    stamps, problem = [], row.problem
    for source in row.sources:
        _, state = found[source.path]
        stamps.append(state.stamp + "".join(f"#{each}" for each in source.channels or ()))
        if state.problem and not problem:
            problem = f"{state.problem} ({printable(source.path)})"
    return State("+".join(stamps), problem)
