"""The formats that have files for each recording."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gfmdask.results.exports.names import as_path
from gfmdask.results.rows import Tracks

BATCH_ROWS = 1 << 18


class Track(NamedTuple):
    recording: str
    tier: str
    segments: list[tuple[float, float, str]]


def file_names(format: str, tracks: Tracks) -> list[str]:
    """In the order of `contents`."""
    paths = map(as_path, tracks.reader.column("recording")[tracks.place])
    if format == "textgrid":
        return [f"{path}.TextGrid" for path in itertools.islice(paths, 0, None, len(tracks.groups))]
    tiers = itertools.cycle(tracks.tiers)
    return [f"{path}.{tier}.txt" for path, tier in zip(paths, tiers, strict=False)]


def contents(format: str, tracks: Tracks) -> Iterator[str]:
    if format == "textgrid":
        recordings = itertools.groupby(_whole(tracks), lambda track: track.recording)
        return (_textgrid(list(tiers)) for _, tiers in recordings)
    return map(_audacity_labels, _whole(tracks))


def _textgrid(tracks: list[Track]) -> str:
    from praatio.utilities import textgrid_io

    extent = {"xmin": 0, "xmax": tracks[0].segments[-1][1]}
    tiers = [
        {"class": "IntervalTier", "name": track.tier, "entries": track.segments, **extent}
        for track in tracks
    ]
    return textgrid_io.getTextgridAsStr({"tiers": tiers, **extent}, "long_textgrid", False)


def _audacity_labels(track: Track) -> str:
    return "".join(f"{start:.6f}\t{end:.6f}\t{label}\n" for start, end, label in track.segments)


def _whole(tracks: Tracks) -> Iterator[Track]:
    """Each track in one piece, however the batches cut it."""
    segments = itertools.chain.from_iterable(
        zip(rows["start"].tolist(), rows["end"].tolist(), rows["label"], strict=True)
        for rows in tracks.batches(BATCH_ROWS)
    )
    ids = tracks.reader.column("recording")[tracks.place]
    tiers = np.array(tracks.tiers, object)[tracks.group]
    for recording, tier, count in zip(ids, tiers, tracks.count, strict=True):
        yield Track(recording, tier, list(itertools.islice(segments, count)))
