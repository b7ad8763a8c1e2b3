"""The group `recordings`: the plan, as a table."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gfmdask.analysis.schema import Variable
from gfmdask.io.store.layout import RECORDING_ID
from gfmdask.io.store.plan import Axis, Recording, Rows, Span
from gfmdask.io.urls import printable
from gfmdask.settings.model import TIERS

Column = tuple[Variable, Callable[[Recording], Any]]

NO_SPAN = Span(-1, -1)
NO_ROWS = Rows(-1, -1, 0)


def columns(tiers: Sequence[str]) -> Iterator[Column]:
    yield RECORDING_ID, lambda each: each.id
    yield _text("status", "ok, failed or pending; only ok has results"), lambda each: each.status
    yield _text("message", "Why it failed, or a caveat"), lambda each: each.message
    yield _text("path", "The audio's path or URL; a line for each file"), _paths
    yield (
        Variable("duration", ("recording",), "float64", "s", "Length of the audio"),
        lambda each: each.duration if each.survey else math.nan,
    )
    yield (
        Variable("rate", ("recording",), "int64", "Hz", "The audio's own sampling rate"),
        lambda each: each.survey.rate if each.survey else -1,
    )
    yield (
        _count("channels", "The audio's channels"),
        lambda each: each.survey.channels if each.survey else -1,
    )
    yield from _span_columns("frame", "spectrogram and gfm")
    yield from _span_columns("feature", "features")
    for tier in tiers:
        yield from _row_columns(tier)


def table(
    recordings: Sequence[Recording], tiers: Sequence[str]
) -> Iterator[tuple[Variable, np.ndarray]]:
    for variable, value in columns(tiers):
        yield variable, np.array([value(each) for each in recordings], variable.dtype)
    yield from _manifest_columns(recordings)


def _span_columns(axis: Axis, where: str) -> Iterator[Column]:
    yield (
        _count(f"{axis}_start", f"First frame in {where}"),
        lambda each: each.spans.get(axis, NO_SPAN).start,
    )
    yield (
        _count(f"{axis}_count", f"Frames in {where}"),
        lambda each: each.spans.get(axis, NO_SPAN).size,
    )


def _row_columns(tier: str) -> Iterator[Column]:
    yield (
        _count(f"{tier}_segment_start", f"First row in segments/{tier}"),
        lambda each: each.rows.get(tier, NO_ROWS).segment_start,
    )
    yield (
        _count(f"{tier}_segment_count", f"Rows in segments/{tier}; one fewer in boundaries/{tier}"),
        lambda each: each.rows.get(tier, NO_ROWS).segments,
    )
    yield (
        _count(f"{tier}_boundary_start", f"First row in boundaries/{tier}"),
        lambda each: each.rows.get(tier, NO_ROWS).boundary_start,
    )


def _manifest_columns(recordings: Sequence[Recording]) -> Iterator[tuple[Variable, np.ndarray]]:
    # Compared without case, as some file systems and SQL do.
    taken = {variable.name for variable, _ in columns(TIERS)} | {""}
    for heading in dict.fromkeys(name for each in recordings for name in each.entry.extras):
        name = re.sub(r"\W", "_", heading).strip("_")[:60]
        while name.casefold() in taken:
            name = f"manifest_{name}"
        taken.add(name.casefold())
        values = _typed([each.entry.extras.get(heading) for each in recordings])
        dtype = "T" if values.dtype.kind == "T" else values.dtype.name
        description = f"The manifest's column {heading!r}"
        yield Variable(name, ("recording",), dtype, "1", description), values


def _typed(values: list[Any]) -> np.ndarray:
    """The narrowest of integers, floats and text that loses nothing. None is a blank cell."""
    if all(isinstance(value, int) and abs(value) < 2**63 for value in values):
        return np.array(values, np.int64)
    given = [value for value in values if value is not None]
    if all(isinstance(value, float) or _fits_float(value) for value in given):
        return np.array(values, np.float64)
    return np.array(["" if _is_blank(value) else str(value) for value in values], "T")


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _fits_float(value: int | str) -> bool:
    return isinstance(value, int) and abs(value) <= 2**53


def _paths(recording: Recording) -> str:
    return "\n".join(printable(source.path) for source in recording.entry.sources)


def _text(name: str, description: str) -> Variable:
    return Variable(name, ("recording",), "T", "1", description)


def _count(name: str, description: str) -> Variable:
    return Variable(name, ("recording",), "int64", "1", description)
