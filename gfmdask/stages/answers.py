"""Check what a user's function gives, and put it in the form of a batch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gfmdask.analysis.schema import Tier

# Libraries differ in whether they keep the frames whose windows reach past the audio's ends.
MISCOUNTED_FRAMES = 5


def track(answer: Any, frames: int) -> np.ndarray:
    """Exactly `frames` values, with NaN for those that are left out at the end."""
    values = np.asarray(answer, np.float32)
    if values.ndim != 1 or abs(len(values) - frames) > MISCOUNTED_FRAMES:
        raise ValueError(
            f"a track needs a value for every 10 ms, here {frames:,}, not the shape {values.shape}"
        )
    return np.pad(values[:frames], (0, max(0, frames - len(values))), constant_values=np.nan)


def measure(answer: Any) -> float:
    return np.nan if answer is None else float(answer)


def rows(answer: Any, tier: Tier, offset: float) -> dict[str, np.ndarray]:
    """Columns in order of time, from a table or from rows, with `offset` added to their times.

    >>> found = rows([(2, 3, "b"), (0, 1, "a")], Tier(), offset=10)
    >>> found["start"].tolist(), found["label"].tolist()
    ([10.0, 12.0], ['a', 'b'])
    """
    import pandas as pd

    times = ["time"] if tier.points else ["start", "end"]
    names = [*times, "label", *(each.name for each in tier.columns)]
    table = pd.DataFrame(answer if isinstance(answer, Mapping | pd.DataFrame) else list(answer))
    if not len(table):
        table = pd.DataFrame(columns=names)
    table = table.rename(columns=dict(enumerate(names))).rename(columns=str)
    if "label" not in table:
        table["label"] = ""
    if set(table) != set(names):
        raise ValueError(f"its rows must hold {', '.join(names)}, not {', '.join(table)}")
    start, end = (table[name].to_numpy(float) + offset for name in (times[0], times[-1]))
    if not (np.isfinite(start) & np.isfinite(end) & (start <= end)).all():
        raise ValueError("each row's times must be finite, and its end not before its start")
    columns = {"start": start.round(9), "end": end.round(9), "label": _text(table["label"])}
    for each in tier.columns:
        values = table[each.name]
        columns[each.name] = _text(values) if each.dtype == "T" else values.to_numpy(each.dtype)
    order = np.argsort(start, kind="stable")
    return {name: values[order] for name, values in columns.items()}


def _text(column: Any) -> np.ndarray:
    return np.array(column.astype(object).where(column.notna(), "").map(str).tolist(), "T")
