"""A mixture measured against a curve: ½ Σ (log(y + c) - log(f + c))² + λ Σ η, and its moments.

Each component is evaluated only on the vectors of points where it can matter, and relative to
the data there, so that float32 holds any dynamic range.
"""

import math
from typing import NamedTuple

from gfmdask.kernels.gfm.curve import NO_OFFSET, Curve
from gfmdask.kernels.gfm.elementary import EXP_LIMIT, exp, first_lanes, log
from gfmdask.kernels.gfm.memory import Arena, floats, integers
from gfmdask.kernels.gfm.mixture import MIN_PRECISION, Mixture
from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import (
    TILE,
    WIDTH,
    Lanes,
    Pointer,
    least,
    load,
    maximum,
    minimum,
    spread,
    sqrt,
    store,
    total,
)

ROUGH, EXACT = 6.0, 14.0
"""Depths: a component is cut off where its log is this far below all the data."""
MAX_SAG = 3.0
"""A fit whose log sags further than this below all the data may have been cut off too soon."""
MAX_ERROR = EXP_LIMIT / 2


class Evaluation(NamedTuple):
    """What `evaluate` leaves behind. The relevance ρ of a component is `values` × `inverse`."""

    error: Pointer
    """log(y + c) - log(f + c) at each point."""
    inverse: Pointer
    """1 / (f + c) at each point, on the scale of `values`."""
    coverage: Pointer
    """f / (f + c), the sum of all relevances."""
    values: Pointer
    """The components, one after another, each over its points from `first` up to `last`."""
    first: Pointer
    last: Pointer
    envelope: Pointer
    scratch: Pointer


@kernel()
def new_evaluation(arena: Arena, size: int, capacity: int) -> Evaluation:
    return Evaluation(
        floats(arena, size),
        floats(arena, size),
        floats(arena, size),
        floats(arena, (size + WIDTH) * capacity),
        integers(arena, capacity),
        integers(arena, capacity),
        floats(arena, size),
        floats(arena, 5 * TILE),
    )


@kernel()
def evaluate(curve: Curve, mixture: Mixture, depth: float, out: Evaluation) -> float:
    """The objective, with each component cut off `depth` below the data."""
    reference, lowest = curve.points.level, curve.lowest
    depth -= math.log(curve.contrast) if curve.contrast < 1 else 0.0
    for attempt in range(2):
        _find_extents(curve, mixture, lowest - depth, out)
        _add_components(curve, mixture, reference, out)
        squares, trusted = _compare(curve, reference, out)
        if trusted or attempt == 1:
            break
        # The fit is far from the data, so measure it against its own upper envelope.
        reference, lowest = out.envelope, _find_envelope(curve, mixture, out)
    return 0.5 * squares + penalty(curve, mixture)


@kernel(inline=True)
def penalty(curve: Curve, mixture: Mixture) -> float:
    precisions = spread(0)
    for k in range(0, mixture.used[0], WIDTH):
        precisions += load(mixture.precision, k)
    return curve.penalty * total(precisions)


@kernel(inline=True)
def log_values(mixture: Mixture, k: int, x: Lanes) -> Lanes:
    d = x - mixture.anchor[k]
    return mixture.height[k] + d * (mixture.slope[k] - d * mixture.precision[k])


@kernel(inline=True)
def _find_extents(curve: Curve, mixture: Mixture, cutoff: float, out: Evaluation) -> None:
    for group in range(0, mixture.used[0], WIDTH):
        slope, above = load(mixture.slope, group), load(mixture.height, group) - cutoff
        variance = 1.0 / maximum(load(mixture.precision, group), MIN_PRECISION)
        shift = 0.5 * slope * variance
        radius = sqrt(maximum(shift * shift + above * variance, 0))
        middle = load(mixture.anchor, group) + shift
        store(out.scratch, 0, minimum(maximum(middle - radius, 0), curve.span))
        store(out.scratch, WIDTH, minimum(maximum(middle + radius, 0), curve.span))
        for lane in range(min(WIDTH, mixture.used[0] - group)):
            out.first[group + lane] = curve.points.first_at[int(out.scratch[lane])] & -WIDTH
            out.last[group + lane] = curve.points.first_at[int(out.scratch[WIDTH + lane]) + 1]


@kernel(inline=True)
def _add_components(curve: Curve, mixture: Mixture, reference: Pointer, out: Evaluation) -> None:
    """Fill `values`, and leave f + c in `inverse` and c in `coverage`."""
    for i in range(0, curve.size, WIDTH):
        offset = spread(math.exp(-EXP_LIMIT))
        if curve.offset > NO_OFFSET:
            offset = exp(curve.offset - load(reference, i))
        store(out.inverse, i, offset)
        store(out.coverage, i, offset)
    at = 0
    for k in range(mixture.used[0]):
        i, last = out.first[k] + 0, out.last[k]
        while i < last:
            value = exp(log_values(mixture, k, load(curve.points.x, i)) - load(reference, i))
            store(out.values, at, value)
            store(out.inverse, i, load(out.inverse, i) + value)
            at += WIDTH
            i += WIDTH


@kernel(inline=True)
def _compare(curve: Curve, reference: Pointer, out: Evaluation) -> tuple[float, bool]:
    """The sum of squared errors, and whether no cut-off or clamp can have bent it."""
    squares, slack = spread(0), spread(1)
    for i in range(0, curve.size, WIDTH):
        fit, level = load(out.inverse, i), load(curve.points.level, i)
        error = first_lanes(curve.size - i, level - load(reference, i) - log(fit))
        inverse = first_lanes(curve.size - i, 1.0 / fit)
        store(out.error, i, error)
        store(out.inverse, i, inverse)
        store(out.coverage, i, maximum(1.0 - load(out.coverage, i) * inverse, 0))
        squares += error * error
        slack = minimum(slack, _slack(curve, level, error))
    return total(squares), least(slack) > 0


@kernel(inline=True)
def _slack(curve: Curve, level: Lanes, error: Lanes) -> Lanes:
    """Positive where an error that was measured against the data can be trusted."""
    return minimum(MAX_ERROR**2 - error * error, level - error - (curve.lowest - MAX_SAG))


@kernel()
def _find_envelope(curve: Curve, mixture: Mixture, out: Evaluation) -> float:
    """log(f + c) where `error` can be trusted, and elsewhere the log of its greatest term.

    Returns the least of them.
    """
    lowest = spread(math.inf)
    for i in range(0, curve.size, WIDTH):
        level, error = load(curve.points.level, i), load(out.error, i)
        envelope = level - error
        if not least(_slack(curve, level, error)) > 0:
            envelope = spread(curve.offset)
            for k in range(mixture.used[0]):
                envelope = maximum(envelope, log_values(mixture, k, load(curve.points.x, i)))
        store(out.envelope, i, envelope)
        lowest = minimum(lowest, envelope)
    return least(lowest)
