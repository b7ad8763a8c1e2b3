"""Tell which kind of corpus was given, and list it."""

import os
import posixpath
from collections.abc import Iterable

from gfmdask.errors import InputError, NoAudioError
from gfmdask.io.corpus.entry import Entry, Source
from gfmdask.io.corpus.files import is_folder, states, suffix
from gfmdask.io.corpus.folder import AUDIO_SUFFIXES, list_folder
from gfmdask.io.corpus.kaldi import kaldi_rows
from gfmdask.io.corpus.manifest import Row, entries_of
from gfmdask.io.corpus.tables import table_rows
from gfmdask.io.text import read_text
from gfmdask.io.urls import Location, absolute, is_url, printable

_SPREADSHEETS = (".xlsx", ".xls", ".ods", ".numbers", ".parquet")


def list_corpus(corpus: Location | Iterable[Location]) -> list[Entry]:
    """The recordings of a folder, an audio file, a manifest or a sequence of audio files.

    The order is fixed. A fault in one recording becomes its `problem`, and a fault in the
    corpus as a whole an InputError.
    """
    if not isinstance(corpus, str | bytes | os.PathLike):
        paths = enumerate(map(absolute, corpus), 1)
        return entries_of([Row(f"path {i}", (Source(path),)) for i, path in paths], ["/"])
    path = absolute(corpus)
    if is_folder(path):
        script = posixpath.join(path, "wav.scp")
        return list_folder(path) if _problem(script) else _list_manifest(script)
    if problem := _problem(path):
        raise NoAudioError(f"{printable(path)}: {problem}")
    if suffix(path) in AUDIO_SUFFIXES:
        return list_corpus([path])
    return _list_manifest(path)


def _problem(path: str) -> str:
    return states([path])[path].problem


def _list_manifest(path: str) -> list[Entry]:
    kind, home = suffix(path.lower().removesuffix(".gz")), posixpath.dirname(path)
    if kind in _SPREADSHEETS:
        raise InputError(f"{printable(path)} cannot be read as a manifest; save it as CSV")
    # Recipes run from a folder above their manifests; Common Voice keeps its audio in clips/.
    folders = [home, os.getcwd(), f"{home}/clips", *_parents(home)]
    text = read_text(path)
    try:
        if kind == ".scp":
            rows = kaldi_rows(text, home)
        elif kind in (".json", ".jsonl"):
            from gfmdask.io.corpus.lhotse import lhotse_rows  # Building its models takes time.

            rows = lhotse_rows(text)
        else:
            rows = table_rows(text, kind)
        return entries_of(rows, folders, home)
    except InputError as error:
        raise type(error)(f"{printable(path)}: {error}") from None


def _parents(folder: str) -> list[str]:
    parts = folder.split("/")
    top = 3 if is_url(folder) else 2
    return ["/".join(parts[:count]) for count in range(len(parts) - 1, top - 1, -1)][:3]
