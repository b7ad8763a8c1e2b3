"""Follow each partial from frame to frame, along the line that it was last on.

Frequencies are in widths of a sinusoid's peak (30 Hz by default), and times in frames.
"""

import numpy as np

from gfmdask.kernels.jit import kernel

LIVE = np.dtype(
    [
        ("number", np.int64),
        ("frames", np.int64),
        ("last_seen", np.int64),
        ("last_hidden", np.int64),
        ("frequency", np.float64),
        ("level", np.float64),
        ("step", np.float64),
        ("trend", np.float64),
        ("wobble", np.float64),
    ]
)
"""A partial that may go on. `step` is its last change for a frame, `trend` is the recent mean of
those, and `wobble` is their recent mean distance from the trend."""
MEMORY = 8
"""How many frames the recent means cover. A partial as long as this is established."""
LONGEST_GAP = 2
"""How many frames an established partial may miss."""
TOLERANCE, RELATIVE_TOLERANCE = 0.3, 0.004
"""How far a peak may lie from where it was expected: so many widths, plus this share of its
frequency for the turns of a vibrato. A partial that wobbles gets up to twice as much."""
UNSURE = 3.0
"""The tolerance is this many times as wide at a partial's second frame, and after a crossing."""
RESOLUTION = 4.0
"""Two sinusoids closer than this many widths bend each other's peaks."""
SLOWEST_CROSSING = 0.01
"""Partials that approach by fewer widths than this in a frame are taken to run side by side."""
MASKING_DB = 25.0
"""A partial is not disturbed by one that is this much weaker."""


@kernel()
def link_peaks(frequency: np.ndarray, level: np.ndarray) -> np.ndarray:
    """The number of each peak's partial, or -1. All are over (frame, slot); NaN is no peak."""
    numbers = np.full(frequency.shape, -1)
    live = np.zeros((LONGEST_GAP + 3) * frequency.shape[1], LIVE)
    count = born = 0
    for frame in range(len(frequency)):
        peaks = frequency[frame].copy()
        _hide_crossings(live[:count], frame, peaks)
        kept = 0
        # The oldest partials come first, and so have the first choice.
        for i in range(count):
            partial = live[i]
            slot = _nearest_peak(partial, frame, peaks)
            if slot >= 0:
                _extend(partial, frame, peaks[slot], level[frame, slot])
                numbers[frame, slot], peaks[slot] = partial.number, np.nan
            missed = frame - max(partial.last_seen, partial.last_hidden)
            if missed <= (LONGEST_GAP if partial.frames >= MEMORY else 0):
                live[kept] = partial
                kept += 1
        count = kept
        for slot in range(len(peaks)):
            if np.isfinite(peaks[slot]) and count < len(live):
                new = live[count]
                new.number, new.frames, new.last_seen, new.last_hidden = born, 1, frame, -1
                new.frequency, new.level = peaks[slot], level[frame, slot]
                new.step = new.trend = new.wobble = 0.0
                numbers[frame, slot] = born
                count, born = count + 1, born + 1
    return numbers


@kernel(inline=True)
def _expected(partial: np.record, frame: int) -> float:
    slope = partial.trend if partial.last_hidden > partial.last_seen else partial.step
    return partial.frequency + (frame - partial.last_seen) * slope


@kernel()
def _hide_crossings(live: np.ndarray, frame: int, peaks: np.ndarray) -> None:
    """Where two partials cross, they keep to their lines, and the peaks there count for nothing."""
    for one in live:
        if one.frames < MEMORY:
            continue
        here = _expected(one, frame)
        for other in live:
            if other.frames < MEMORY or other.level < one.level - MASKING_DB:
                continue
            distance, rate = _expected(other, frame) - here, other.trend - one.trend
            steady = abs(rate) > SLOWEST_CROSSING + 2 * (one.wobble + other.wobble)
            crossing = distance * rate < 0 or one.last_hidden == frame - 1
            if abs(distance) < RESOLUTION and steady and crossing:
                one.last_hidden = frame
                if one.level > other.level - MASKING_DB:
                    for slot in range(len(peaks)):
                        if abs(peaks[slot] - here) < RESOLUTION:
                            peaks[slot] = np.nan


@kernel(inline=True)
def _nearest_peak(partial: np.record, frame: int, peaks: np.ndarray) -> int:
    if partial.last_hidden == frame:
        return -1
    nearest, expected = -1, _expected(partial, frame)
    reach = TOLERANCE + RELATIVE_TOLERANCE * expected
    if partial.frames == 1 or partial.last_hidden > partial.last_seen:
        reach *= UNSURE
    else:
        reach += min(partial.wobble, reach)
    for slot in range(len(peaks)):
        if abs(peaks[slot] - expected) < reach:
            nearest, reach = slot, abs(peaks[slot] - expected)
    return nearest


@kernel(inline=True)
def _extend(partial: np.record, frame: int, frequency: float, level: float) -> None:
    share = 1 / min(partial.frames, MEMORY)
    partial.step = (frequency - partial.frequency) / (frame - partial.last_seen)
    partial.trend += share * (partial.step - partial.trend)
    partial.wobble += share * (abs(partial.step - partial.trend) - partial.wobble)
    partial.frequency, partial.level, partial.last_seen = frequency, level, frame
    partial.frames += 1


@kernel()
def uncovered(log_weight: np.ndarray, center: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Whether each component, over (frame, slot), is the highest one at its own centre."""
    out = np.isfinite(center)
    for frame in range(len(center)):
        logs, centers, precisions = log_weight[frame], center[frame], precision[frame]
        for k in range(len(logs)):
            higher = 0
            for j in range(len(logs)):
                higher += logs[j] - precisions[j] * (centers[k] - centers[j]) ** 2 > logs[k]
            out[frame, k] &= higher == 0
    return out
