"""The default solver's steps: L-BFGS, preconditioned by each component's own 3 × 3 Hessian.

The paper's Algorithm 1 steps by those blocks alone. The last few steps supply what they leave
out, the coupling of neighbours, for far less than a banded Cholesky factor would cost.
"""

from typing import NamedTuple

from gfmdask.kernels.gfm.curve import Curve
from gfmdask.kernels.gfm.elementary import add_scaled, copy, dot, padded, pasted, variable
from gfmdask.kernels.gfm.memory import Arena, floats
from gfmdask.kernels.gfm.mixture import Mixture, assign, constrain, new_mixture, reach
from gfmdask.kernels.gfm.moments import normal_moments, relevant_moments
from gfmdask.kernels.gfm.objective import ROUGH, Evaluation, evaluate
from gfmdask.kernels.gfm.parabolas import complete, factorise, five_rows, project
from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import (
    WIDTH,
    Pointer,
    advanced,
    if_less,
    lane_numbers,
    load,
    maximum,
    minimum,
    spread,
    sqrt,
    store,
)

MEMORY = 3
REFRESH = 2
"""The blocks are computed once in so many steps."""
SQUARED = 0.6
"""Where the blocks' weights lie between ρ, which is safe but slow, and Gauss-Newton's ρ²."""
RIDGE = 0.01
MAX_WIDENING = 0.7
"""The share of its precision that a component may lose in a step: tails grow exponentially."""
MAX_STEP = 3.0
"""Of a component's log, within a width of its anchor."""
NONE_YET = variable(0)
TRIES = 4
"""Of a step, each shorter than the last."""
HOPE = 4.0
"""All later steps together are taken to gain at most this many times the last two."""
NEGLIGIBLE = 1e-9
"""A gain per point that float32 cannot tell from none."""


class Descent(NamedTuple):
    """Each vector is three rows: for the heights, the slopes and the precisions."""

    before: Mixture
    downhill: Pointer
    direction: Pointer
    blocks: Pointer
    steps: Pointer
    """The last `MEMORY` steps, in a ring."""
    changes: Pointer
    """How much each of them raised the gradient."""
    curvatures: Pointer
    """1 / (step · change), or 0 for a step that found no curvature."""
    shares: Pointer


@kernel()
def new_descent(arena: Arena, capacity: int) -> Descent:
    row = padded(capacity)
    return Descent(
        new_mixture(arena, capacity),
        floats(arena, 3 * row),
        floats(arena, 3 * row),
        floats(arena, 5 * row),
        floats(arena, 3 * row * MEMORY),
        floats(arena, 3 * row * MEMORY),
        floats(arena, MEMORY),
        floats(arena, MEMORY),
    )


@kernel()
def descend(
    curve: Curve,
    mixture: Mixture,
    state: Evaluation,
    work: Descent,
    iterations: int,
    tolerance: float,
    needed: float,
) -> tuple[float, float, bool]:
    """Lower the objective. Returns its first and last values, and whether it converged.

    It has when two steps running gain less than `tolerance` of it, on average. It gives
    up when the steps have become too small ever to bring it down to `needed`.
    """
    ones = curve.points.ones
    negligible = NEGLIGIBLE * curve.size * curve.contrast**2
    first = objective = evaluate(curve, mixture, ROUGH, state)
    _find_downhill(curve, mixture, state, work.downhill)
    remembered, last_gain = NONE_YET, objective
    for iteration in range(iterations):
        if iteration % REFRESH == 0:
            normal_moments(curve, mixture, state, SQUARED, state.coverage, ones, work.blocks)
        _find_direction(curve, mixture, work, remembered)
        _limit(mixture, work.direction)
        assign(mixture, work.before)
        gain = objective - _step(curve, mixture, state, work, objective)
        objective -= gain
        if gain == 0 and remembered > 0:
            remembered = NONE_YET
            continue
        if gain == 0 or gain + last_gain <= 2 * (tolerance * objective + negligible):
            return first, objective, True
        if objective - HOPE * (gain + last_gain) > needed:
            break
        last_gain = gain
        _remember(curve, mixture, state, work, remembered % MEMORY, gain)
        remembered += 1
    return first, objective, False


