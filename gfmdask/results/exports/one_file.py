"""The formats that hold every recording in one file. Each gives the number of its rows."""

import json
from collections.abc import Callable, Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gfmdask.io.escaping import as_word
from gfmdask.results.exports.kaldi import write_segments
from gfmdask.results.exports.sources import Origin, Sources
from gfmdask.results.exports.words import each_text, names_speaker, numbers, transcripts
from gfmdask.results.rows import Extents, Rows
from gfmdask.results.tables import durations, to_arrow
from gfmdask.results.text import csv_cells, csv_lines, lines

# Large, because the order of ids may be far from the store's: a batch can touch every block.
BATCH_ROWS = 1 << 20
LINE_ROWS = 1 << 16
_COLUMNS = {"recording": "string", "tier": "string", "start": "f8", "end": "f8", "label": "string"}
_SOURCE_COLUMNS = {"source_id": "string", "source_channel": "i8", "source_offset": "f8"}


def write_csv(extents: Extents, file: BinaryIO) -> int:
    table = _Table(extents, csv_cells)
    file.write(f"{','.join(table.schema.names)}\n".encode())
    return _write(file, _batches(extents), lambda rows: csv_lines(table.columns(rows)))


def write_parquet(extents: Extents, file: BinaryIO) -> int:
    import pyarrow.parquet as pq

    table = _Table(extents, lambda texts: texts)
    schema, texts = table.schema, ["recording", "tier", "label", "source_id"]
    with pq.ParquetWriter(file, schema, compression="zstd", use_dictionary=texts) as writer:
        for rows in _batches(extents):
            writer.write_batch(pa.record_batch(table.columns(rows), schema))
    return int(extents.count.sum())


def write_rttm(extents: Extents, file: BinaryIO) -> int:
    sources, ids = Sources(extents), _ids(extents, as_word)
    is_whole = sources.ids == extents.reader.column("recording")

    def text(rows: Rows) -> pa.Buffer:
        located, is_blank = sources.locate(rows), rows["label"] == ""
        names = pc.if_else(
            is_blank, _segment_names(rows, as_word), each_text(rows["label"], as_word)
        )
        # The channels and parts of a file number their speakers apart.
        is_shared = (is_blank | names_speaker(rows)) & ~is_whole[rows.place]
        if is_shared.any():
            names = pc.if_else(is_shared, _hyphened(ids.take(rows.place), names), names)
        source = located.texts(lambda each: f"{as_word(each.id)} {each.channels[0]}")
        times = located.start, " ", durations(rows)
        return lines("SPEAKER ", source, " ", *times, " <NA> <NA> ", names, " <NA> <NA>")

    return _write(file, _without_pauses(extents), text)


def write_lhotse(extents: Extents, file: BinaryIO) -> int:
    sources, ids = Sources(extents), _ids(extents, _in_json)

    def text(rows: Rows) -> pa.Buffer:
        located, owners = sources.locate(rows), ids.take(rows.place)
        speakers = _hyphened(owners, each_text(rows["label"], _in_json))
        said = transcripts(rows)
        return lines(
            *('{"id": "', owners, "-", _segment_names(rows, _in_json), '", "recording_id": "'),
            *(located.texts(lambda each: _in_json(each.id)), '", "start": ', located.start),
            *(', "duration": ', durations(rows), ', "channel": ', located.texts(_lhotse_channel)),
            _json_field("speaker", speakers, names_speaker(rows)),
            _json_field("text", each_text(said, _in_json), (said != "") & ~names_speaker(rows)),
            *(', "custom": {"tier": "', _tiers(rows, _in_json), '"}}'),
        )

    return _write(file, _without_pauses(extents), text)


WRITERS = {
    "csv": write_csv,
    "parquet": write_parquet,
    "rttm": write_rttm,
    "lhotse": write_lhotse,
    "kaldi": write_segments,
}


def _write(file: BinaryIO, batches: Iterator[Rows], text: Callable[[Rows], pa.Buffer]) -> int:
    count = 0
    for rows in batches:
        file.write(text(rows))
        count += len(rows)
    return count


def _batches(extents: Extents) -> Iterator[Rows]:
    for rows in extents.batches(BATCH_ROWS):
        rows.load("start", "end", "label")
        for first in range(0, len(rows), LINE_ROWS):
            yield rows.where(slice(first, first + LINE_ROWS))


def _without_pauses(extents: Extents) -> Iterator[Rows]:
    return (rows.where(~rows.is_pause()) for rows in _batches(extents))


class _Table:
    """Times count from each recording's start, so a part of a file also says where that is."""

    def __init__(self, extents: Extents, quote: Callable[[pa.Array], pa.Array]) -> None:
        self._sources, self._quote, self._ids = Sources(extents), quote, quote(_ids(extents))
        self._has_parts = bool(self._sources.offsets[extents.place].any())
        self.schema = pa.schema(
            (_COLUMNS | _SOURCE_COLUMNS if self._has_parts else _COLUMNS).items()
        )

    def columns(self, rows: Rows) -> list[pa.Array | np.ndarray]:
        tiers = self._quote(pa.array(rows.stages, pa.string())).take(rows.stage)
        labels = self._quote(to_arrow(rows["label"]))
        columns = [self._ids.take(rows.place), tiers, rows["start"], rows["end"], labels]
        if self._has_parts:
            located = self._sources.locate(rows)
            channels = np.array([each.channels[0] * each.is_chosen for each in located.origins])
            ids = self._quote(located.texts(lambda each: each.id))
            columns += [ids, channels[located.which], self._sources.offsets[rows.place]]
        return columns


def _ids(extents: Extents, escape: Callable[[str], str] = str) -> pa.Array:
    return pa.array(map(escape, extents.reader.column("recording")), pa.string())


def _tiers(rows: Rows, escape: Callable[[str], str]) -> pa.Array:
    return pa.array(map(escape, rows.stages), pa.string()).take(rows.stage)


def _segment_names(rows: Rows, escape: Callable[[str], str]) -> pa.Array:
    """Such as changes-00000003, from the segment's number in its recording."""
    return _hyphened(_tiers(rows, escape), numbers(rows))


def _hyphened(firsts: pa.Array, seconds: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(firsts, seconds, "-")


def _in_json(text: str) -> str:
    return json.dumps(text)[1:-1]


def _json_field(name: str, values: pa.Array, is_given: np.ndarray) -> pa.Array:
    return pc.if_else(is_given, pc.binary_join_element_wise(f', "{name}": "', values, '"', ""), "")


def _lhotse_channel(origin: Origin) -> str:
    """Lhotse counts from 0, and lists the channels of a mix."""
    channels = [number - 1 for number in origin.channels]
    return str(channels if channels[1:] else channels[0])
