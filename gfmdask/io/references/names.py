"""Find the recording that a label file means."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from gfmdask.io.corpus.files import AUDIO_SUFFIXES, suffix
from gfmdask.io.escaping import as_path
from gfmdask.io.references.files import LabelFile
from gfmdask.io.references.parts import RecordingFacts
from gfmdask.io.urls import printable

# These name a source and its channel, and count time from the start of its file.
_NAME_SOURCES = (".rttm", ".ctm", ".jsonl", ".uem", "segments")

Match = tuple[int, list[str]]
"""How loose a match is, from 0, and the ids that match."""


class Names:
    def __init__(self, targets: Mapping[str, RecordingFacts]) -> None:
        """`targets` are by recording id."""
        self.targets = targets
        self._in_excerpts = {each.source_id for each in targets.values() if each.source_offset}
        self._by_id: dict[str, list[str]] = defaultdict(list)
        self._by_source: dict[str, list[str]] = defaultdict(list)
        self._by_tail: dict[str, list[str]] = defaultdict(list)
        for id_, target in targets.items():
            spellings = {_key(id_), _key(as_path(id_))}  # An export shortens a long name.
            for spelling in spellings:
                self._by_id[spelling].append(id_)
            self._by_source[_key(target.source_id)].append(id_)
            paths = {*spellings, _key(_stem(target.path))}
            for tail in {tail for path in paths for tail in _tails(path)}:
                self._by_tail[tail].append(id_)

    def match(self, file: LabelFile, recording: str) -> Match:
        """By the name that a file gives, or else by the file's own."""
        sourced = self._by_source.get(_key(recording), [])
        if file.format in _NAME_SOURCES and sourced and self.are_parts(sourced, by_channel=True):
            return 1, sourced
        attempts = [(self._by_id, recording), (self._by_source, recording)]
        named = self._first([*attempts, (self._by_tail, _stem(recording))], recording)
        # An ELAN file's link tells neither a folder nor a channel, so its own name comes first.
        is_clear = len(named[1]) == 1 and file.format != ".eaf"
        if is_clear or any(labels.recording != recording for labels in file.tiers):
            return named
        own = self._by_file(file)
        return own if own[1] or not recording else named

    def are_parts(self, ids: list[str], *, by_channel: bool) -> bool:
        """Whether all are excerpts of one source or, if `by_channel`, its channels too."""
        targets = [self.targets[id_] for id_ in ids]
        channels = {each.source_channel for each in targets}
        if len({each.path for each in targets}) == 1:
            return by_channel or len(channels) == 1
        sources = {each.source_id for each in targets}  # A source may have a file for each channel.
        return by_channel and len(sources) == 1 and len(channels) == len(ids) and 0 not in channels

    def is_excerpt(self, id_: str) -> bool:
        """Whether a recording starts late in its source, or shares that with one that does."""
        return self.targets[id_].source_id in self._in_excerpts

    def names_source(self, file: LabelFile, recording: str, id_: str) -> bool:
        """Whether labels are for the audio file that a recording is from, by their name."""
        target = self.targets[id_]
        sources = {_last(target.source_id), _last(target.path)}
        if file.format in _NAME_SOURCES and _last(recording) in sources:
            return True
        said = {_last(recording), _last(printable(file.stem))}
        return _last(id_) not in said and not said.isdisjoint(sources)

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
        return self._first([(self._by_id, stem), (self._by_source, stem), *longer, *shorter], stem)

    def _first(self, attempts: list[tuple[dict[str, list[str]], str]], exact: str) -> Match:
        for spelling in (exact, unquote(exact)):  # Exports percent-encode some ids.
            if spelling in self.targets:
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


def _last(name: str) -> str:
    return _key(_stem(name)).rpartition("/")[2]


def _tails(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.partition("/")[2]
