"""One frame's data as the solvers read it: the logs of its usable points, with no gaps."""

import math
from typing import NamedTuple

import numpy as np

from gfmdask.kernels.gfm.elementary import absolute, first_lanes, log
from gfmdask.kernels.gfm.memory import Arena, floats, integers
from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import (
    WIDTH,
    Lanes,
    Pointer,
    if_less,
    lane_numbers,
    least,
    load,
    maximum,
    minimum,
    spread,
    store,
    total,
)

MAX_OFFSET = 1000.0
"""With c this far above the data, the objective is plain least squares to a part in 1000. A
greater c would only cost digits, so λ is scaled instead."""
NO_OFFSET = -1e30
FEWEST_BENDS = 60
"""That roughness is judged by, if the curve has so many."""
TYPICAL_BEND = 0.65
"""The geometric mean of `bends`, unsigned, in white noise of variance 1."""
MAX_PRECISION = 1e8
RESOLUTION = 1e-4
"""Gaps smaller than this share of x are too coarse in float32 to fit a sharp component by."""
SHARPEST_DROP = 25.0
"""The most that a component's log may fall from its centre to the next point."""


class Points(NamedTuple):
    """Each row ends in a vector of its last value. x runs from 0, in units of mean spacing."""

    x: Pointer
    level: Pointer
    """log(y + c), less its maximum. All other logs are on this scale too."""
    outline: Pointer
    """log y, raised where y is far below c: what a start is fitted to."""
    ones: Pointer
    first_at: Pointer
    """For each whole number, the first point at or above it."""


class Curve(NamedTuple):
    points: Points
    size: int
    """How many points are usable."""
    span: float
    """The end of the grid."""
    unit: float
    """max(y) + c, the value of level 0."""
    lowest: float
    """The least level."""
    offset: float
    """The level of c."""
    contrast: float
    """The scale of the errors: 1, or max(y) / c if that is less."""
    penalty: float
    """λ."""
    max_precision: float


@kernel()
def new_points(arena: Arena, size: int) -> Points:
    x, level, outline = floats(arena, size), floats(arena, size), floats(arena, size)
    return Points(x, level, outline, floats(arena, size), integers(arena, size + 1))


@kernel()
def read_curve(
    x: np.ndarray, y: np.ndarray, top: float, c: float, penalty: float, points: Points
) -> Curve:
    """The curve of `y`, whose maximum `top` is positive. NaN is left out, as is 0 if c is 0."""
    if c > MAX_OFFSET * top:
        penalty = min(penalty * min(c / (MAX_OFFSET * top), 1e100) ** 2, 1e10)
        c = MAX_OFFSET * top
    count = _read_plain(x, y, top, points) if c == 0 else 0
    if count == 0:
        count = _read_any(x, y, c, top, points)
    for row in points.x, points.level, points.outline:
        store(row, count, row[count - 1])
    _index(points, count, len(x))
    lowest, closest = spread(0), spread(1)
    for i in range(0, count, WIDTH):
        lowest = minimum(lowest, load(points.level, i))
        gap = load(points.x, i + 1) - load(points.x, i)
        closest = minimum(closest, if_less(0, gap, maximum(gap, RESOLUTION * load(points.x, i)), 1))
        store(points.ones, i, 1)
    offset = math.log(c) - math.log(top + c) if c > 0 else NO_OFFSET
    contrast = top / max(top, c)
    span, sharpest = len(x) - 1.0, min(SHARPEST_DROP / least(closest) ** 2, MAX_PRECISION)
    return Curve(
        points, count, span, top + c, float(least(lowest)), offset, contrast, penalty, sharpest
    )


@kernel(inline=True)
def bends(x: Pointer, y: Pointer, i: int) -> Lanes:
    """How far the points from i on lie below the line through their two neighbours."""
    left, right = load(x, i) - load(x, i - 1), load(x, i + 1) - load(x, i)
    chord = (load(y, i - 1) * right + load(y, i + 1) * left) / (left + right)
    return if_less(0, left + right, chord - load(y, i), 0)


@kernel()
def roughness(curve: Curve, y: Pointer) -> float:
    """The variance of the white noise that would bend `y` as much, in its roughest quarter.

    By quarters, speech under an empty top band is still rough. By a geometric mean of the bends,
    a few sharp peaks on a clean floor are not.
    """
    roughest, least_bend = -math.inf, 1e-3 * curve.contrast
    inner = curve.size - 2
    parts = min(4, max(1, inner // (FEWEST_BENDS)))
    for part in range(parts if inner > 0 else 0):
        first, last = 1 + inner * part // parts, 1 + inner * (part + 1) // parts
        logs = spread(0)
        for i in range(first, last, WIDTH):
            logs += first_lanes(last - i, log(absolute(bends(curve.points.x, y, i)) + least_bend))
        roughest = max(roughest, total(logs) / (last - first))
    return (math.exp(roughest) / TYPICAL_BEND) ** 2


@kernel()
def _read_plain(x: np.ndarray, y: np.ndarray, top: float, points: Points) -> int:
    """The usual frame, in vectors: all points there, and in float32's range. Otherwise 0."""
    scale, usable = 1 / top, 0
    for i in range(len(y)):
        points.x[i] = x[i]
        points.level[i] = y[i] * scale
        usable += 1e-36 < y[i] * scale < 2
    if usable < len(y):
        return 0
    for i in range(0, len(y), WIDTH):
        level = log(load(points.level, i))
        store(points.level, i, level)
        store(points.outline, i, level)
    return usable


@kernel()
def _read_any(x: np.ndarray, y: np.ndarray, c: float, top: float, points: Points) -> int:
    count, unit = 0, math.log(top + c)
    for i in range(len(y)):
        if y[i] + c > 0:
            points.x[count] = x[i]
            points.level[count] = math.log(y[i] + c) - unit
            points.outline[count] = math.log(max(y[i], 0.03 * min(c, top))) - unit
            count += 1
    return count


@kernel()
def _index(points: Points, count: int, size: int) -> None:
    for whole in range(size + 1):
        points.first_at[whole] = whole
    if count == size and _is_even(points.x, count):
        return
    at = 0
    for whole in range(size + 1):
        while at < count and points.x[at] < whole:
            at += 1
        points.first_at[whole] = at


@kernel(inline=True)
def _is_even(x: Pointer, count: int) -> bool:
    off = spread(0)
    for i in range(0, count, WIDTH):
        off += first_lanes(count - i, absolute(load(x, i) - lane_numbers() - i))
    return total(off) == 0
