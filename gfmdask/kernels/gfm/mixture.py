"""The model. Component k is exp(height + slope d - precision d²), where d = x - anchor.

Its log is linear in these three, unlike in weight and centre, so the objective is nearly
quadratic in them, and a component can pass smoothly from a peak to a slope to a floor.
"""

from typing import NamedTuple

import numpy as np

from gfmdask.kernels.gfm.curve import Curve
from gfmdask.kernels.gfm.elementary import copy, first_lanes, padded
from gfmdask.kernels.gfm.memory import Arena, floats, integers
from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import (
    WIDTH,
    Lanes,
    Pointer,
    advanced,
    load,
    maximum,
    minimum,
    sqrt,
    store,
)

HEADROOM = 10.0
"""How far a component's log weight may lie above the data. It keeps far centres in range."""
CELLAR = 100.0
"""How far its height may lie below all the data. It keeps weights from underflowing."""
MIN_PRECISION = 1e-20
ROWS = 5


class Mixture(NamedTuple):
    """The five rows are consecutive, so `height` also points to all that a solver moves."""

    height: Pointer
    slope: Pointer
    precision: Pointer
    anchor: Pointer
    held: Pointer
    """1 for a component on a strong peak, of which only the precision may change; otherwise 0."""
    used: Pointer
    """One number: how many components there are."""
    stride: int
    """The length of a row."""


@kernel()
def new_mixture(arena: Arena, capacity: int) -> Mixture:
    stride = padded(capacity)
    rows = floats(arena, ROWS * stride)
    slope, precision = advanced(rows, stride), advanced(rows, 2 * stride)
    anchor, held = advanced(rows, 3 * stride), advanced(rows, 4 * stride)
    return Mixture(rows, slope, precision, anchor, held, integers(arena, 1), stride)


@kernel()
def assign(source: Mixture, target: Mixture) -> None:
    copy(source.height, target.height, ROWS * source.stride)
    target.used[0] = source.used[0]


@kernel()
def append(mixture: Mixture, height: float, slope: float, precision: float, anchor: float) -> None:
    k = mixture.used[0]
    mixture.height[k], mixture.slope[k] = height, slope
    mixture.precision[k], mixture.anchor[k], mixture.held[k] = precision, anchor, 0
    mixture.used[0] = k + 1


@kernel()
def remove(mixture: Mixture, k: int) -> None:
    """The last component takes the place of component k."""
    last = mixture.used[0] - 1
    for row in range(0, ROWS * mixture.stride, mixture.stride):
        mixture.height[row + k] = mixture.height[row + last]
        mixture.height[row + last] = 0
    mixture.used[0] = last


@kernel(inline=True)
def log_value(mixture: Mixture, k: int, x: float) -> float:
    d = np.float64(x) - mixture.anchor[k]
    return mixture.height[k] + d * (mixture.slope[k] - d * mixture.precision[k])


@kernel(inline=True)
def center(mixture: Mixture, k: int) -> float:
    precision = max(mixture.precision[k], MIN_PRECISION)
    return mixture.anchor[k] + mixture.slope[k] / (2 * precision)


@kernel(inline=True)
def summit(mixture: Mixture, k: int, span: float) -> float:
    """Where, on the grid, component k is highest."""
    return min(max(center(mixture, k), 0.0), span)


@kernel(inline=True)
def reach(mixture: Mixture, k: int) -> Lanes:
    """For the components from k on, a d² within their width: 1, or less for a very sharp one."""
    return 1.0 / maximum(0.1 * load(mixture.precision, k), 1)


@kernel()
def anchor_at_summits(mixture: Mixture, span: float) -> None:
    """The same components, each written about its summit."""
    for k in range(mixture.used[0]):
        anchor = float(np.float32(summit(mixture, k, span)))
        mixture.height[k] = log_value(mixture, k, anchor)
        mixture.slope[k] -= 2 * mixture.precision[k] * (anchor - mixture.anchor[k])
        mixture.anchor[k] = anchor


@kernel()
def constrain(mixture: Mixture, curve: Curve) -> None:
    """Make every component a Gaussian of bounded weight and width, and zero the unused slots."""
    for k in range(0, mixture.stride, WIDTH):
        used = mixture.used[0] - k
        height = minimum(maximum(load(mixture.height, k), curve.lowest - CELLAR), HEADROOM - 1)
        room = 4.0 * (HEADROOM - height)
        steepest = sqrt(room * curve.max_precision)
        slope = maximum(minimum(load(mixture.slope, k), steepest), 0.0 - steepest)
        precision = maximum(load(mixture.precision, k), slope * slope / room)
        precision = minimum(precision, curve.max_precision)
        store(mixture.height, k, first_lanes(used, height))
        store(mixture.slope, k, first_lanes(used, slope))
        store(mixture.precision, k, first_lanes(used, precision))
        store(mixture.anchor, k, first_lanes(used, load(mixture.anchor, k)))
        store(mixture.held, k, first_lanes(used, minimum(load(mixture.held, k), 1)))
