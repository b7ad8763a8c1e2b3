"""One tier of labels for one recording, whatever format it came from."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gfmdask.errors import InputError

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:\.\d*)?)")


class NotLabels(InputError):
    """A file that has a label file's suffix, but holds something else, such as a transcript."""


@dataclass(frozen=True)
class Track:
    name: str
    """The tier's name in the file or, where the format has none, the format's, such as "rttm"."""
    recording: str
    """Empty if only the file's own name says which."""
    spans: np.ndarray
    """Start and end over (label, 2), in order of start."""
    labels: list[str]
    in_samples: bool = False
    """Otherwise the times are seconds."""

    @property
    def rows(self) -> list[tuple[float, float, str]]:
        return list(zip(*self.spans.T.tolist(), self.labels, strict=True))


class Label(NamedTuple):
    line: int
    start: float
    end: float
    text: str
    tier: str
    recording: str = ""


def tracks_of(labels: Iterable[Label], *, in_samples: bool = False) -> list[Track]:
    grouped = defaultdict(list)
    for label in labels:
        if label.end < label.start:
            raise InputError(
                f"line {label.line} ends at {label.end:g}, before it starts at {label.start:g}"
            )
        grouped[label.tier, label.recording].append((label.start, label.end, label.text))
    return [track_of(*key, rows, in_samples=in_samples) for key, rows in grouped.items()]


def track_of(
    name: str, recording: str, rows: list[tuple[float, float, str]], *, in_samples: bool = False
) -> Track:
    rows = sorted(set(rows))
    spans = np.array([row[:2] for row in rows], float).reshape(-1, 2)
    return Track(name, recording, spans, [row[2] for row in rows], in_samples)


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
