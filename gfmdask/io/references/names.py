"""Find the recording that a label file means."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from gfmdask.io.corpus.files import suffix
from gfmdask.io.corpus.folder import AUDIO_SUFFIXES
from gfmdask.io.references.files import LabelFile
from gfmdask.io.urls import printable

Match = tuple[int, list[str]]
"""How loose a match is, from 0, and the ids that match."""


class Names:
    def __init__(self, paths: Mapping[str, str]) -> None:
        """`paths` has the audio's path for each id."""
        self._ids = paths.keys()
        self._by_id: dict[str, list[str]] = defaultdict(list)
        self._by_tail: dict[str, list[str]] = defaultdict(list)
        for id_, path in paths.items():
            self._by_id[_key(id_)].append(id_)
            for tail in {*_tails(_key(id_)), *_tails(_key(_stem(path)))}:
                self._by_tail[tail].append(id_)

    def match(self, file: LabelFile, recording: str) -> Match:
        """By the name that a file gives, or else by the file's own."""
        named = self._first(
            [(self._by_id, recording), (self._by_tail, _stem(recording))], recording
        )
        if len(named[1]) == 1 or any(track.recording != recording for track in file.tracks):
            return named
        own = self._by_file(file)
        return own if own[1] or not recording else named

    def _by_file(self, file: LabelFile) -> Match:
        stem = printable(file.stem)
        whole = printable(file.folder) + _stem(stem)
        beside = self._by_tail.get(_key(whole), [])
        if len(beside) == 1:
            return 0, beside
        # A longer tail of the file's path tells apart the ids that end alike.
        tails = list(_tails(whole))
        longer = [(self._by_tail, tail) for tail in tails if len(tail) >= len(_stem(stem))]
        shorter = [(self._by_id, tail) for tail in tails if len(tail) < len(_stem(stem))]
        return self._first([(self._by_id, stem), *longer, *shorter], stem)

    def _first(self, attempts: list[tuple[dict[str, list[str]], str]], exact: str) -> Match:
        for spelling in (exact, unquote(exact)):  # Exports percent-encode some ids.
            if spelling in self._ids:
                return 1, [spelling]
        for looseness, (index, name) in enumerate(attempts, 2):
            if ids := index.get(_key(name)):
                return looseness, ids
        return 0, []


def _key(name: str) -> str:
    """Without the differences that come from other systems and from formats with no spaces."""
    plain = (
        unicodedata.normalize("NFC", unquote(name)).casefold().replace("\\", "/").replace(" ", "_")
    )
    return plain.removeprefix("./").lstrip("/")


def _stem(path: str) -> str:
    return posixpath.splitext(path)[0] if suffix(path) in AUDIO_SUFFIXES else path


def _tails(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.partition("/")[2]
