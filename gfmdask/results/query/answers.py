"""Print a query's answer as a table, CSV or JSON."""

import datetime
import decimal
import json
import math
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from gfmdask.results.text import csv_cells, csv_lines


def write_csv(answer: pa.RecordBatchReader, file: BinaryIO) -> None:
    file.write(f"{','.join(csv_cells(pa.array(answer.schema.names)).to_pylist())}\n".encode())
    for batch in answer:
        cells = [_csv_column(column) for column in batch.columns]
        if len(cells) == 1:  # Readers pass over an empty line.
            text = cells[0].cast(pa.string()).fill_null("")
            cells = [pc.if_else(pc.equal(text, ""), '""', text)]
        file.write(csv_lines(cells))


def write_json(answer: pa.RecordBatchReader, file: BinaryIO) -> None:
    """An array with an object on each line."""
    names, opening = unique_names(answer.schema.names), "[\n"
    encode = json.JSONEncoder(default=str).encode
    for batch in answer:
        if rows := [encode(dict(zip(names, row, strict=True))) for row in python_rows(batch)]:
            file.write((opening + ",\n".join(rows)).encode())
            opening = ",\n"
    file.write(b"[]\n" if opening == "[\n" else b"\n]\n")


def python_rows(batch: pa.RecordBatch) -> list[tuple[Any, ...]]:
    """Rows whose values are of JSON's kinds, apart from dates and the like."""
    return list(zip(*map(_python_values, batch.columns), strict=True))


def unique_names(names: list[str]) -> list[str]:
    """
    >>> unique_names(["start", "label", "start"])
    ['start', 'label', 'start_1']
    """
    unique: list[str] = []
    for name in names:
        candidates = [name, *(f"{name}_{number}" for number in range(1, len(names)))]
        unique.append(next(each for each in candidates if each not in unique))
    return unique


def _python_values(column: pa.Array) -> list[Any]:
    if pa.types.is_float32(column.type):  # By way of text, or 0.1 would be 0.10000000149.
        column = column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_finite(column), column, None).to_pylist()
    if pa.types.is_integer(column.type) or pa.types.is_string(column.type):
        return column.to_pylist()
    return [_plain_value(value) for value in column.to_pylist()]


def _plain_value(value: Any) -> Any:
    match value:
        case decimal.Decimal():  # The sum of integers is one.
            return int(value) if value == int(value) else float(value)
        case float() if not math.isfinite(value):
            return None
        case pa.MonthDayNano() if not value.months:
            return str(datetime.timedelta(value.days, microseconds=value.nanoseconds / 1000))
        case list() | tuple():
            return [_plain_value(each) for each in value]
        case dict():
            return {key: _plain_value(each) for key, each in value.items()}
    return value


def _csv_column(column: pa.Array) -> pa.Array:
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    if any(is_kind(column.type) for is_kind in kinds):
        return column
    if not pa.types.is_string(column.type):
        column = pa.array(map(_as_text, _python_values(column)), pa.string())
    return csv_cells(column)


def _as_text(value: Any) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, default=str, ensure_ascii=False)
    return None if value is None else str(value)
