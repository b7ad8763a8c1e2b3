"""One tier of labels for one recording, whatever format it came from."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from gfmdask.errors import InputError

Row = tuple[float, float, str]
"""Start, end and label."""

_ROUNDING = 2e-6  # Seconds. An overlap or a gap under this comes from arithmetic or printing.
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:\.\d*)?)")


class NotLabels(InputError):
    """A file that has a label file's suffix, but holds something else, such as a transcript."""


@dataclass(frozen=True)
class Labels:
    name: str
    """The tier's name in the file or, where the format has none, the format's, such as "rttm"."""
    spans: np.ndarray
    """Start and end over (label, 2), in order of start. A point ends where it starts."""
    labels: list[str]
    is_points: bool = False
    recording: str = ""
    """Empty if only the file's own name says which."""
    channels: tuple[int, ...] = ()
    """Those of the audio file that it labels, counted from 0. Empty if the file does not say."""
    in_samples: bool = False
    """Otherwise the times are seconds."""
    on_file_clock: bool = False
    """Whether its file says that it starts later than the audio file, as an excerpt's does."""

    @classmethod
    def of(cls, name: str, rows: Iterable[Row], **facts: Any) -> Self:
        """From rows in any order. Unless `facts` say, it is a point tier if all are points."""
        rows = sorted(dict.fromkeys(rows), key=lambda row: row[:2])
        spans = np.array([row[:2] for row in rows], float).reshape(-1, 2) + 0.0  # Praat writes -0.
        facts.setdefault("is_points", bool(rows) and not np.diff(spans).any())
        return cls(name, spans, [row[2] for row in rows], **facts)

    @property
    def rows(self) -> list[Row]:
        return list(zip(*self.spans.T.tolist(), self.labels, strict=True))

    def layers(self) -> list["Labels"]:
        """As tiers that Praat and ELAN can hold: no overlaps, and no points among intervals.

        >>> [each.name for each in Labels.of("talk", [(0, 2, "a"), (1, 3, "b")]).layers()]
        ['talk', 'talk#2']
        """
        layers: list[list[Row]] = []
        for row in self.rows:
            free = next((rows for rows in layers if _follows(row, rows[-1])), None)
            if free is None:
                layers.append([row])
            elif row[0] < row[1] and abs(row[0] - free[-1][1]) < _ROUNDING:
                free.append((free[-1][1], *row[1:]))
            else:
                free.append(row)
        layers.sort(key=lambda rows: rows[0][0] == rows[0][1])
        names = [self.name, *(f"{self.name}#{n}" for n in range(2, len(layers) + 1))]
        return list(map(Labels.of, names, layers)) or [self]


def _follows(row: Row, last: Row) -> bool:
    if row[0] == row[1]:
        return last[0] == last[1] < row[0]
    return last[0] < last[1] < min(row[0] + _ROUNDING, row[1])


class Label(NamedTuple):
    line: int
    start: float
    end: float
    text: str
    tier: str
    recording: str = ""
    channels: tuple[int, ...] = ()


def tiers_of(labels: Iterable[Label], *, in_samples: bool = False) -> list[Labels]:
    grouped: dict[tuple, list[Row]] = defaultdict(list)
    for line, start, end, text, *owner in labels:
        if end < start:
            raise InputError(f"line {line} ends at {end:g}, before it starts at {start:g}")
        grouped[tuple(owner)].append((start, end, text))
    return [
        Labels.of(name, rows, recording=recording, channels=channels, in_samples=in_samples)
        for (name, recording, channels), rows in grouped.items()
    ]


def end_of(start: float, length: float) -> float:
    """To the nanosecond, so that the sum's binary error makes no overlap with the next label."""
    return round(start + length, 9) if length else start


def parse_time(text: str, line: int) -> float:
    """A number, with a decimal point or comma, or a time on a clock.

    >>> parse_time("1,5", 1), parse_time("1:02:03.5", 1)
    (1.5, 3723.5)
    """
    number = (
        unicodedata.normalize("NFKC", text)
        .strip('"')
        .replace(",", ".")
        .replace("\N{MINUS SIGN}", "-")
    )
    try:
        value = float(number)
    except ValueError:
        clock = _CLOCK.fullmatch(number)
        value = (
            3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3]) if clock else math.nan
        )
    if not math.isfinite(value):
        raise InputError(f"line {line}: {text[:40]!r} is not a time; write it like 1234.5")
    return value
