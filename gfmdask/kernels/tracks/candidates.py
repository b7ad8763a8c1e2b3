"""Each frame's candidates for f0, and the best path through them."""

import numpy as np

from gfmdask.kernels.jit import kernel
from gfmdask.kernels.tracks.periods import TINY

CANDIDATES = 5
# A key is a peak's score in its high bits and its lag in the rest, so keys sort as scores do.
KEY_SCALE, LAG_MASK = np.float32(2**28), 0x1FF
# A resonance that noise excites repeats once or twice and then fades, as a voice does not. So a
# peak loses this share of its fall at the first multiple of its lag that is this long.
FADING_COST, FADING_LAG = 0.5, 60

# What a path pays, in units of correlation. Chance peaks wander more than a voice does, so a small
# move costs more for each octave, up to a limit.
SWITCH_COST = 0.57  # For voicing to start or stop.
JUMP_COST, WANDER_COST, MOST_WANDER_COST = 0.4, 1.1, 0.23


@kernel(vector=True)
def best_peaks(correlation: np.ndarray, handicaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over (frame, candidate), the lags and heights of the peaks that most exceed their handicap.

    `correlation` is over (lag, frame). Where a frame has too few peaks, the height is NaN.
    """
    frames = correlation.shape[1]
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
    lags = np.empty((frames, CANDIDATES), np.float32)
    heights = np.empty((frames, CANDIDATES), np.float32)
    for i in range(frames):
        for rank in range(CANDIDATES):
            lags[i, rank], heights[i, rank] = _refine(correlation[:, i], best[rank, i] & LAG_MASK)
    return lags, heights


@kernel(vector=True, inline=True)
def _refine(correlation: np.ndarray, peak: int) -> tuple[float, float]:
    if not peak:
        return 1.0, np.nan
    shift, height = _vertex(correlation[peak - 1], correlation[peak], correlation[peak + 1])
    lag = peak + float(shift)
    if lag >= FADING_LAG:
        return lag, float(height)
    later = correlation[int(np.ceil(FADING_LAG / lag) * lag + 0.5)]
    return lag, float(height - FADING_COST * max(height - later, 0))


@kernel(vector=True, inline=True)
def _vertex(left: np.float32, middle: np.float32, right: np.float32) -> tuple[np.float32, ...]:
    """The place and height of the top of the parabola through three points."""
    slope = np.float32(0.5) * (right - left)
    shift = slope / ((middle - left) + (middle - right) + TINY)
    return shift, middle + np.float32(0.5) * slope * shift


@kernel()
def best_path(octaves: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """For each frame the candidate on the path of greatest gain, or −1 where it is unvoiced.

    An unvoiced frame gains 0, and a candidate whose gain is NaN is never taken.
    """
    frames, unvoiced = len(gains), CANDIDATES
    came_from = np.empty((frames, CANDIDATES + 1), np.int8)
    totals, following = np.zeros(CANDIDATES + 1), np.zeros(CANDIDATES + 1)
    state = unvoiced
    for frame in range(frames):
        switched, earlier = totals[state] - SWITCH_COST, octaves[max(frame - 1, 0)]
        stays = totals[unvoiced] >= switched
        following[unvoiced] = totals[unvoiced] if stays else switched
        came_from[frame, unvoiced] = unvoiced if stays else state
        state = unvoiced
        for now in range(CANDIDATES):
            following[now] = -np.inf
            if not gains[frame, now] > -2 * SWITCH_COST:  # It would cost less to go round it.
                continue
            top, source = totals[unvoiced] - SWITCH_COST, unvoiced
            for then in range(CANDIDATES):
                move = abs(octaves[frame, now] - earlier[then])
                total = totals[then] - JUMP_COST * move - min(WANDER_COST * move, MOST_WANDER_COST)
                source = then if total > top else source
                top = max(top, total)
            following[now], came_from[frame, now] = top + gains[frame, now], source
            state = now if following[now] > following[state] else state
        totals, following = following, totals
    path = np.empty(frames, np.int64)
    for frame in range(frames - 1, -1, -1):
        path[frame] = -1 if state == unvoiced else state
        state = came_from[frame, state]
    return path
