"""The tracks over spans: their means, and their values at shares of each span's length.

What is read for one column serves several, so the others are kept with the batch of rows.
"""

from collections.abc import Sequence

import numpy as np

from gfmdask.analysis.tracks.means import between_frames, mean_of
from gfmdask.results.choice import first_frames, frame_hop
from gfmdask.results.rows import Rows, in_batches

BATCH_FRAMES = 1 << 18


def track_means(rows: Rows, stage: str, name: str) -> np.ndarray:
    """Over the frames that are centred in each span or, if there is none, at its middle."""
    if f"{name} mean" not in rows.loaded:
        rows.loaded.update(_means(rows, stage, name))
    return rows.loaded[f"{name} mean"]


def track_values(rows: Rows, stage: str, name: str, at: Sequence[float], index: int) -> np.ndarray:
    """At the `index`th of the percentages `at`."""
    if f"{name} at" not in rows.loaded:
        rows.loaded[f"{name} at"] = _values(rows, stage, name, at)
    return rows.loaded[f"{name} at"][:, index]


def _means(rows: Rows, stage: str, name: str) -> dict[str, np.ndarray]:
    reader, mean, hop = rows.reader, mean_of(name), frame_hop(rows.reader, stage)
    origin, frames = reader.extent(stage, rows.place)
    first, stop = (first_frames(rows[edge], hop).clip(0, frames) for edge in ("start", "end"))
    sums = np.zeros((len(mean.terms(*np.empty((len(mean.reads), 0)))), len(rows)))
    for span, offset in in_batches(stop - first, BATCH_FRAMES):
        wanted = (origin + first)[span] + offset
        terms = mean.terms(*(reader.cache(stage, n).take(wanted).astype(float) for n in mean.reads))
        known = np.isfinite(terms[-1])
        sums += [np.bincount(span[known], term[known], len(rows)) for term in terms]
    means = mean.finish(*sums[1:] / np.where(sums[0] > 0, sums[0], np.nan))
    if (short := stop == first).any():
        for each, values in zip(mean.names, means, strict=True):
            values[short] = _values(rows.where(short), stage, each, [50])[:, 0]
    return {f"{each} mean": v.astype(np.float32) for each, v in zip(mean.names, means, strict=True)}


def _values(rows: Rows, stage: str, name: str, at: Sequence[float]) -> np.ndarray:
    """Over (span, percentage). A time outside the recording has none."""
    origin, frames = rows.reader.extent(stage, rows.place)[:, :, None]
    start, end = rows["start"][:, None], rows["end"][:, None]
    places = ((start + (end - start) * np.array(at) / 100) / frame_hop(rows.reader, stage)).round(6)
    inside = (places >= 0) & (places < frames)
    before = places.clip(0, frames).astype(int)
    pairs = np.stack([origin + before, origin + np.minimum(before + 1, frames - 1)], -1)[inside]
    taken = rows.reader.cache(stage, name).take(pairs.ravel()).reshape(-1, 2)
    values = np.full(places.shape, np.nan, np.float32)
    values[inside] = between_frames(taken[:, 0], taken[:, 1], (places - before)[inside])
    return values
