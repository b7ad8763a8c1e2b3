"""The labels around a span: its neighbours in its own tier, and what holds it in another."""

import numpy as np
import pyarrow as pa

from gfmdask.results.rows import Extents, Rows


def neighbour_labels(rows: Rows, step: int) -> pa.Array:
    """Of the row before (-1) or after (1) in the same tier and recording, or NULL."""
    labels = np.full(len(rows), None, object)
    for tier, within in rows.by_stage():
        own = np.arange(len(rows))[within]
        number, count = rows.number[own] + step, rows.reader.extent(tier, rows.place[own])[1]
        own = own[(number >= 0) & (number < count)]
        labels[own] = rows.reader.cache(tier, "label").take(rows.stored_at[own] + step)
    return pa.array(labels, pa.string())


def containing_labels(rows: Rows, tier: str) -> pa.Array:
    """Of the span in `tier` that holds each row's middle, or of its first point within the row."""
    reader, labels = rows.reader, np.full(len(rows), None, object)
    extents = Extents.of(reader, [tier], np.unique(rows.place))
    others = next(extents.batches(max(1, extents.count.sum())), None)
    if others is not None:
        find = _first_point if reader.tier(tier).points else _holder
        index, found = find(rows, others)
        labels[found] = others.where(index[found])["label"]
    return pa.array(labels, pa.string())


def _holder(rows: Rows, others: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Of spans that overlap, take the latest to start or, if that has ended, the last to end."""
    middles = _keys(rows, (rows["start"] + rows["end"]) / 2)
    ends = _keys(others, others["end"])
    latest = np.searchsorted(_keys(others, others["start"]), middles, "right") - 1
    furthest = np.maximum.accumulate(ends)
    longest = np.searchsorted(furthest, furthest[latest])
    index = np.where(ends[latest] > middles, latest, longest)
    return index, (latest >= 0) & (ends[index] > middles)


def _first_point(rows: Rows, others: Rows) -> tuple[np.ndarray, np.ndarray]:
    points, starts = _keys(others, others["start"]), _keys(rows, rows["start"])
    index = np.minimum(np.searchsorted(points, starts), len(points) - 1)
    inside = (points[index] >= starts) & (points[index] < _keys(rows, rows["end"]))
    return index, inside | (points[index] == starts)


def _keys(rows: Rows, times: np.ndarray) -> np.ndarray:
    """NumPy orders complex numbers by their real part first: here by recording, then by time."""
    return rows.place + 1j * times
