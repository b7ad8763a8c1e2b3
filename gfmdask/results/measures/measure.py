"""`gfmdask.measure`."""

import fnmatch
import functools
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO, cast

import numpy as np
import pyarrow as pa

from gfmdask.errors import InputError, SettingsError
from gfmdask.io.names import composed
from gfmdask.io.store.reader import StoreReader
from gfmdask.io.urls import Location
from gfmdask.results.choice import Names, check_computed, choose_recordings, listed, unfinished
from gfmdask.results.measures.table import BATCH_ROWS, measures
from gfmdask.results.output import STANDARD_OUTPUT, new_file
from gfmdask.results.query.answers import write_csv
from gfmdask.results.rows import Extents, Rows
from gfmdask.results.working import in_order

if TYPE_CHECKING:
    import pandas as pd

MOST_POINTS = 101
VALUES_A_BATCH = 1 << 21
LABELS_SHOWN = 20


def measure(
    store: Location,
    out: Location | None = None,
    *,
    tier: str,
    label: Names = None,
    at: float | Iterable[float] = (),
    recordings: Names = None,
    overwrite: bool = False,
    client: Any = None,
) -> "pd.DataFrame | int":
    """A row for each span of `tier`, with the tracks' means and the labels around it.

    The rows come as a pandas frame or, given `out`, are streamed to that CSV or Parquet file and
    counted. `label` keeps only some labels: one, a pattern such as "a*", or a list. The tracks are
    also read at the percentages `at` of each span. `client` is a Dask Client to work on.

    >>> table = measure(getfixture("store"), tier="speech", label="speech", at=[50])
    >>> list(table)[:6], "f2_50" in table
    (['recording', 'start', 'end', 'label', 'duration', 'f0'], True)
    """
    points = _checked_points(at)
    write = None if out is None else _writer(out)
    reader = StoreReader(store)
    reader.check_tier(tier)
    if points and not reader.track_stages:
        reader.check_stage("tracks")
    check_computed(reader, recordings, tier)
    extents = Extents.of(reader, [tier], choose_recordings(reader, recordings))
    table = measures(reader, [tier], points)
    schema = table.schema(name for name in table.columns if name != "tier")
    spans = _spans(extents, _matching(extents, listed(label)), VALUES_A_BATCH // len(schema))
    work = functools.partial(_measured, reader.url, tier, points, schema.names)
    sizes = []

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in in_order(work, spans, client):
            sizes.append(len(batch))
            yield batch

    answer = pa.RecordBatchReader.from_batches(schema, batches())
    log = logging.getLogger("gfmdask")
    if "tracks" not in reader.stages:
        log.warning("The store has no f0, formants or other tracks; `run --tracks` adds them.")
    if note := unfinished(reader, [tier, *reader.track_stages]):
        log.warning(note)
    if out is None or write is None:
        frame = answer.read_all().to_pandas()
        reader.check_current()
        return frame
    with new_file(reader, out, overwrite) as file:
        write(answer, file)
    return sum(sizes)


def _checked_points(at: float | Iterable[float]) -> list[float]:
    try:
        points = list(dict.fromkeys(round(float(each), 3) for each in listed(cast(Names, at))))
    except (TypeError, ValueError):
        raise SettingsError("--at takes percentages, such as 20,50,80") from None
    if wrong := [each for each in points if not (each == 0 or 1 <= each <= 100)]:
        raise SettingsError(f"--at takes percentages up to 100, such as 50, not {wrong[0]:g}")
    if len(points) > MOST_POINTS:
        raise SettingsError(f"--at takes at most {MOST_POINTS} points")
    return points


def _writer(out: Location) -> Callable[[pa.RecordBatchReader, BinaryIO], None]:
    name = os.fspath(out).lower()
    if name.endswith(".parquet"):
        return _write_parquet
    if not name.endswith(".csv") and out != STANDARD_OUTPUT:
        raise SettingsError("OUT must end in .csv or .parquet, or be - for standard output")
    return write_csv


def _write_parquet(answer: pa.RecordBatchReader, file: BinaryIO) -> None:
    import pyarrow.parquet as pq

    texts = [field.name for field in answer.schema if field.type == pa.string()]
    with pq.ParquetWriter(file, answer.schema, compression="zstd", use_dictionary=texts) as writer:
        for batch in answer:
            writer.write_batch(batch)


def _matching(extents: Extents, wanted: list[str]) -> set[str] | None:
    """The labels to keep. What is itself a label, as the tone H* may be, is no pattern."""
    if not wanted:
        return None
    held = {label for rows in extents.batches(BATCH_ROWS) for label in rows["label"]}
    kept = set()
    for pattern in map(composed, wanted):
        same = {label for label in held if composed(label) == pattern}
        kept |= same or {label for label in held if fnmatch.fnmatchcase(composed(label), pattern)}
    if not kept:
        some = ", ".join(map(repr, sorted(held)[:LABELS_SHOWN]))
        raise InputError(
            f"no label is like {wanted[0]!r}. A pattern is like 'a*' or '[aeiou]', and --label may "
            f"be repeated. The tier's labels include: {some}"
        )
    return kept


def _spans(extents: Extents, labels: set[str] | None, size: int) -> Iterator[np.ndarray]:
    """Batches of rows, as the arrays that say where they are stored."""
    for rows in extents.batches(min(size, BATCH_ROWS)):
        where = np.stack([rows.stage, rows.place, rows.number, rows.stored_at])
        if labels is not None:
            where = where[:, [label in labels for label in rows["label"]]]
        if where.size:
            yield where


def _measured(
    url: str, tier: str, at: list[float], names: list[str], where: np.ndarray
) -> pa.RecordBatch:
    reader = StoreReader(url)
    return measures(reader, [tier], at).batch(Rows(reader, [tier], "segments", *where), names)
