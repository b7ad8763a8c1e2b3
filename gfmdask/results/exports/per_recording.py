"""The formats that have files for each recording."""

import itertools
import re
from collections.abc import Iterator

import numpy as np

from gfmdask.io.escaping import as_path
from gfmdask.io.references import Labels
from gfmdask.io.references.eaf import write_eaf
from gfmdask.io.references.textgrid import write_textgrid
from gfmdask.io.store.stored_recording import StoredRecording
from gfmdask.results.rows import Extents

BATCH_ROWS = 1 << 18
_SUFFIXES = {"textgrid": "TextGrid", "eaf": "eaf"}


def file_names(format: str, extents: Extents) -> list[str]:
    """For each extent, the file that it goes in."""
    paths = map(as_path, extents.reader.column("recording")[extents.place])
    if format in _SUFFIXES:
        return [f"{path}.{_SUFFIXES[format]}" for path in paths]
    tiers = [as_path(tier).replace("/", "%2F") for tier in extents.stages]
    return [f"{path}.{tiers[stage]}.txt" for path, stage in zip(paths, extents.stage, strict=True)]


def contents(format: str, extents: Extents) -> Iterator[str]:
    """The text of each file, in the order of `file_names`."""
    if format not in _SUFFIXES:
        yield from (_audacity_labels(labels) for _, labels in _whole(extents))
        return
    for place, group in itertools.groupby(_whole(extents), lambda each: each[0]):
        recording, tiers = StoredRecording(extents.reader, place), [each for _, each in group]
        offset = recording["source_offset"] if "source_offset" in extents.reader.columns else 0.0
        if format == "eaf":
            yield write_eaf(tiers, recording["path"].split("\n"), offset)
        else:
            yield write_textgrid(tiers, recording["duration"], offset)


def _audacity_labels(labels: Labels) -> str:
    """A label there is one line."""
    rows = ((start, end, re.sub(r"[\t\r\n]", " ", label)) for start, end, label in labels.rows)
    return "".join(f"{start:.6f}\t{end:.6f}\t{label}\n" for start, end, label in rows)


def _whole(extents: Extents) -> Iterator[tuple[int, Labels]]:
    """Each extent's place and its rows in one piece, however the batches cut it."""
    reader = extents.reader
    rows = itertools.chain.from_iterable(
        zip(batch["start"].tolist(), batch["end"].tolist(), batch["label"], strict=True)
        for batch in extents.batches(BATCH_ROWS)
    )
    for place, stage, count in np.column_stack([extents.place, extents.stage, extents.count]):
        tier = extents.stages[stage]
        if count:
            yield int(place), Labels.of(tier, itertools.islice(rows, count))
        else:
            yield int(place), Labels.of(tier, [], is_points=reader.tier(tier).points)
