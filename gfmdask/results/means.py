"""The mean over each segment of what the GFM says of its frames."""

import numpy as np

from gfmdask.analysis.frame_times import span_frames
from gfmdask.results.choice import frame_hop
from gfmdask.results.rows import Rows, in_batches

MEANS = ("tonality", "error_db", "n_components")
BATCH_FRAMES = 1 << 18


def segment_means(segments: Rows, name: str) -> np.ndarray:
    """Over the frames that are centred in each segment or, if there is none, the nearest one."""
    reader, hop = segments.reader, frame_hop(segments.reader, "gfm")
    origin, frames = reader.extent("gfm", segments.place)
    first, stop = origin + span_frames(segments["start"], segments["end"], hop, frames)
    sums, known = np.zeros((2, len(segments)))
    for segment, offset in in_batches(stop - first, BATCH_FRAMES):
        values = reader.cache("gfm", name).take(first[segment] + offset)
        present = values >= 0  # What is missing is NaN, or -1.
        sums += np.bincount(segment, np.where(present, values, 0), len(segments))
        known += np.bincount(segment, present, len(segments))
    return np.divide(sums, known, out=np.full(len(sums), np.nan), where=known > 0)
