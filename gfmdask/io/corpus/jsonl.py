"""A manifest in JSON, as an array or as lines: NeMo's, or Lhotse's recordings or cuts."""

import json
from collections.abc import Iterator
from typing import Any

from gfmdask.errors import InputError
from gfmdask.io.corpus.columns import cells_of
from gfmdask.io.corpus.entry import Source
from gfmdask.io.corpus.manifest import ManifestRow
from gfmdask.io.corpus.parts import part_of
from gfmdask.io.corpus.tables import PATH_COLUMNS
from gfmdask.io.text import numbered_lines

_NEMO_IDS = ("id", "uniq_id")


def json_rows(text: str) -> list[ManifestRow]:
    return [_row(where, item) for where, item in _items(text)]


def _row(where: str, item: Any) -> ManifestRow:
    if isinstance(item, dict) and "sources" not in item and "recording" not in item:
        keys = (key for key in ("audio_filepath", *PATH_COLUMNS) if isinstance(item.get(key), str))
        if key := next(keys, None):
            return _nemo_row(where, item.pop(key), cells_of(item))
    from gfmdask.io.corpus.lhotse import lhotse_row  # Building its models takes time.

    return lhotse_row(where, item)


def _nemo_row(where: str, path: str, cells: dict[str, str]) -> ManifestRow:
    if not path:
        raise InputError(f"{where} has no path")
    id_ = next((cells.pop(key) for key in _NEMO_IDS if cells.get(key)), "")
    offset, duration, problem = part_of(cells, where)
    return ManifestRow(where, (Source(path),), id_, problem, cells, offset, duration)


def _items(text: str) -> Iterator[tuple[str, Any]]:
    lines = numbered_lines(text)
    whole = bool(lines) and (lines[0][1].startswith("[") or lines[0][1] == "{")
    for number, line in [(1, text)] if whole else lines:
        try:
            value = json.loads(line)
        except json.JSONDecodeError as error:
            raise InputError(f"line {number + error.lineno - 1} is not JSON: {error.msg}") from None
        except RecursionError:
            raise InputError(f"line {number} is nested too deeply") from None
        if isinstance(value, list):
            yield from ((f"item {index}", item) for index, item in enumerate(value, 1))
        else:
            yield f"line {number}", value
