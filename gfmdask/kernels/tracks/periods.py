"""The periods at which a low band repeats, frame by frame.

Arrays have frames along their last axis, so that every inner loop runs on vectors of frames.
"""

import numpy as np

from gfmdask.kernels.jit import kernel

RATE, HOP = 8000, 80
CELL = HOP // 2  # Samples whose products are summed once, for all the windows that hold them.
CELLS = 10  # In the longest window.
STRIDE = 2  # The band ends under 2 kHz, so every second product is enough.
TAP_GROUP = 16  # Taps that are applied in one pass.
CANDIDATES = 5
LAG_MASK = 0x1FF  # The bits of a peak's key that hold its lag.
KEY_SCALE = np.float32(2**28)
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


@kernel(vector=True)
def best_peaks(correlation: np.ndarray, handicaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over (frame, candidate), the lags and heights of the peaks that best their lag's handicap.

    Where a frame has too few peaks, the height is 0.
    """
    frames = correlation.shape[1]
    # A key is a peak's score in its high bits and its lag in the rest, so keys sort as scores do.
    best, keys = np.zeros((CANDIDATES, frames), np.int32), np.empty(frames, np.int32)
    for lag in range(1, len(correlation) - 1):
        left, middle, right = correlation[lag - 1], correlation[lag], correlation[lag + 1]
        handicap = handicaps[lag]
        for i in range(frames):
            score = _vertex(left[i], middle[i], right[i])[1] - handicap
            is_peak = (middle[i] > left[i]) & (middle[i] >= right[i]) & (score > 0)
            keys[i] = np.int32(score * KEY_SCALE) & ~LAG_MASK | lag if is_peak else 0
        for rank in range(CANDIDATES):
            kept = best[rank]
            for i in range(frames):
                kept[i], keys[i] = max(kept[i], keys[i]), min(kept[i], keys[i])
    lags, heights = (
        np.ones((frames, CANDIDATES), np.float32),
        np.zeros((frames, CANDIDATES), np.float32),
    )
    for i in range(frames):
        for rank in range(CANDIDATES):
            lag = best[rank, i] & LAG_MASK
            if lag:
                shift, heights[i, rank] = _vertex(
                    correlation[lag - 1, i], correlation[lag, i], correlation[lag + 1, i]
                )
                lags[i, rank] = lag + shift
    return lags, heights


@kernel(vector=True, inline=True)
def _vertex(left: np.float32, middle: np.float32, right: np.float32) -> tuple[np.float32, ...]:
    """The place and height of the top of the parabola through three points."""
    slope = np.float32(0.5) * (right - left)
    shift = slope / (middle + middle - left - right + TINY)
    return shift, middle + np.float32(0.5) * slope * shift


@kernel()
def best_path(
    octaves: np.ndarray, gains: np.ndarray, jump_cost: float, switch_cost: float
) -> np.ndarray:
    """For each frame the candidate on the path of greatest gain, or −1 where it is unvoiced.

    An unvoiced frame gains 0. A path pays for each octave that it moves, and for each switch
    between voiced and unvoiced.
    """
    frames, unvoiced = len(gains), CANDIDATES
    came_from = np.empty((frames, CANDIDATES + 1), np.int8)
    totals, following = np.zeros(CANDIDATES + 1), np.empty(CANDIDATES + 1)
    for frame in range(frames):
        earlier = max(frame - 1, 0)
        following[unvoiced], came_from[frame, unvoiced] = totals[unvoiced], unvoiced
        for now in range(CANDIDATES):
            top, source = totals[unvoiced] - switch_cost, unvoiced
            for then in range(CANDIDATES):
                total = totals[then] - jump_cost * abs(octaves[frame, now] - octaves[earlier, then])
                source = then if total > top else source
                top = max(top, total)
            following[now], came_from[frame, now] = top + gains[frame, now], source
            if totals[now] - switch_cost > following[unvoiced]:
                following[unvoiced], came_from[frame, unvoiced] = totals[now] - switch_cost, now
        totals, following = following, totals
    path, state = np.empty(frames, np.int64), np.argmax(totals)
    for frame in range(frames - 1, -1, -1):
        path[frame] = -1 if state == unvoiced else state
        state = came_from[frame, state]
    return path
