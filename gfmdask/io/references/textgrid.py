"""Praat TextGrids.

They are read as Praat reads them: as a run of quoted texts and numbers, whatever stands between.
That takes the long and the short form alike. praatio, which writes them, searches for keywords
when it reads, and so misreads a label that holds one.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from gfmdask.errors import InputError
from gfmdask.io.references.labels import Labels

_VALUE = re.compile(
    r'("(?:[^"]|"")*+")'
    r"|(?<![^\s=])([-+]?\.?\d[\d.,eE+-]*+)(?!\S)"
    r"|!.*"  # A comment.
)
_TIMES = {"IntervalTier": 2, "TextTier": 1}


def read_textgrid(text: str, name: str) -> list[Labels]:
    """A tier with no name, or with that of an earlier one, gets its number: `Mary#2`."""
    values = (quoted or number for quoted, number in _VALUE.findall(text) if quoted or number)
    tiers: dict[str, Labels] = {}
    try:
        if not _text(values).startswith("ooTextFile") or _text(values) != "TextGrid":
            raise ValueError
    except (ValueError, StopIteration):
        raise InputError("it is not a TextGrid; in Praat, use Save as text file") from None
    try:
        start, _, count = _numbers(values, 3)
        for number in range(1, int(count) + 1):
            kind, name = _text(values), _text(values).strip()
            name = name if name and name not in tiers else f"{name}#{number}"
            tiers[name] = _read_tier(values, name, _TIMES[kind], start > 0)
    except (ValueError, KeyError, StopIteration):
        raise InputError(f"the TextGrid is damaged or cut short in tier {len(tiers) + 1}") from None
    if next(values, None):
        raise InputError("the TextGrid holds more than its sizes say; was it edited as text?")
    return list(tiers.values())


def _read_tier(values: Iterator[str], name: str, times_per_row: int, is_late: bool) -> Labels:
    rows = []
    for _ in range(int(_numbers(values, 3)[2])):
        times = _numbers(values, times_per_row)
        if times[-1] < times[0]:
            raise InputError(f"in {name!r}, the interval at {times[0]:g} s ends before it starts")
        rows.append((times[0], times[-1], _text(values)))
    return Labels.of(name, rows, is_points=times_per_row == 1, on_file_clock=is_late)


def _numbers(values: Iterator[str], count: int) -> list[float]:
    numbers = [float(next(values).replace(",", ".")) for _ in range(count)]
    if float("inf") in map(abs, numbers):
        raise ValueError
    return numbers


def _text(values: Iterator[str]) -> str:
    value = next(values)
    if value[0] != '"':
        raise ValueError
    return value[1:-1].replace('""', '"')


def write_textgrid(tiers: Iterable[Labels], duration: float, offset: float = 0.0) -> str:
    """The long form. Blank intervals fill the gaps, and overlaps go to further tiers.

    `offset` is added to the times, so that an excerpt's grid lines up with its audio file.
    """
    from praatio.utilities import textgrid_io

    if offset:
        tiers = (replace(tier, spans=(tier.spans + offset).round(9)) for tier in tiers)
        duration = round(duration + offset, 9)
    layers = [layer for tier in tiers for layer in tier.layers()]
    times = np.concatenate([[offset, duration], *(layer.spans.ravel() for layer in layers)])
    first, last = _Time(times.min()), _Time(times.max())
    extent = {"xmin": first, "xmax": last}
    grid = [
        {"class": "TextTier", "name": layer.name, "entries": _points(layer), **extent}
        if layer.is_points
        else {"class": "IntervalTier", "name": layer.name, **extent}
        | {"entries": _intervals(layer, first, last)}
        for layer in layers
    ]
    return textgrid_io.getTextgridAsStr({"tiers": grid, **extent}, "long_textgrid", False)


class _Time(float):
    """Printed with no exponent, which several readers reject."""

    def __repr__(self) -> str:
        return np.format_float_positional(self) if abs(self) < 1e-4 else super().__repr__()


def _points(tier: Labels) -> list[tuple[_Time, str]]:
    return [(_Time(time), label) for time, _, label in tier.rows]


def _intervals(tier: Labels, first: float, last: float) -> list[tuple[_Time, _Time, str]]:
    rows, reached = [], first
    for start, end, label in tier.rows:
        rows += [(reached, start, ""), (start, end, label)]
        reached = end
    rows.append((reached, last, ""))
    return [(_Time(start), _Time(end), label) for start, end, label in rows if start < end]
