"""Changes to which components there are. Each edits a copy, which the search then judges."""

import math

from gfmdask.kernels.gfm.curve import Curve
from gfmdask.kernels.gfm.mixture import Mixture, append, log_value, remove, summit
from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import Pointer

FLAT = 0.05
"""A component whose log varies by less than this over the grid is as good as flat."""
FLOOR_DEPTH = 0.7
"""A floor replaces the components whose logs rise no further than this above it."""


@kernel()
def count_flats(curve: Curve, mixture: Mixture) -> int:
    count = 0
    for k in range(mixture.used[0]):
        count += _is_flat(curve, mixture, k)
    return count


@kernel(inline=True)
def _is_flat(curve: Curve, mixture: Mixture, k: int) -> bool:
    return (abs(mixture.slope[k]) + mixture.precision[k] * curve.span / 4) * curve.span <= FLAT


@kernel()
def merge_flats(curve: Curve, mixture: Mixture) -> None:
    """All flat components, of which there is at least one, become one with precision 0."""
    height, middle = -math.inf, curve.span / 2
    for k in range(mixture.used[0] - 1, -1, -1):
        if _is_flat(curve, mixture, k):
            mean = log_value(mixture, k, middle) - mixture.precision[k] * middle**2 / 3
            height = max(height, mean) + math.log1p(math.exp(-abs(height - mean)))
            remove(mixture, k)
    append(mixture, height, 0.0, 0.0, middle)


@kernel()
def lay_floor(curve: Curve, mixture: Mixture, height: float, most: int) -> bool:
    """A flat component in place of all that are about as low, if that leaves room for it."""
    for k in range(mixture.used[0] - 1, -1, -1):
        if log_value(mixture, k, summit(mixture, k, curve.span)) < height + FLOOR_DEPTH:
            remove(mixture, k)
    if mixture.used[0] == most:
        return False
    append(mixture, height, 0.0, 0.0, curve.span / 2)
    return True


@kernel()
def worst_run(curve: Curve, error: Pointer, sign: float) -> tuple[int, int, float]:
    """The points from and to which `error` keeps `sign` at the greatest cost, and that cost."""
    first, cost, worst = 0, 0.0, (0, 1, 0.0)
    for i in range(curve.size):
        inside = sign * error[i] > 0
        cost = cost + 0.5 * error[i] ** 2 if inside else 0.0
        first = first if inside else i + 1
        if cost > worst[2]:
            worst = first, i + 1, cost
    return worst


@kernel()
def add_peak(curve: Curve, mixture: Mixture, error: Pointer) -> None:
    """A component for what is missing where the fit falls furthest short."""
    first, last, _ = worst_run(curve, error, 1.0)
    x, top = curve.points.x, first
    for i in range(first, last):
        top = i if error[i] > error[top] else top
    width = x[min(last, curve.size - 1)] - x[max(first - 1, 0)]
    shortfall = max(error[top], 1e-6)
    height = curve.points.level[top] + math.log(-math.expm1(-shortfall))
    append(mixture, height, 0.0, (1 + shortfall) * 12 / max(width, 1e-3) ** 2, float(x[top]))


@kernel()
def split(curve: Curve, mixture: Mixture, k: int) -> None:
    """Two narrower components, side by side, with the mass and variance of component k."""
    middle = summit(mixture, k, curve.span)
    precision = max(mixture.precision[k], 2 / max(curve.span, 1.0) ** 2)
    height, shift = log_value(mixture, k, middle) - 0.35, 0.5 / math.sqrt(precision)
    remove(mixture, k)
    append(mixture, height, 0.0, 2 * precision, middle - shift)
    append(mixture, height, 0.0, 2 * precision, middle + shift)
