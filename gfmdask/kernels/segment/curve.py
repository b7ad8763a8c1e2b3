"""Pass one: sums over sliding windows, and the peaks of the distance curve."""

import numpy as np

from gfmdask.kernels.jit import kernel

MOST_SPARED = 0.96  # Of a penalty. A free cut would be kept anywhere, as in the noise by a click.


@kernel()
def window_sums(rows: np.ndarray, width: int) -> np.ndarray:
    """Row i is the sum of rows i − width to i − 1, for i up to len(rows) + width.

    A window is the tail of one chunk of `width` rows plus the head of the next. Nothing is
    subtracted, so a loud passage leaves no rounding error in a quiet one.
    """
    out = np.zeros((len(rows) + width + 1, rows.shape[1]))
    running = np.empty((2, rows.shape[1]))
    for start in range(0, len(rows), width):
        stop = min(start + width, len(rows))
        running.fill(0)
        for i in range(start, start + width - 1):
            if i < stop:
                accumulate(rows, i, running, 0)
            accumulate(running, 0, out, i + 1)
        for i in range(stop - 1, start - 1, -1):
            accumulate(rows, i, running, 1)
            accumulate(running, 1, out, i + width)
    return out


@kernel(inline=True)
def accumulate(rows: np.ndarray, i: int, out: np.ndarray, at: int) -> None:
    """out[at] += rows[i], with no temporary array."""
    for k in range(out.shape[1]):
        out[at, k] += rows[i, k]


@kernel()
def add_ranges(rows: np.ndarray, starts: np.ndarray, stops: np.ndarray, out: np.ndarray) -> None:
    """Add to out[i] those of the rows starts[i] to stops[i] − 1 that exist."""
    for i in range(len(out)):
        for row in range(max(starts[i], 0), min(stops[i], len(rows))):
            accumulate(rows, row, out, i)


def sums_between(rows: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Row i is the sum of rows edges[i] to edges[i + 1] − 1."""
    out = np.zeros((len(edges) - 1, rows.shape[1]))
    add_ranges(rows, edges[:-1], edges[1:], out)
    return out


@kernel()
def prominences(curve: np.ndarray, reach: int) -> np.ndarray:
    """How far each peak stands above the higher of its two valleys within `reach`; 0 elsewhere.

    On the curve of a short clip, this is three times as fast as SciPy's `find_peaks`.
    """
    out = np.zeros(len(curve))
    for i in range(1, len(curve) - 1):
        if curve[i - 1] < curve[i] >= curve[i + 1]:
            left = _valley(curve, i, max(i - reach, 0) - 1, -1)
            right = _valley(curve, i, min(i + reach + 1, len(curve)), 1)
            out[i] = curve[i] - max(left, right)
    return out


@kernel()
def candidates(
    prominence: np.ndarray,
    hints: np.ndarray,
    low: int,
    high: int,
    least: float,
    reward: float,
    penalty: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The edges of the pieces between candidates, and the penalty of a cut before each piece.

    A place from `low` to `high` is a candidate if it has a hint, or over `least` of prominence.
    """
    edges, penalties = np.zeros(len(hints) + 2, np.int64), np.zeros(len(hints) + 1)
    count = 1
    for i in range(max(low, 0), min(high + 1, len(hints))):
        if prominence[i] > least or hints[i] > 0:
            edges[count] = i
            penalties[count] = penalty * (1 - min(hints[i] + reward * prominence[i], MOST_SPARED))
            count += 1
    edges[count] = len(hints)
    return edges[: count + 1], penalties[:count]


@kernel(inline=True)
def _valley(curve: np.ndarray, peak: int, stop: int, direction: int) -> float:
    lowest = curve[peak]
    for i in range(peak, stop, direction):
        if curve[i] > curve[peak]:
            break
        lowest = min(lowest, curve[i])
    return lowest
