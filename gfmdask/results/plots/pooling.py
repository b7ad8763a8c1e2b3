"""Long stretches are read in pieces, and pooled to the picture's width."""

from collections.abc import Callable

import numpy as np

from gfmdask.results.choice import Period

COLUMNS = 2400
PIECE_VALUES = 1 << 22


def pooled(
    read: Callable[[int, int], np.ndarray], rows: range, row_size: int = 1, columns: int = COLUMNS
) -> np.ndarray:
    """The greatest of each run of rows, in at most `columns` runs of nearly equal length.

    >>> pooled(lambda start, stop: np.arange(start, stop), range(4800))[:3]
    array([1, 3, 5])
    """
    edges = np.linspace(rows.start, rows.stop, min(len(rows), columns) + 1).round().astype(int)
    runs = max(1, PIECE_VALUES // (row_size * int(edges[1] - edges[0])))
    pieces = (edges[first : first + runs + 1] for first in range(0, len(edges) - 1, runs))
    return np.concatenate(
        [np.fmax.reduceat(read(each[0], each[-1]), each[:-1] - each[0]) for each in pieces]
    )


def covering(period: Period, hop: float, count: int) -> tuple[range, Period]:
    """Of `count` frames, those that cover a period; and the outer edges of the first and last."""
    frames = range(min(int(period.start / hop), count - 1), min(int(period.end / hop) + 2, count))
    return frames, Period((frames.start - 0.5) * hop, (frames.stop - 0.5) * hop)
