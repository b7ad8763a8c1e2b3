"""Give each recording its labels from a reference, and account for those that are left over."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gfmdask.errors import InputError
from gfmdask.io.corpus.files import is_folder, states, walk
from gfmdask.io.references.files import READERS, LabelFile, format_of, read_label_file
from gfmdask.io.references.names import Names
from gfmdask.io.references.track import NotLabels, Track, track_of
from gfmdask.io.urls import Location, absolute, printable

_TIMIT_RATE = 16_000
_SHORTEST_TYPICAL_LABEL = 0.001


@dataclass
class Reference:
    tracks: dict[str, dict[str, Track]] = field(default_factory=dict)
    """By the reference's tier, then by recording id, in seconds."""
    files: dict[tuple[str, str], str] = field(default_factory=dict)
    """The file that each track came from, by its tier and recording id."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Why each of the reference's other recordings cannot be used."""


class _Claim(NamedTuple):
    """A track that a file offers for a recording."""

    rank: tuple[int, int]
    called: str
    file: LabelFile
    track: Track


def read_reference(location: Location, recordings: pd.DataFrame) -> Reference:
    """The labels in a file or a folder, for the rows of a store's `recordings`."""
    names = Names(dict(zip(recordings.index, recordings["path"], strict=True)))
    rows = recordings[["status", "duration", "rate", "message"]].to_dict("index")
    files = list(_label_files(absolute(location)))
    reference = Reference()
    for (tier, id_), claims in sorted(_claims(files, names, reference.skipped).items()):
        claim = _settled(claims, id_, reference.skipped)
        track = _in_seconds(claim.track, rows[id_])
        if fault := _fault(track, rows[id_]):
            reference.skipped[claim.called] = fault
        else:
            reference.tracks.setdefault(tier, {})[id_] = track
            reference.files[tier, id_] = claim.file.path
    labelled = {id_ for _, id_ in reference.files}
    for file in files:
        if not file.tracks and not labelled.issuperset(names.match(file, "")[1]):
            reference.skipped[printable(file.name)] = "it holds no labels with times"
    return reference


def _claims(
    files: list[LabelFile], names: Names, skipped: dict[str, str]
) -> dict[tuple[str, str], list[_Claim]]:
    """By tier and recording id."""
    claims = defaultdict(list)
    for file in files:
        for track in file.tracks:
            looseness, ids = names.match(file, track.recording)
            called = track.recording or printable(file.name)
            if len(ids) == 1:
                rank = looseness, list(READERS).index(format_of(file.path))
                claims[track.name, ids[0]].append(_Claim(rank, called, file, track))
            elif ids:
                skipped[called] = f"matches {len(ids)} recordings, such as {ids[0]!r}"
            else:
                skipped[called] = "matches no recording"
    return claims


def _settled(claims: list[_Claim], id_: str, skipped: dict[str, str]) -> _Claim:
    """The closest match. Rows of its file that spell the recording another way join it."""
    best, *others = sorted(claims, key=lambda claim: claim.rank)
    track = best.track
    for other in others:
        if other.file is best.file:
            track = track_of(track.name, track.recording, track.rows + other.track.rows)
        elif not np.array_equal(other.track.spans, best.track.spans):
            name = printable(other.file.name)
            where = f"{other.called} in {name}" if other.track.recording else name
            skipped[where] = f"{printable(best.file.name)} labels {id_!r} too"
    return best._replace(track=track)


def _label_files(path: str) -> Iterator[LabelFile]:
    """In a folder, a file that holds something else is given with no tracks."""
    if not is_folder(path):
        if problem := states([path])[path].problem:
            raise InputError(f"{printable(path)}: {problem}")
        yield read_label_file(path)
        if format_of(path) == ".rttm":
            with suppress(FileNotFoundError):
                yield read_label_file(posixpath.splitext(path)[0] + ".uem")
        return
    found = walk(path, {*READERS, ".gz"})
    if not found:
        raise InputError(
            f"no labels in {printable(path)}. Looked for files that end in {' '.join(READERS)}"
        )
    for name, state in found.items():
        if state.problem:
            raise InputError(f"{printable(f'{path}/{name}')}: {state.problem}")
        try:
            yield read_label_file(f"{path}/{name}", name)
        except NotLabels:
            yield LabelFile(f"{path}/{name}", name, [])


def _in_seconds(track: Track, row: dict[Any, Any]) -> Track:
    if not track.in_samples or row["status"] != "ok":
        return track
    # TIMIT's labels stay at 16 kHz when its audio is resampled.
    own, timit = (track.spans.max() / rate / row["duration"] for rate in (row["rate"], _TIMIT_RATE))
    resampled = 0.75 < timit < 1.01 and abs(timit - 1) < abs(own - 1)
    rate = _TIMIT_RATE if resampled else row["rate"]
    return replace(track, spans=track.spans / rate, in_samples=False)


def _fault(track: Track, row: dict[Any, Any]) -> str:
    if row["status"] != "ok":
        return f"the recording has no results ({row['status']})"
    if not len(track.spans) or track.name == "uem":
        return ""
    end, lengths = track.spans.max(), np.diff(track.spans)
    if end > 1.5 * row["duration"] + 1 and "cut short" not in row["message"]:
        return (
            f"its labels run to {end:g} s, but the recording lasts {row['duration']:g} s; "
            "are they for other audio, or in other units?"
        )
    if lengths.any() and np.median(lengths[lengths > 0]) < _SHORTEST_TYPICAL_LABEL:
        return "most of its labels last under a millisecond; are they in other units?"
    return ""
