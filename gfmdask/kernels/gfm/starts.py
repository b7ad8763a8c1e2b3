"""Starts other than the peaks: evenly spaced components, and the caller's own."""

import math

import numpy as np

from gfmdask.kernels.gfm.curve import Curve
from gfmdask.kernels.gfm.mixture import Mixture, append, constrain
from gfmdask.kernels.jit import kernel


@kernel()
def even_start(curve: Curve, most: int, out: Mixture) -> None:
    """Each component stands on an equal stretch of the grid, at the mean log of its points."""
    count, points = min(most, curve.size), curve.points
    step = (curve.span + 1) / count
    out.used[0] = 0
    for k in range(count):
        first = min(points.first_at[int(k * step)], curve.size - 1)
        last = max(points.first_at[int((k + 1) * step)], first + 1)
        height = 0.0
        for i in range(first, last):
            height += points.outline[i] / (last - first)
        append(out, height, 0.0, (2 / step) ** 2, (k + 0.5) * step - 0.5)
    constrain(out, curve)


@kernel()
def given_start(curve: Curve, start: np.ndarray, out: Mixture) -> bool:
    """From the rows weight, centre and precision. Says whether they held any component."""
    out.used[0] = 0
    for k in range(start.shape[1]):
        weight, center, precision = start[0, k], start[1, k], start[2, k]
        if weight > 0:
            anchor = min(max(center, 0.0), curve.span)
            height = math.log(weight) - math.log(curve.unit) - precision * (center - anchor) ** 2
            append(out, max(height, -1e6), 2 * precision * (center - anchor), precision, anchor)
    constrain(out, curve)
    return out.used[0] > 0
