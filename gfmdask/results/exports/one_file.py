"""The formats that hold every recording in one file. Each gives the number of its rows."""

import json
from collections.abc import Callable, Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gfmdask.io.escaping import as_word
from gfmdask.results.rows import Extents, Rows
from gfmdask.results.tables import durations, to_arrow
from gfmdask.results.text import as_text, csv_cells, csv_lines, lines

# Large, because the order of ids may be far from the store's: a batch can touch every block.
BATCH_ROWS = 1 << 20
LINE_ROWS = 1 << 16
COLUMNS = ("recording", "tier", "start", "end", "label")


def write_csv(extents: Extents, file: BinaryIO) -> int:
    file.write(f"{','.join(COLUMNS)}\n".encode())
    ids = csv_cells(_ids(extents))
    return _write(file, _batches(extents), lambda rows: csv_lines(_columns(rows, ids, csv_cells)))


def write_parquet(extents: Extents, file: BinaryIO) -> int:
    import pyarrow.parquet as pq

    types = (pa.string(), pa.string(), pa.float64(), pa.float64(), pa.string())
    schema, ids = pa.schema(zip(COLUMNS, types, strict=True)), _ids(extents)
    texts = ["recording", "tier", "label"]
    with pq.ParquetWriter(file, schema, compression="zstd", use_dictionary=texts) as writer:
        for rows in _batches(extents):
            writer.write_batch(pa.record_batch(_columns(rows, ids), schema))
    return int(extents.count.sum())


def write_rttm(extents: Extents, file: BinaryIO) -> int:
    ids = _ids(extents, as_word)

    def text(rows: Rows) -> pa.Buffer:
        words = to_arrow(rows["label"]).dictionary_encode()
        labels = pa.array(map(as_word, words.dictionary.to_pylist()), pa.string()).take(
            words.indices
        )
        names = pc.if_else(pc.equal(labels, ""), _segment_names(rows), labels)
        times = rows["start"], " ", durations(rows)
        return lines(
            "SPEAKER ", ids.take(rows.place), " 1 ", *times, " <NA> <NA> ", names, " <NA> <NA>"
        )

    return _write(file, _without_pauses(extents), text)


def write_kaldi(extents: Extents, file: BinaryIO) -> int:
    ids = _ids(extents, as_word)
    # Kaldi wants its lines in the order of their bytes, which is not quite that of the ids.
    tiers = _tier_words(extents)
    prefixes = pc.binary_join_element_wise(ids.take(extents.place), tiers, "", "-")

    def text(rows: Rows) -> pa.Buffer:
        owners, times = ids.take(rows.place), (rows["start"], " ", rows["end"])
        return lines(owners, "-", _segment_names(rows), " ", owners, " ", *times)

    return _write(file, _without_pauses(extents[pc.sort_indices(prefixes).to_numpy()]), text)


def write_lhotse(extents: Extents, file: BinaryIO) -> int:
    ids = _ids(extents, lambda name: json.dumps(name)[1:-1])

    def text(rows: Rows) -> pa.Buffer:
        owners = ids.take(rows.place)
        return lines(
            *('{"id": "', owners, "-", _segment_names(rows), '", "recording_id": "', owners),
            *('", "start": ', rows["start"], ', "duration": ', durations(rows), ', "channel": 0'),
            *(', "custom": {"tier": "', _tier_words(rows), '"}}'),
        )

    return _write(file, _without_pauses(extents), text)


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


def _batches(extents: Extents) -> Iterator[Rows]:
    for rows in extents.batches(BATCH_ROWS):
        rows.load("start", "end", "label")
        for first in range(0, len(rows), LINE_ROWS):
            yield rows.where(slice(first, first + LINE_ROWS))


def _without_pauses(extents: Extents) -> Iterator[Rows]:
    return (rows.where(~rows.is_pause()) for rows in _batches(extents))


def _columns(
    rows: Rows, ids: pa.Array, quote: Callable[[pa.Array], pa.Array] = lambda texts: texts
) -> list[pa.Array | np.ndarray]:
    tiers = quote(pa.array(rows.stages, pa.string())).take(rows.stage)
    return [ids.take(rows.place), tiers, rows["start"], rows["end"], quote(to_arrow(rows["label"]))]


def _ids(extents: Extents, escape: Callable[[str], str] = str) -> pa.Array:
    return pa.array(map(escape, extents.reader.column("recording")), pa.string())


def _tier_words(of: Extents | Rows) -> pa.Array:
    return pa.array(map(as_word, of.stages), pa.string()).take(of.stage)


def _segment_names(rows: Rows) -> pa.Array:
    """Such as changes-00000003, from the segment's number in its recording."""
    numbers = pc.utf8_lpad(as_text(rows.number), 8, "0")
    return pc.binary_join_element_wise(_tier_words(rows), numbers, "-")
