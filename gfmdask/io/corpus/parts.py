"""The part of a file that a row's offset and duration, or start and end, select."""

import math
import re
from collections.abc import Mapping, Sequence

from gfmdask.errors import InputError
from gfmdask.io.corpus.columns import NO_NUMBER

_TIME_COLUMNS = ("offset", "start", "end", "duration")
_BLANKS = NO_NUMBER | {"none"}
_LIKE_A_TIME = re.compile(r"-?[0-9.,:]*[0-9](e[-+]?[0-9]+)? ?(m?s)?", re.IGNORECASE)
_DATE = re.compile(r"[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{2,4}")
_LATEST = 1e9  # Seconds. No file is so long, and sample numbers stay exact below it.


def time_columns(columns: Mapping[str, Sequence[str]]) -> list[str]:
    """Those of a table's columns that select parts. A `start` of dates or words selects none."""
    found = [
        name
        for name in _TIME_COLUMNS
        if any(_LIKE_A_TIME.fullmatch(c) and not _DATE.fullmatch(c) for c in columns.get(name, ()))
    ]
    return found if "offset" in found or "start" in found else []


def part_of(cells: Mapping[str, str], where: str) -> tuple[float | None, float | None, str]:
    """A row's offset and duration in seconds, and why they cannot be used, if they cannot."""
    offset, start, end, duration = (_seconds(cells, name, where) for name in _TIME_COLUMNS)
    if offset is not None and start is not None and offset != start:
        raise InputError(f"{where} has both an offset and another start; rename one of the columns")
    offset = start if offset is None else offset
    if end is not None and (offset is not None or duration is None):
        offset = offset or 0.0
        duration = round(end - offset, 9)
    if not offset and duration is None:
        return None, None, ""
    return offset, duration, part_problem(offset or 0, duration)


def part_problem(offset: float, duration: float | None) -> str:
    if offset < 0:
        return f"the row starts before its file does, at {offset:g} s"
    if duration is not None and duration <= 0:
        return "the row does not end after it starts"
    if offset + (duration or 0) > _LATEST:
        return "the row lies past the end of its file"
    return ""


def part_name(offset: float, duration: float | None) -> str:
    """What follows a file's id in that of a part: its start and end in milliseconds.

    >>> part_name(1.25, 0.5), part_name(3, None)
    ('-00001250-00001750', '-00003000')
    """
    times = [offset] if duration is None else [offset, offset + duration]
    return "".join(f"-{1000 * time:08.0f}" for time in times)


def _seconds(cells: Mapping[str, str], name: str, where: str) -> float | None:
    cell = cells.get(name, "")
    if cell.lower() in _BLANKS:
        return None
    try:
        if math.isfinite(seconds := float(cell)):
            return seconds
    except ValueError:
        pass
    raise InputError(
        f"{where}: the {name} {cell!r} is not a number of seconds, such as 1.25. If the column "
        "does not select a part of the file, rename it"
    )
