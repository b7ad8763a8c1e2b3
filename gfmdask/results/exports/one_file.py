"""The formats that hold every recording in one file. Each gives the number of its rows."""

import json
from collections.abc import Callable, Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gfmdask.results.exports.names import as_word
from gfmdask.results.rows import Rows, Tracks
from gfmdask.results.tables import durations, to_arrow
from gfmdask.results.text import as_text, csv_cells, csv_lines, lines

# Large, because the order of ids may be far from the store's: a batch can touch every block.
BATCH_ROWS = 1 << 20
LINE_ROWS = 1 << 16
COLUMNS = ("recording", "tier", "start", "end", "label")


def write_csv(tracks: Tracks, file: BinaryIO) -> int:
    file.write(f"{','.join(COLUMNS)}\n".encode())
    ids = csv_cells(_ids(tracks))
    return _write(file, _batches(tracks), lambda rows: csv_lines(_columns(rows, ids)))


def write_parquet(tracks: Tracks, file: BinaryIO) -> int:
    import pyarrow.parquet as pq

    types = (pa.string(), pa.string(), pa.float64(), pa.float64(), pa.string())
    schema, ids = pa.schema(zip(COLUMNS, types, strict=True)), _ids(tracks)
    texts = ["recording", "tier", "label"]
    with pq.ParquetWriter(file, schema, compression="zstd", use_dictionary=texts) as writer:
        for rows in _batches(tracks):
            writer.write_batch(pa.record_batch(_columns(rows, ids), schema))
    return int(tracks.count.sum())


def write_rttm(tracks: Tracks, file: BinaryIO) -> int:
    ids = _ids(tracks, as_word)

    def text(rows: Rows) -> pa.Buffer:
        labels = to_arrow(rows["label"])
        names = pc.if_else(pc.equal(labels, ""), _segment_names(rows), labels)
        times = rows["start"], " ", durations(rows)
        return lines(
            "SPEAKER ", ids.take(rows.place), " 1 ", *times, " <NA> <NA> ", names, " <NA> <NA>"
        )

    return _write(file, _without_pauses(tracks), text)


def write_kaldi(tracks: Tracks, file: BinaryIO) -> int:
    ids = _ids(tracks, as_word)
    # Kaldi wants its lines in the order of their bytes, which is not quite that of the ids.
    tiers = _tiers(tracks).take(tracks.group)
    prefixes = pc.binary_join_element_wise(ids.take(tracks.place), tiers, "", "-")

    def text(rows: Rows) -> pa.Buffer:
        owners, times = ids.take(rows.place), (rows["start"], " ", rows["end"])
        return lines(owners, "-", _segment_names(rows), " ", owners, " ", *times)

    return _write(file, _without_pauses(tracks[pc.sort_indices(prefixes).to_numpy()]), text)


def write_lhotse(tracks: Tracks, file: BinaryIO) -> int:
    ids = _ids(tracks, lambda name: json.dumps(name)[1:-1])

    def text(rows: Rows) -> pa.Buffer:
        owners = ids.take(rows.place)
        return lines(
            *('{"id": "', owners, "-", _segment_names(rows), '", "recording_id": "', owners),
            *('", "start": ', rows["start"], ', "duration": ', durations(rows), ', "channel": 0'),
            *(', "custom": {"tier": "', _tiers(rows).take(rows.group), '"}}'),
        )

    return _write(file, _without_pauses(tracks), text)


WRITERS = {
    "csv": write_csv,
    "parquet": write_parquet,
    "rttm": write_rttm,
    "lhotse": write_lhotse,
    "kaldi": write_kaldi,
}


def _write(file: BinaryIO, batches: Iterator[Rows], text: Callable[[Rows], pa.Buffer]) -> int:
    count = 0
    for rows in batches:
        file.write(text(rows))
        count += len(rows)
    return count


def _batches(tracks: Tracks) -> Iterator[Rows]:
    for rows in tracks.batches(BATCH_ROWS):
        rows.load("start", "end", "label")
        for first in range(0, len(rows), LINE_ROWS):
            yield rows.where(slice(first, first + LINE_ROWS))


def _without_pauses(tracks: Tracks) -> Iterator[Rows]:
    return (rows.where(rows["label"] != "nonspeech") for rows in _batches(tracks))


def _columns(rows: Rows, ids: pa.Array) -> list[pa.Array | np.ndarray]:
    tiers = _tiers(rows).take(rows.group)
    return [ids.take(rows.place), tiers, rows["start"], rows["end"], to_arrow(rows["label"])]


def _ids(tracks: Tracks, escape: Callable[[str], str] = str) -> pa.Array:
    return pa.array(map(escape, tracks.reader.column("recording")), pa.string())


def _tiers(of: Tracks | Rows) -> pa.Array:
    return pa.array([group.partition("/")[2] for group in of.groups], pa.string())


def _segment_names(rows: Rows) -> pa.Array:
    """Such as changes-00000003, from the segment's number in its recording."""
    numbers = pc.utf8_lpad(as_text(rows.number), 8, "0")
    return pc.binary_join_element_wise(_tiers(rows).take(rows.group), numbers, "-")
