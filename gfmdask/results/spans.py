"""The spans that a query or a tier selects, for `browse` and the exports."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gfmdask.errors import InputError
from gfmdask.io.store.reader import StoreReader
from gfmdask.results import tables
from gfmdask.results.query.answers import unique_names

NEEDED = {"recording": pa.string(), "start": pa.float64(), "end": pa.float64()}


def queried_spans(reader: StoreReader, sql: str, most: int | None = None) -> pa.Table:
    """The query's answer, in its order, with `recording`, `start` and `end` checked."""
    from gfmdask.results.query.sql import answer

    with answer(reader, sql) as batches:
        names = _with_needed(unique_names(batches.schema.names))
        kept: list[pa.RecordBatch] = []
        for batch in batches:
            kept.append(batch)
            if most is not None and sum(map(len, kept)) > most:
                raise InputError(f"the query has over the limit of {most:,} hits; add a LIMIT")
        spans = pa.Table.from_batches(kept, batches.schema).rename_columns(names)
    for name, kind in NEEDED.items():
        spans = spans.set_column(names.index(name), name, _cast(spans[name], name, kind))
    _check(reader, spans)
    return spans


def tier_spans(reader: StoreReader, tier: str, places: np.ndarray) -> pa.Table:
    """The tier's rows in these rows of `recordings`, less its pauses."""
    table, names = tables.segments(reader, [tier]), ("recording", "tier", "start", "end", "label")
    spans = pa.Table.from_batches(table.scan(table.extents(places), names), table.schema(names))
    pause = reader.tier(tier).pause
    return spans if pause is None else spans.filter(pc.field("label") != pause)


def places_of(reader: StoreReader, spans: pa.Table) -> np.ndarray:
    """Each span's row in `recordings`. A recording with no results is an error."""
    ids = spans["recording"].combine_chunks().dictionary_encode()
    return np.array(list(map(reader.place, ids.dictionary.to_pylist())), int)[ids.indices]


def channels_of(spans: pa.Table) -> np.ndarray:
    """Each span's `channel`, counted from 1. It is 0, for the mix, where there is none."""
    if "channel" not in spans.column_names:
        return np.zeros(len(spans), int)
    try:
        return spans["channel"].cast(pa.int64()).fill_null(0).to_numpy()
    except pa.ArrowException:
        raise InputError("the query's channel must be a whole number, counted from 1") from None


def _with_needed(names: list[str]) -> list[str]:
    """SQL takes no heed of case."""
    lowered = [name.lower() for name in names]
    if missing := [name for name in NEEDED if name not in lowered]:
        raise InputError(
            f"the query must give the columns recording, start and end, but has no {missing[0]}. "
            "Try: SELECT * FROM segments WHERE ..."
        )
    own = {(names if name in names else lowered).index(name): name for name in NEEDED}
    return [own.get(index, name) for index, name in enumerate(names)]


def _cast(column: pa.ChunkedArray, name: str, kind: pa.DataType) -> pa.ChunkedArray:
    if column.null_count:
        raise InputError(f"the query's {name} is NULL in {column.null_count:,} row(s)")
    if pa.types.is_decimal(column.type):  # Arrow's own cast is off in the last digit.
        column = column.cast(pa.string())
    try:
        return column.cast(kind)
    except pa.ArrowException:
        wanted = "an id" if name == "recording" else "in seconds"
        raise InputError(f"the query's {name} must be {wanted}, not {column.type}") from None


def _check(reader: StoreReader, spans: pa.Table) -> None:
    start, end = spans["start"].to_numpy(), spans["end"].to_numpy()
    duration = reader.column("duration")[places_of(reader, spans)]
    right = (
        np.isfinite(start) & np.isfinite(end) & (start <= end) & (end >= 0) & (start <= duration)
    )
    if not right.all():
        row = int(right.argmin())
        raise InputError(
            f"the query's row {row + 1:,} runs from {start[row]:g} to {end[row]:g} s, which is no "
            f"span of {spans['recording'][row].as_py()!r} ({duration[row]:g} s long)"
        )
