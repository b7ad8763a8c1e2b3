"""The recordings in a tar, zip or Parquet file, and what the file says of each."""

import json
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

from gfmdask.errors import InputError
from gfmdask.io.corpus.archives import Packed, TooLarge, tar_files, zip_files
from gfmdask.io.corpus.columns import cells_of
from gfmdask.io.corpus.entry import Member
from gfmdask.io.corpus.files import AUDIO_SUFFIXES, is_wanted, open_file, suffix
from gfmdask.io.text import as_text
from gfmdask.io.urls import printable, remote_errors

SHARD_SUFFIXES = frozenset({".parquet", ".tar", ".tar.gz", ".tgz", ".zip"})
_TEXT_COLUMNS = {".txt": "text", ".cls": "cls"}
_LARGEST_NOTE = 1 << 20  # Bytes. More than that is a document, and no value for a column.


class Sample(NamedTuple):
    member: Member
    name: str
    """The path that it would have if the shard were unpacked where it lies."""
    cells: dict[str, str]
    problem: str = ""
    id: str = ""


class Shard(NamedTuple):
    samples: list[Sample]
    """In the order in which they are stored."""
    problem: str = ""
    """Why some or all of the shard cannot be read."""


def read_shard(path: str, encoding: str | None) -> Shard:
    found: list[Any] = []
    is_parquet, problem = suffix(path) == ".parquet", ""
    try:
        file, size = open_file(path)
        with file, remote_errors():
            if is_parquet:
                found += _parquet_samples(file, size, path)
            else:
                files = zip_files if suffix(path) == ".zip" else tar_files
                for packed in files(file, size, _is_note, encoding):
                    found.append(packed)
    except TooLarge as error:
        return Shard([], str(error))
    except InputError as error:
        problem = str(error)
    except OSError as error:
        problem = f"the shard cannot be read: {error.strerror or error}"
    return Shard(found if is_parquet else _archive_samples(found, encoding), problem)


def without_suffix(path: str) -> str:
    return path[: len(path) - len(suffix(path))]


def _parquet_samples(file: IO[bytes], size: int, path: str) -> Iterator[Sample]:
    from gfmdask.io.corpus.parquet import parquet_rows  # Slow to import.

    shard = without_suffix(posixpath.basename(path))
    for row, (name, values) in enumerate(parquet_rows(file, size)):
        cells = cells_of(values)
        # An absolute path is of the machine that made the shard.
        name = name.replace("\\", "/")
        name = _inside(posixpath.basename(name) if name[:1] == "/" or ":" in name else name)
        member = Member(name or str(row), row)
        yield Sample(member, name or f"{shard}/{row}", cells, id=cells.pop("id", ""))


def _archive_samples(files: Iterable[Packed], encoding: str | None) -> list[Sample]:
    # As in unpacking, a name that is stored twice means the later file.
    named = {_inside(each.member.name): each for each in files}
    notes = defaultdict(list)
    for name, packed in named.items():
        if _is_note(packed.member):
            notes[without_suffix(name)].append(packed)
    samples = []
    for name, packed in named.items():
        if suffix(name) in AUDIO_SUFFIXES and all(map(is_wanted, name.split("/"))):
            # WebDataset's key for a sample ends at the first dot of a file's name.
            folder, file_name = posixpath.split(name)
            key = posixpath.join(folder, file_name.partition(".")[0])
            beside = notes.get(without_suffix(name)) or notes.get(name) or notes.get(key, [])
            try:
                samples.append(
                    Sample(packed.member, name, _cells(beside, encoding), packed.problem)
                )
            except InputError as error:
                samples.append(Sample(packed.member, name, {}, str(error)))
    return sorted(samples, key=lambda each: each.member.start)


def _inside(name: str) -> str:
    """A member's name without what would lead out of a folder, as unpacking programs take it."""
    return "/".join(part for part in name.split("/") if part not in ("", ".", ".."))


def _is_note(member: Member) -> bool:
    ending = suffix(member.name)
    return (ending == ".json" or ending in _TEXT_COLUMNS) and member.size <= _LARGEST_NOTE


def _cells(notes: list[Packed], encoding: str | None) -> dict[str, str]:
    cells: dict[str, str] = {}
    for member, content, problem in sorted(notes, key=lambda each: suffix(each.member.name)):
        name, ending = printable(member.name), suffix(member.name)
        if content is None:
            raise InputError(f"{name}: {problem}")
        text = as_text(content, name, encoding).strip()
        if ending != ".json":
            column = _TEXT_COLUMNS[ending]
            cells[column if cells.get(column, text) == text else ending[1:]] = text
            continue
        try:
            values = json.loads(text or "{}")
            cells |= cells_of(values) if isinstance(values, dict) else {}
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name} is not JSON: {error}") from None
    return cells
