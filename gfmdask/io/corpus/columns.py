"""What a corpus says of its recordings, as columns of numbers or of text."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from gfmdask.io.urls import printable, without_credentials

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
NO_NUMBER = frozenset({"", "na", "n/a", "nan", "null", "#n/a"})


def cells_of(values: Mapping[str, Any]) -> dict[str, str]:
    """The plain values of a JSON object or a Parquet row. Lists are left out.

    >>> cells_of({"speaker": {"age": 30}, "words": ["a"], "note": None})
    {'speaker_age': '30'}
    """
    cells: dict[str, str] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            cells |= {f"{key}_{inner}": cell for inner, cell in cells_of(value).items()}
        elif value is not None and not isinstance(value, list):
            cells[key] = str(value)
    return {printable(key): cell for key, cell in cells.items()}


def typed_rows(rows: Sequence[Mapping[str, str]]) -> list[dict[str, str | float | int]]:
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: typed_column([row.get(name, "") for row in rows]) for name in names}
    return [{name: column[i] for name, column in columns.items()} for i in range(len(rows))]


def typed_column(cells: Sequence[str]) -> Sequence[str | float | int]:
    """Numbers, if every cell is one and no two cells would become the same; otherwise text.

    >>> typed_column(["7", "12"]), typed_column(["7", ""]), typed_column(["007", "12"])
    ([7, 12], [7.0, nan], ['007', '12'])
    """
    distinct = set(cells)
    if all(map(_WHOLE.fullmatch, distinct)):
        return [int(cell) for cell in cells]
    numbers = {cell for cell in distinct if cell.lower() not in NO_NUMBER}
    if numbers and all(map(_DECIMAL.fullmatch, numbers)):
        values = {cell: float(cell) for cell in numbers}
        if len(set(values.values())) == len(values):  # "1.1" and "1.10" may be two sessions.
            return [values.get(cell, math.nan) for cell in cells]
    return [printable(without_credentials(cell)) for cell in cells]
