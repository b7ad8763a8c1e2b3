"""How well a low band repeats at each lag, frame by frame.

Arrays have frames along their last axis, so that every inner loop runs on vectors of frames.
"""

import numpy as np

from gfmdask.kernels.jit import kernel

RATE, HOP = 8000, 80
CELL = HOP // 2  # Samples whose products are summed once, for all the windows that hold them.
CELLS = 10  # In the longest window.
STRIDE = 2  # The band ends under 2 kHz, so every second product is enough.
TAP_GROUP = 16  # Taps that are applied in one pass.
TINY = np.float32(1e-30)


@kernel(vector=True)
def filtered(samples: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """`np.correlate(samples, taps)`, for a whole number of tap groups."""
    out = np.zeros(len(samples) - len(taps) + 1, np.float32)
    for start in range(0, len(out), 2048):
        target = out[start : start + 2048]
        for first in range(0, len(taps), TAP_GROUP):
            source, group = samples[start + first :], taps[first:]
            for i in range(len(target)):
                total = target[i]
                for tap in range(TAP_GROUP):
                    total += group[tap] * source[i + tap]
                target[i] = total
    return out


@kernel(vector=True)
def correlations(
    samples: np.ndarray, first: int, frames: int, windows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Normalised cross-correlations over (lag, frame), and each frame's power.

    At every lag, the two stretches lie evenly about the frame's centre, which is sample `first`
    for the first frame. `windows` has weights over (lag, cell).
    """
    reach = len(windows) // 2 + 1
    rows = np.empty((HOP + 2 * reach, frames + CELLS // 2 - 1), np.float32)
    for j in range(len(rows)):
        source = samples[first - CELLS // 2 * CELL - reach + j :]
        for i in range(rows.shape[1]):
            rows[j, i] = source[HOP * i]
    squares = np.empty((CELL + 2 * reach, rows.shape[1]), np.float32)
    for j in range(len(squares)):
        _sum_cell(rows[j:], rows[j:], squares[j])
    products = np.empty((CELL + 1, rows.shape[1]), np.float32)
    out, power = np.empty((len(windows), frames), np.float32), np.empty(frames, np.float32)
    before, after = np.empty(frames, np.float32), np.empty(frames, np.float32)
    for lag in range(len(windows)):
        earlier = reach - lag // 2
        for half in 0, CELL:
            _sum_cell(rows[earlier + half :], rows[earlier + lag + half :], products[half])
        target = out[lag]
        _sum_window(products, windows[lag], target)
        _sum_window(squares[earlier:], windows[lag], before)
        _sum_window(squares[earlier + lag :], windows[lag], after)
        for i in range(frames):
            target[i] /= np.sqrt(before[i]) * np.sqrt(after[i]) + TINY
    _sum_window(squares[reach:], windows[0], power)
    return out, power


@kernel(vector=True)
def _sum_cell(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        total = np.float32(0)
        for t in range(0, CELL, STRIDE):
            total += a[t, i] * b[t, i]
        out[i] = total


@kernel(vector=True)
def _sum_window(sums: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Rows 0 and `CELL` of `sums` are the two cells of each hop."""
    for i in range(len(out)):
        total = np.float32(0)
        for hop in range(CELLS // 2):
            total += (
                weights[2 * hop] * sums[0, i + hop] + weights[2 * hop + 1] * sums[CELL, i + hop]
            )
        out[i] = total
