"""The formats that have files for each recording."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gfmdask.results.exports.names import as_path
from gfmdask.results.rows import Extents

BATCH_ROWS = 1 << 18


class Track(NamedTuple):
    recording: str
    tier: str
    segments: list[tuple[float, float, str]]


def file_names(format: str, extents: Extents) -> list[str]:
    """In the order of `contents`."""
    paths = map(as_path, extents.reader.column("recording")[extents.place])
    if format == "textgrid":
        return [
            f"{path}.TextGrid" for path in itertools.islice(paths, 0, None, len(extents.stages))
        ]
    tiers = itertools.cycle(extents.stages)
    return [f"{path}.{tier}.txt" for path, tier in zip(paths, tiers, strict=False)]


def contents(format: str, extents: Extents) -> Iterator[str]:
    if format == "textgrid":
        recordings = itertools.groupby(_whole(extents), lambda track: track.recording)
        return (_textgrid(list(tiers)) for _, tiers in recordings)
    return map(_audacity_labels, _whole(extents))


def _textgrid(extents: list[Track]) -> str:
    from praatio.utilities import textgrid_io

    extent = {"xmin": 0, "xmax": extents[0].segments[-1][1]}
    tiers = [
        {"class": "IntervalTier", "name": track.tier, "entries": track.segments, **extent}
        for track in extents
    ]
    return textgrid_io.getTextgridAsStr({"tiers": tiers, **extent}, "long_textgrid", False)


def _audacity_labels(track: Track) -> str:
    return "".join(f"{start:.6f}\t{end:.6f}\t{label}\n" for start, end, label in track.segments)


def _whole(extents: Extents) -> Iterator[Track]:
    """Each track in one piece, however the batches cut it."""
    segments = itertools.chain.from_iterable(
        zip(rows["start"].tolist(), rows["end"].tolist(), rows["label"], strict=True)
        for rows in extents.batches(BATCH_ROWS)
    )
    ids = extents.reader.column("recording")[extents.place]
    tiers = np.array(extents.stages, object)[extents.stage]
    for recording, tier, count in zip(ids, tiers, extents.count, strict=True):
        yield Track(recording, tier, list(itertools.islice(segments, count)))
