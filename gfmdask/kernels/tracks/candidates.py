"""Each frame's candidates for f0, and the best path through them."""

import math

import numpy as np

from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import WIDTH, Lanes, Pointer, advanced, if_less, load, pointer, store
from gfmdask.kernels.tracks.periods import BATCH, TINY

CANDIDATES = 5
# A resonance that noise excites repeats once or twice and then fades, as a voice does not. So a
# peak loses this share of its fall at the first multiple of its lag that is this long.
FADING_COST, FADING_LAG = 0.5, 60

# What a path pays, in units of correlation. Chance peaks wander more than a voice does, so a small
# move costs more for each octave, up to a limit.
SWITCH_COST = 0.57  # For voicing to start or stop.
JUMP_COST, WANDER_COST, MOST_WANDER_COST = 0.4, 1.1, 0.23


def best_peaks(correlation: np.ndarray, handicaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over (candidate, frame), the lags and heights of the peaks that most exceed their handicap.

    `correlation` is over (lag, frame), for `BATCH` frames. A missing peak's height is NaN.
    """
    scores, lags, heights = np.zeros((3, CANDIDATES, BATCH), np.float32)
    lags[:], heights[:] = FADING_LAG, np.nan
    _rank_peaks(correlation, handicaps, scores, lags, heights)
    return lags, heights


@kernel()
def _rank_peaks(
    correlation: np.ndarray,
    handicaps: np.ndarray,
    scores: np.ndarray,
    lags: np.ndarray,
    heights: np.ndarray,
) -> None:
    for whole in range(1, len(correlation) - 1):
        row = advanced(pointer(correlation), whole * BATCH)
        for i in range(0, BATCH, WIDTH):
            middle = load(row, i)
            rise, fall = middle - load(row, i - BATCH), middle - load(row, i + BATCH)
            shift = 0.5 * (rise - fall) / (rise + fall + TINY)  # To the top of a parabola.
            lag, height = whole + shift, middle + 0.25 * (rise - fall) * shift
            score = if_less(0, rise, if_less(fall, 0, 0, height - handicaps[whole]), 0)
            for j in range(i, CANDIDATES * BATCH, BATCH):
                kept = load(pointer(scores), j)
                lag = _displace(pointer(lags), j, kept, score, lag)
                height = _displace(pointer(heights), j, kept, score, height)
                score = _displace(pointer(scores), j, kept, score, score)
    for rank in range(CANDIDATES):
        for i in range(BATCH):
            period = lags[rank, i]
            if period < FADING_LAG:
                later = correlation[int(math.ceil(FADING_LAG / period) * period + 0.5), i]
                heights[rank, i] -= FADING_COST * max(heights[rank, i] - later, 0)


@kernel(inline=True)
def _displace(values: Pointer, j: int, kept: Lanes, score: Lanes, value: Lanes) -> Lanes:
    """Store `value` where its score beats the kept one, and return the losers."""
    held = load(values, j)
    store(values, j, if_less(kept, score, value, held))
    return if_less(kept, score, held, value)


def best_path(octaves: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """For each frame the candidate on the path of greatest gain, or −1 where it is unvoiced.

    Both arrays are over (candidate, frame). An unvoiced frame gains 0, and a candidate whose gain
    is NaN is never taken.
    """
    frames = gains.shape[1]
    path, came_from = np.empty(frames, np.int8), np.empty((frames, CANDIDATES + 1), np.int8)
    totals, following = np.zeros((2, CANDIDATES + 1))
    _viterbi(octaves, gains, totals, following, came_from, path)
    return path


@kernel()
def _viterbi(
    octaves: np.ndarray,
    gains: np.ndarray,
    totals: np.ndarray,
    following: np.ndarray,
    came_from: np.ndarray,
    path: np.ndarray,
) -> None:
    frames, unvoiced, state = len(path), CANDIDATES, CANDIDATES
    for frame in range(frames):
        switched, earlier = totals[state] - SWITCH_COST, max(frame - 1, 0)
        stays = totals[unvoiced] >= switched
        following[unvoiced] = totals[unvoiced] if stays else switched
        came_from[frame, unvoiced] = unvoiced if stays else state
        state = unvoiced
        for now in range(CANDIDATES):
            following[now] = -np.inf
            if not gains[now, frame] > -2 * SWITCH_COST:  # It would cost less to go round it.
                continue
            top, source = totals[unvoiced] - SWITCH_COST, unvoiced
            for then in range(CANDIDATES):
                move = abs(octaves[now, frame] - octaves[then, earlier])
                total = totals[then] - JUMP_COST * move - min(WANDER_COST * move, MOST_WANDER_COST)
                source = then if total > top else source
                top = max(top, total)
            following[now], came_from[frame, now] = top + gains[now, frame], source
            state = now if following[now] > following[state] else state
        totals, following = following, totals
    for frame in range(frames - 1, -1, -1):
        path[frame] = -1 if state == unvoiced else state
        state = came_from[frame, state]
