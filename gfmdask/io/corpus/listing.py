"""Tell which kind of corpus was given, and list it."""

import os
import posixpath
from collections.abc import Iterable

from gfmdask.errors import InputError, NoAudioError
from gfmdask.io.corpus.entry import Entry, Source
from gfmdask.io.corpus.files import AUDIO_SUFFIXES, State, is_folder, states, suffix
from gfmdask.io.corpus.folder import list_files, list_folder
from gfmdask.io.corpus.ids import in_final_form
from gfmdask.io.corpus.jsonl import json_rows
from gfmdask.io.corpus.kaldi import kaldi_rows
from gfmdask.io.corpus.manifest import ManifestRow, entries_of
from gfmdask.io.corpus.paths import relative_paths
from gfmdask.io.corpus.patterns import is_pattern, match_pattern
from gfmdask.io.corpus.shards import SHARD_SUFFIXES
from gfmdask.io.corpus.tables import table_rows
from gfmdask.io.text import check_encoding, read_text
from gfmdask.io.urls import Location, absolute, is_url, printable

_SPREADSHEETS = (".xlsx", ".xls", ".ods", ".numbers")


def list_corpus(
    corpus: Location | Iterable[Location], *, encoding: str | None = None, prefix: str = ""
) -> list[Entry]:
    """The recordings of a folder, a file, a shard, a pattern, a manifest or a sequence of files.

    The order is fixed. A fault in one recording becomes its `problem`, and a fault in the
    corpus as a whole an InputError. `encoding` is that of text which is not Unicode, and
    `prefix` goes before each id.
    """
    check_encoding(encoding)
    if not isinstance(prefix, str):
        raise InputError(f"the prefix of the ids must be text, not {prefix!r}")
    if isinstance(corpus, str | bytes | os.PathLike):
        entries = _list_location(absolute(corpus), encoding)
    else:
        entries = _list_paths(list(map(absolute, corpus)), encoding)
    return in_final_form(entries, printable(prefix))


def _list_location(path: str, encoding: str | None) -> list[Entry]:
    if is_folder(path):
        script = posixpath.join(path, "wav.scp")
        return list_folder(path, encoding) if _problem(script) else _list_manifest(script, encoding)
    if problem := _problem(path):
        if not is_pattern(path):
            raise NoAudioError(f"{printable(path)}: {problem}")
        root, files = match_pattern(path)
        if all(state.problem for state in files.values()):
            raise NoAudioError(f"no file that can be read matches {printable(path)}")
        return _list_files(root, files, encoding)
    if suffix(path) in AUDIO_SUFFIXES | SHARD_SUFFIXES:
        return _list_paths([path], encoding)
    return _list_manifest(path, encoding)


def _list_paths(paths: list[str], encoding: str | None) -> list[Entry]:
    if SHARD_SUFFIXES.isdisjoint(map(suffix, paths)):
        rows = [
            ManifestRow(f"path {number}", (Source(path),)) for number, path in enumerate(paths, 1)
        ]
        return entries_of(rows, ["/"])
    found = dict(sorted(states(paths).items()))
    names = relative_paths(list(found), "")
    root = next(iter(found)).removesuffix(names[0])
    return _list_files(root, dict(zip(names, found.values(), strict=True)), encoding)


def _list_files(root: str, files: dict[str, State], encoding: str | None) -> list[Entry]:
    if entries := list_files(root, files, encoding):
        return entries
    raise NoAudioError(
        f"no audio in {printable(root + next(iter(files)))}. A tar or zip must hold audio files, "
        "and Parquet a column of their bytes and paths; save a table of paths as CSV"
    )


def _problem(path: str) -> str:
    return states([path])[path].problem


def _list_manifest(path: str, encoding: str | None) -> list[Entry]:
    kind, home = suffix(path.lower().removesuffix(".gz")), posixpath.dirname(path)
    if kind in _SPREADSHEETS:
        raise InputError(f"{printable(path)} cannot be read as a manifest; save it as CSV")
    # Recipes run from a folder above their manifests; Common Voice keeps its audio in clips/.
    folders = [home, absolute(os.getcwd()), f"{home}/clips", *_parents(home)]
    text = read_text(path, encoding)
    try:
        if kind == ".scp":
            rows = kaldi_rows(text, home, encoding)
        elif kind in (".json", ".jsonl"):
            rows = json_rows(text)
        else:
            rows = table_rows(text, kind)
        return entries_of(rows, folders, home)
    except InputError as error:
        raise type(error)(f"{printable(path)}: {error}") from None


def _parents(folder: str) -> list[str]:
    parts = folder.split("/")
    top = 3 if is_url(folder) else 2
    return ["/".join(parts[:count]) for count in range(len(parts) - 1, top - 1, -1)][:3]
