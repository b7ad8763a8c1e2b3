"""The mean over each segment of what the GFM says of its frames."""

import numpy as np

from gfmdask.results.choice import first_frames, frame_hop
from gfmdask.results.rows import Rows, in_batches

MEANS = ("tonality", "error_db", "n_components")
BATCH_FRAMES = 1 << 18


def segment_means(segments: Rows, name: str) -> np.ndarray:
    """Over the frames that are centred in each segment or, if there is none, the nearest one."""
    reader, hop = segments.reader, frame_hop(segments.reader, "gfm")
    origin, frames = reader.extent("gfm", segments.place)
    first = np.maximum(first_frames(segments["start"], hop), 0)
    counts = np.minimum(first_frames(segments["end"], hop), frames) - first
    middle = (segments["start"] + segments["end"]) / 2
    nearest = np.clip(np.floor(middle / hop + 0.5), 0, frames - 1)  # Of two, the later, as xarray.
    first = np.where(counts > 0, first, nearest.astype(int))
    first += origin
    sums, known = np.zeros((2, len(segments)))
    for segment, offset in in_batches(np.maximum(counts, frames > 0), BATCH_FRAMES):
        values = reader.cache("gfm", name).take(first[segment] + offset)
        present = values >= 0  # What is missing is NaN, or -1.
        sums += np.bincount(segment, np.where(present, values, 0), len(segments))
        known += np.bincount(segment, present, len(segments))
    return np.divide(sums, known, out=np.full(len(sums), np.nan), where=known > 0)
