"""The strong peaks of a spectrum, each of which gets a component of its own.

The log objective values a ripple 60 dB down as much as a harmonic, and lets a peak's skirts pull
its Gaussian aside. So these peaks are found first, and their components are held at their tops.
"""

from typing import NamedTuple

import numpy as np

from gfmdask.kernels.gfm.curve import Curve
from gfmdask.kernels.gfm.elementary import quantile, row_total
from gfmdask.kernels.gfm.memory import Arena, floats, integers
from gfmdask.kernels.gfm.options import Options
from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import WIDTH, Pointer, if_less, load, maximum, minimum, store

# Levels are natural logs of power, so 1 is 4.3 dB.
RANGE = 9.7
"""A strong peak is within 42 dB of the top, which leaves out the window's side lobes."""
LOW_RISE, FLAT_RISE, HIGH_RISE = 1.0, 3.0, 6.0
"""How far it stands above the mean level: in the band of a voice's low harmonics, in that band
if the spectrum is as flat as noise, and above the band. Each held peak adds 0.015 dB of error."""
CLEAR_RISE = 3.5
"""Or it stands 15 dB above the third and fourth points on both sides, as noise seldom does."""
FLAT_RANGE = 7.0
"""A spectrum is as flat as noise if its mean level is within 30 dB of its top."""
PROMINENCE, REACH = 0.65, 3
"""The curve falls by nearly 3 dB within three points on each side of a strong peak."""


class StrongPeaks(NamedTuple):
    place: Pointer
    height: Pointer
    before: Pointer
    """For each point, how many strong peaks lie before it."""
    points: Pointer
    weakness: Pointer
    """For the peak at each of `points`, 1 / how far it stands above the level that it needs."""


@kernel()
def new_strong_peaks(arena: Arena, size: int) -> StrongPeaks:
    place, height, before = floats(arena, size), floats(arena, size), integers(arena, size)
    return StrongPeaks(place, height, before, integers(arena, size), floats(arena, size))


@kernel()
def find_strong_peaks(curve: Curve, options: Options, share: float, out: StrongPeaks) -> None:
    """The strongest, as many as that share of the components at most."""
    most = int(share * options.components) if options.window_precision > 0 else 0
    count = _find_candidates(curve, options.low_band, out) if most else 0
    limit = quantile(out.weakness, count, most) if count > most else np.inf
    for i in range(curve.size):
        out.before[i] = 0
    kept = 0
    for j in range(count):
        if out.weakness[j] < limit and kept < most:
            i = out.points[j]
            out.place[kept], out.height[kept] = _top(curve, i, options.window_precision)
            out.before[i + 1] = 1
            kept += 1
    passed = 0
    for i in range(curve.size):
        passed += out.before[i]
        out.before[i] = passed


@kernel(inline=True)
def _find_candidates(curve: Curve, low_band: float, out: StrongPeaks) -> int:
    """Fill `points` and `weakness` with the peaks that are strong enough, and count them."""
    x, y, bars, excess = curve.points.x, curve.points.level, out.place, out.height
    mean = row_total(y, curve.size) / curve.size
    low_bar = mean + (FLAT_RISE if mean > -FLAT_RANGE else LOW_RISE)
    for i in range(1, curve.size - 1, WIDTH):
        store(bars, i, if_less(load(x, i), low_band, low_bar, mean + HIGH_RISE))
    for i in range(REACH + 1, curve.size - 1, WIDTH):
        left_floor = maximum(load(y, i - REACH), load(y, i - REACH - 1))
        right_floor = maximum(load(y, i + REACH), load(y, i + REACH + 1))
        store(bars, i, minimum(load(bars, i), maximum(left_floor, right_floor) + CLEAR_RISE))
    for i in range(1, curve.size - 1, WIDTH):
        level, bar, before = load(y, i), load(bars, i), maximum(load(y, i - 1), -RANGE)
        store(excess, i, if_less(level, load(y, i + 1), 0, if_less(before, level, level - bar, 0)))
    peaks = count = 0
    for i in range(1, curve.size - 1):
        out.points[peaks] = i
        peaks += excess[i] > 0
    for j in range(peaks):
        i = out.points[j]
        left = right = y[i]
        for step in range(1, REACH + 1):
            left = min(left, y[max(i - step, 0)])
            right = min(right, y[min(i + step, curve.size - 1)])
        out.points[count], out.weakness[count] = i, 1 / excess[i]
        count += (y[i] - max(left, right) > PROMINENCE) & (x[i - 1] < x[i]) & (x[i] < x[i + 1])
    return count


@kernel(inline=True)
def _top(curve: Curve, i: int, window_precision: float) -> tuple[float, float]:
    """The place and height of the parabola through point i and its two neighbours."""
    x, y = curve.points.x, curve.points.level
    rise, fall = (y[i] - y[i - 1]) / (x[i] - x[i - 1]), (y[i + 1] - y[i]) / (x[i + 1] - x[i])
    precision = (rise - fall) / (x[i + 1] - x[i - 1])
    shift = (rise - precision * (x[i] - x[i - 1])) / (2 * precision)
    # A null beside the peak makes the parabola sharper than any sinusoid, and too high.
    return x[i] + shift, y[i] + min(precision, 2 * window_precision) * shift**2
