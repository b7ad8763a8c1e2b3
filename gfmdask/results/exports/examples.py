"""What a training set says of each clip: its place, speaker, quality and the manifest's columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pydantic_core

from gfmdask.io.store.reader import StoreReader
from gfmdask.results import quality
from gfmdask.results.exports.clips import Clip, plan_clips
from gfmdask.results.spans import channels_of, places_of
from gfmdask.results.tables import to_arrow

# Names that a set gives a meaning, so that no column of a manifest may have them. A manifest's
# text is that of the whole recording.
TAKEN = {"audio_filepath", "offset", "duration", "source_start", "id", "text"}
# A query's columns that the set has in another form.
REPLACED = {"start", "end", "tier", *TAKEN} - {"text"}
BATCH = 4096  # Rows that are Python objects at once.


class Examples:
    """The distinct clips of some spans, and the fields of each."""

    def __init__(self, reader: StoreReader, spans: pa.Table, rate: int | None) -> None:
        table = _describe(reader, spans)
        reader.check_current()
        planned = plan_clips(reader, table, rate)
        self._table = table.drop_columns(["start", "end"])
        self._rows = {clip.name: row for row, clip in enumerate(planned)}
        self.clips = [planned[row] for row in self._rows.values()]

    def described(self, clips: list[Clip] | None = None) -> Iterator[tuple[Clip, dict[str, Any]]]:
        """These clips, or all, with their fields."""
        clips = self.clips if clips is None else clips
        for first in range(0, len(clips), BATCH):
            batch = clips[first : first + BATCH]
            rows = self._table.take([self._rows[clip.name] for clip in batch]).to_pylist()
            for clip, fields in zip(batch, rows, strict=True):
                yield clip, {"duration": clip.duration, "source_start": clip.start, **fields}


def as_json(fields: dict[str, Any]) -> bytes:
    """JSON has no NaN or infinity, so they become null.

    >>> as_json({"día": [float("nan"), 1.5]}).decode()
    '{"día":[null,1.5]}'
    """
    return pydantic_core.to_json(fields, inf_nan_mode="null", bytes_mode="base64", fallback=str)


def _describe(reader: StoreReader, spans: pa.Table) -> pa.Table:
    """The spans with a `channel`, a `speaker`, their quality and their recordings' own columns."""
    place = places_of(reader, spans)
    start, end = (spans[name].to_numpy() for name in ("start", "end"))
    found, voices = _from_tiers(reader, place, start, end)
    channel = channels_of(spans) if "channel" in spans.column_names else found["channel"]
    measured = np.isnan(found["peak_db"]) | (channel != found["channel"])
    measured &= (channel >= 0) & (channel <= reader.column("channels")[place])
    where = (each[measured] for each in (place, start, end, channel))
    for name, values in quality.quality_of(reader, *where).items():
        found[name][measured] = values
    given = {name: to_arrow(reader.column(name)[place]) for name in reader.manifest_columns}
    if "speaker" in given:
        named = np.array(given["speaker"].cast(pa.string()).fill_null(""), object)
        found["speaker"] = np.where((voices < 2) & (named != ""), named, found["speaker"])
    columns = {name: spans[name] for name in ("recording", "start", "end")}
    columns |= {name: to_arrow(values) for name, values in (found | {"channel": channel}).items()}
    # By way of text, a float32 keeps its few digits.
    columns |= {name: columns[name].cast(pa.string()).cast(pa.float64()) for name in quality.NAMES}
    for name, values in given.items():
        columns[f"manifest_{name}" if name in {*columns, *TAKEN} else name] = values
    others = (name for name in spans.column_names if name not in {*columns, *REPLACED})
    # SELECT * also gives the columns of other tiers, which are empty here.
    filled = (name for name in others if spans[name].null_count < len(spans))
    return pa.table(columns | {name: spans[name] for name in filled})


def _from_tiers(
    reader: StoreReader, place: np.ndarray, start: np.ndarray, end: np.ndarray
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each span's speaker, an utterance's channel and quality, and the voices in its recording."""
    found = {"speaker": np.full(len(place), None), "channel": np.zeros(len(place), int)}
    found |= {name: np.full(len(place), np.nan, np.float32) for name in quality.NAMES}
    voices, order = np.zeros(len(place), int), np.argsort(place, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(place[order], prepend=-1)))[1:]:
        id_ = reader.column("recording")[place[own[0]]]
        if not (turns := _rows(reader, id_, "speakers")):
            continue
        names = np.unique(turns["label"]).tolist()
        talk = np.array([_talk_in(turns, name, start[own], end[own]) for name in names])
        labels = np.array([None, *names])[(talk.argmax(axis=0) + 1) * talk.any(axis=0)]
        for rows in filter(None, (turns, _rows(reader, id_, "utterances"))):
            at = {
                span: row for row, span in enumerate(zip(rows["start"], rows["end"], strict=True))
            }
            row = np.array([at.get(span, -1) for span in zip(start[own], end[own], strict=True)])
            labels[row >= 0] = rows["label"][row[row >= 0]].tolist()
            for name in found.keys() & rows.keys():
                found[name][own[row >= 0]] = rows[name][row[row >= 0]]
        found["speaker"][own] = [label and f"{id_}-{label}" for label in labels]
        voices[own] = len(names)
    return found, voices


def _rows(reader: StoreReader, recording: str, tier: str) -> dict[str, np.ndarray] | None:
    """None if there is none, or if the tier is the user's own."""
    if not (reader.has_built_in(tier) and reader.recording(recording).has(tier)):
        return None
    rows = reader.segments(recording, tier, reader.tier(tier).flat_columns)
    return rows if len(rows["start"]) else None


def _talk_in(
    turns: dict[str, np.ndarray], speaker: str, start: np.ndarray, end: np.ndarray
) -> np.ndarray:
    """The seconds for which the speaker talks in each span."""
    edges = np.column_stack([turns["start"], turns["end"]])[turns["label"] == speaker]
    so_far = np.r_[0, np.diff(edges)[:, 0].cumsum()].repeat(2)[1:-1]
    return np.diff(np.interp([start, end], edges.ravel(), so_far), axis=0)[0]
