"""Turn the rows of any manifest into entries: find their files, name them, type their columns."""

import math
import os
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gfmdask.errors import InputError, NoAudioError
from gfmdask.io.corpus.entry import Entry, Source
from gfmdask.io.corpus.files import State, states
from gfmdask.io.corpus.folder import short_ids
from gfmdask.io.urls import absolute, is_url, printable, storable, without_credentials

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_NO_NUMBER = frozenset({"", "na", "n/a", "nan", "null", "#n/a"})
_SAMPLED_PATHS = 20


@dataclass(frozen=True, slots=True)
class Row:
    where: str
    """Such as "line 3"."""
    sources: tuple[Source, ...]
    """With their paths as the manifest has them."""
    id: str = ""
    problem: str = ""
    extras: Mapping[str, str] = field(default_factory=dict)


def entries_of(rows: Sequence[Row], folders: Sequence[str], home: str = "") -> list[Entry]:
    """Entries in the order of their ids.

    Relative paths start from the first of `folders` that holds the most of them. A row with no
    id is named by its path under `home` or, if some lie elsewhere, under their common folder.
    """
    if not rows:
        raise NoAudioError("no recordings are listed")
    base = _choose_base(rows, folders)
    rows = _distinct(_resolved(row, base) for row in rows)
    found = states(source.path for row in rows for source in row.sources)
    unnamed = [row.sources[0].path for row in rows if not row.id]
    long_ids = [printable(path) for path in _relative(unnamed, home)]
    derived = iter(zip(short_ids(long_ids), long_ids, strict=True))
    entries: dict[str, tuple[Row, Entry]] = {}
    for row, extras in zip(rows, _typed(rows), strict=True):
        id_, long_id = (row.id, "") if row.id else next(derived)
        if id_ in entries:
            raise InputError(f"{entries[id_][0].where} and {row.where} both have the id {id_!r}")
        stamp, problem = _state(row, found)
        sources = tuple(replace(each, path=storable(each.path)) for each in row.sources)
        entries[id_] = row, Entry(id_, sources, stamp, long_id, problem, extras)
    return [entries[id_][1] for id_ in sorted(entries)]


def _join(base: str, path: str) -> str:
    if is_url(path) or os.path.isabs(path):
        return absolute(path)
    if not is_url(base):
        return absolute(posixpath.join(base, path))
    protocol, _, folder = base.partition("://")
    return absolute(f"{protocol}://{posixpath.normpath(f'{folder}/{path}')}")


def _choose_base(rows: Sequence[Row], folders: Sequence[str]) -> str:
    paths = [source.path for row in rows for source in row.sources]
    relative = [path for path in paths if not os.path.isabs(path) and "://" not in path]
    sample = relative[:: len(relative) // _SAMPLED_PATHS + 1]
    counts = {}
    for folder in folders:
        counts[folder] = sum(_exists(_respelt(folder, path)) for path in sample if "\0" not in path)
        if counts[folder] == len(sample):
            break
    return max(counts, key=counts.__getitem__)


def _exists(path: str) -> bool:
    return not states([path])[path].problem


def _respelt(base: str, path: str) -> str:
    """The path itself or, if there is no such file, as Windows or a shell would take it."""
    literal = _join(base, path)
    if ("\\" in path or path.startswith("~/")) and not _exists(literal):
        return _join(base, os.path.expanduser(path.replace("\\", "/")))
    return literal


def _resolved(row: Row, base: str) -> Row:
    try:
        sources = (replace(each, path=_respelt(base, each.path)) for each in row.sources)
        return Row(row.where, tuple(sources), without_credentials(row.id), row.problem, row.extras)
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from None


def _distinct(rows: Iterable[Row]) -> list[Row]:
    """A row that repeats an earlier one in everything adds nothing."""
    kept: dict[tuple[str, tuple[Source, ...]], Row] = {}
    for row in rows:
        first = kept.setdefault((row.id, row.sources), row)
        if first is not row and replace(row, where=first.where) != first:
            name = row.id or printable(row.sources[0].path)
            raise InputError(
                f"{first.where} and {row.where} both list {name!r}, with different values; "
                "a manifest has one row for each recording"
            )
    return list(kept.values())


def _relative(paths: list[str], home: str) -> list[str]:
    common = os.path.commonprefix(paths)  # noqa: RUF071  (commonpath would break URLs)
    root = posixpath.join(home, "")
    if not root or not common.startswith(root):
        root = common[: common.rfind("/") + 1]
    return [path[len(root) :].replace("://", "/").lstrip("/") for path in paths]


def _state(row: Row, found: Mapping[str, State]) -> State:
    stamps, problem = [], row.problem
    for source in row.sources:
        state = found[source.path]
        stamps.append(state.stamp + "".join(f"#{each}" for each in source.channels or ()))
        if state.problem and not problem:
            problem = f"{state.problem} ({printable(source.path)})"
    return State("+".join(stamps), problem)


def _typed(rows: Sequence[Row]) -> list[dict[str, str | float | int]]:
    names = dict.fromkeys(name for row in rows for name in row.extras)
    columns = {name: typed_column([row.extras.get(name, "") for row in rows]) for name in names}
    return [{name: column[i] for name, column in columns.items()} for i in range(len(rows))]


def typed_column(cells: Sequence[str]) -> Sequence[str | float | int]:
    """Numbers, if every cell is one and no two cells would become the same; otherwise text.

    >>> typed_column(["7", "12"]), typed_column(["7", ""]), typed_column(["007", "12"])
    ([7, 12], [7.0, nan], ['007', '12'])
    """
    distinct = set(cells)
    if all(map(_WHOLE.fullmatch, distinct)):
        return [int(cell) for cell in cells]
    numbers = {cell for cell in distinct if cell.lower() not in _NO_NUMBER}
    if numbers and all(map(_DECIMAL.fullmatch, numbers)):
        values = {cell: float(cell) for cell in numbers}
        if len(set(values.values())) == len(values):  # "1.1" and "1.10" may be two sessions.
            return [values.get(cell, math.nan) for cell in cells]
    return [printable(without_credentials(cell)) for cell in cells]
