"""Give each recording its labels from a reference, and account for those that are left over."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from gfmdask.errors import InputError
from gfmdask.io.corpus.files import is_folder, walk
from gfmdask.io.references.files import READERS, LabelFile, format_of, read_label_file
from gfmdask.io.references.names import Names
from gfmdask.io.references.track import NotLabels, Track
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


def read_reference(location: Location, recordings: pd.DataFrame) -> Reference:
    """The labels in a file or a folder, for the rows of a store's `recordings`."""
    names = Names(dict(zip(recordings.index, recordings["path"], strict=True)))
    rows = recordings[["status", "duration", "rate", "message"]].to_dict("index")
    reference, claims = Reference(), defaultdict(list)
    for file in _label_files(absolute(location)):
        matches = {name: names.match(file, name) for name in {t.recording for t in file.tracks}}
        for track in file.tracks:
            looseness, ids = matches[track.recording]
            called = track.recording or printable(file.name)
            if len(ids) == 1:
                rank = looseness, list(READERS).index(format_of(file.path))
                claims[track.name, ids[0]].append((rank, called, file, track))
            elif ids:
                reference.skipped[called] = f"matches {len(ids)} recordings, such as {ids[0]!r}"
            else:
                reference.skipped[called] = "matches no recording"
    for (tier, id_), rivals in sorted(claims.items()):
        (_, called, file, track), *others = sorted(rivals, key=lambda rival: rival[0])
        for _, other, other_file, other_track in others:
            if not np.array_equal(other_track.spans, track.spans):
                where = f"{other} in {other_file.name}" if other_track.recording else other
                reference.skipped[printable(where)] = f"{printable(file.name)} labels {id_!r} too"
        track = _in_seconds(track, rows[id_])
        if fault := _fault(track, rows[id_]):
            reference.skipped[called] = fault
        else:
            reference.tracks.setdefault(tier, {})[id_] = track
            reference.files[tier, id_] = file.path
    return reference


def _label_files(path: str) -> Iterator[LabelFile]:
    if not is_folder(path):
        yield read_label_file(path)
        if format_of(path) == ".rttm":
            with suppress(FileNotFoundError):
                yield read_label_file(posixpath.splitext(path)[0] + ".uem")
        return
    found = False
    for name, state in walk(path, {*READERS, ".gz"}).items():
        if state.problem:
            raise InputError(f"{printable(f'{path}/{name}')}: {state.problem}")
        with suppress(NotLabels):
            yield read_label_file(f"{path}/{name}", name)
            found = True
    if not found:
        raise InputError(
            f"no labels with times in {printable(path)}. Looked for files that end in "
            + " ".join(READERS)
        )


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