@pasted
def _remember(
    curve: Curve, mixture: Mixture, state: Evaluation, work: Descent, slot: int, gain: float
) -> None:
    """Find the new gradient, and keep the step that led here with the change that it made."""
    size = 3 * mixture.stride
    step, change = advanced(work.steps, slot * size), advanced(work.changes, slot * size)
    add_scaled(mixture.height, -1.0, work.before.height, step, size)
    copy(work.downhill, change, size)
    _find_downhill(curve, mixture, state, work.downhill)
    add_scaled(change, -1.0, work.downhill, change, size)
    curvature = dot(step, change, size)
    work.curvatures[slot] = 1 / curvature if curvature > 0.01 * gain else 0


@kernel()
def _find_downhill(curve: Curve, mixture: Mixture, state: Evaluation, out: Pointer) -> None:
    """Minus the gradient."""
    for k in range(0, 3 * mixture.stride, WIDTH):
        store(out, k, 0)
    relevant_moments(curve, mixture, state, state.error, out)
    for k in range(0, mixture.used[0], WIDTH):
        at = 2 * mixture.stride + k
        penalty = if_less(lane_numbers(), mixture.used[0] - k, curve.penalty, 0)
        store(out, at, 0.0 - load(out, at) - penalty)


@kernel(inline=True)
def _find_direction(curve: Curve, mixture: Mixture, work: Descent, remembered: int) -> None:
    """The two loops of L-BFGS."""
    size, direction, oldest = 3 * mixture.stride, work.direction, max(0, remembered - MEMORY)
    copy(work.downhill, direction, size)
    for past in range(remembered - 1, oldest - 1, -1):
        slot = past % MEMORY
        share = work.curvatures[slot] * dot(advanced(work.steps, slot * size), direction, size)
        add_scaled(direction, -share, advanced(work.changes, slot * size), direction, size)
        work.shares[slot] = share
    _solve_blocks(mixture, work.blocks, RIDGE * curve.contrast**2, direction)
    for past in range(oldest, remembered):
        slot = past % MEMORY
        share = work.curvatures[slot] * dot(advanced(work.changes, slot * size), direction, size)
        step = advanced(work.steps, slot * size)
        add_scaled(direction, work.shares[slot] - share, step, direction, size)


@kernel()
def _solve_blocks(mixture: Mixture, blocks: Pointer, ridge: float, vector: Pointer) -> None:
    """Divide `vector` by the normal matrices of the moments in `blocks`."""
    row = mixture.stride
    for k in range(0, mixture.used[0], WIDTH):
        moments, held = five_rows(blocks, row, k), load(mixture.held, k)
        factors = factorise(moments, spread(ridge), reach(mixture, k), held)
        r2 = 0.0 - load(vector, 2 * row + k)
        z0, z1, z2 = project(factors, load(vector, k), load(vector, row + k), r2)
        c = minimum(z2 * factors[2], MAX_WIDENING * load(mixture.precision, k))
        a, b = complete(factors, z0, z1, c)
        store(vector, k, a)
        store(vector, row + k, b)
        store(vector, 2 * row + k, 0.0 - c)


@kernel(inline=True)
def _limit(mixture: Mixture, direction: Pointer) -> None:
    """Shorten each component's own part of the step to one that can be trusted."""
    row = mixture.stride
    for k in range(0, mixture.used[0], WIDTH):
        height, slope = load(direction, k), load(direction, row + k)
        narrowing, precision = load(direction, 2 * row + k), load(mixture.precision, k)
        size = sqrt(height * height + slope * slope / maximum(precision, 1e-6))
        scale = if_less(narrowing, 0, -MAX_WIDENING * precision / narrowing, 1)
        scale = minimum(scale, minimum(MAX_STEP / size, 1))
        store(direction, k, height * scale)
        store(direction, row + k, slope * scale)
        store(direction, 2 * row + k, narrowing * scale)


@pasted
def _step(
    curve: Curve, mixture: Mixture, state: Evaluation, work: Descent, objective: float
) -> float:
    """Go as far along the direction as lowers the objective, and return that."""
    length, size = 1.0, 3 * mixture.stride
    for _ in range(TRIES):
        add_scaled(work.before.height, length, work.direction, mixture.height, size)
        constrain(mixture, curve)
        reached = evaluate(curve, mixture, ROUGH, state)
        if reached < objective:
            return reached
        length *= 0.3
    assign(work.before, mixture)
    evaluate(curve, mixture, ROUGH, state)
    return objective
