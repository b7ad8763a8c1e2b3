"""Which moves the search tries, and in what order."""

import math

from gfmdask.kernels.gfm.curve import Curve, roughness
from gfmdask.kernels.gfm.elementary import lowest, pasted
from gfmdask.kernels.gfm.mixture import assign, remove
from gfmdask.kernels.gfm.moments import normal_moments
from gfmdask.kernels.gfm.moves import (
    add_peak,
    count_flats,
    lay_floor,
    merge_flats,
    split,
    worst_run,
)
from gfmdask.kernels.gfm.objective import ROUGH, evaluate, penalty
from gfmdask.kernels.gfm.peaks import cut_pieces, join_pieces
from gfmdask.kernels.gfm.search import (
    CEILING,
    CONVERGED,
    OBJECTIVE,
    Rules,
    Search,
    begin,
    judge,
    reached,
)
from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import Pointer, advanced

NOISE_VARIANCE = math.pi**2 / 6
"""Of the log of a periodogram of noise."""
NOISE_PEAK_POINTS = 5.4
"""How many points' worth of that variance one component takes away, as measured."""
LEAST_UNFITTED = 0.15
FEW = 5
"""The most components that a rough curve grows one by one: each costs a refit of all."""
HELD_DOMINANCE = 2.0
"""More than any component has, so that pruning comes to the held ones last, and stops there."""
SHRINKAGE = 0.2
"""A fit whose squared error is some share under the target can safely lose this part of that
share of its components in one move."""


@pasted
def shrink(curve: Curve, work: Search, rules: Rules) -> None:
    """Join more of the start's pieces, for as long as the target is still met."""
    while reached(curve, work, rules) and work.best.used[0] > 1:
        count = work.best.used[0]
        slack = 1 - (work.standing[OBJECTIVE] - penalty(curve, work.best)) / rules.goal
        fewer = max(1, count - max(1, int(SHRINKAGE * slack * count)))
        join_pieces(curve, count, fewer, rules.price, 0.0, work.pieces, work.trial)
        if not judge(curve, work, rules, 0.0):
            return


@pasted
def try_floor(curve: Curve, work: Search, rules: Rules) -> None:
    """The peak start tiles a flat floor with many low bumps. Try one component for them all."""
    height = math.inf
    for i in range(curve.size):
        height = min(height, curve.points.outline[i])
    height += 2 * math.sqrt(roughness(curve, curve.points.level))
    assign(work.best, work.trial)
    if lay_floor(curve, work.trial, height, rules.most):
        judge(curve, work, rules, 0.0)


@kernel()
def grow(curve: Curve, work: Search, rules: Rules) -> None:
    """Add components one at a time, while the error has a feature that noise would not give."""
    best, trial, state = work.best, work.trial, work.state
    while best.used[0] < rules.most and not reached(curve, work, rules):
        evaluate(curve, best, ROUGH, state)
        if rules.goal == 0 and _is_noise(curve, state.error, rules.price):
            return
        assign(best, trial)
        add_peak(curve, trial, state.error)
        if not judge(curve, work, rules, 0.0):
            assign(best, trial)
            split(curve, trial, _worst_component(curve, work))
            if not judge(curve, work, rules, 0.0):
                return


@kernel(inline=True)
def _is_noise(curve: Curve, error: Pointer, price: float) -> bool:
    under, over = worst_run(curve, error, 1.0), worst_run(curve, error, -1.0)
    return max(under[2], over[2]) < max(significant(curve, roughness(curve, error)), price / 4)


@pasted
def _worst_component(curve: Curve, work: Search) -> int:
    """The one with the most squared error under it, of those that are not held."""
    best, state = work.best, work.state
    evaluate(curve, best, ROUGH, state)
    normal_moments(curve, best, state, 0.0, state.error, state.error, work.sums)
    for k in range(best.used[0]):
        work.sums[k] *= best.held[k] - 1
    return lowest(work.sums, best.used[0])


@kernel(inline=True)
def hardness(curve: Curve, work: Search) -> float:
    """How far the RMS error is above what so many components leave of a spectrum of noise."""
    variance = 2 * (work.standing[OBJECTIVE] - penalty(curve, work.best)) / curve.size
    unfitted = max(1 - NOISE_PEAK_POINTS * work.best.used[0] / curve.size, LEAST_UNFITTED)
    return math.sqrt(max(variance, 0.0)) - math.sqrt(unfitted * NOISE_VARIANCE)


@pasted
def rebuild(
    curve: Curve,
    work: Search,
    rules: Rules,
) -> None:
    """Start again with fewer peaks and grow the rest where they are missed. Keep the better."""
    standing = work.standing
    objective, ceiling, converged = standing[OBJECTIVE], standing[CEILING], standing[CONVERGED]
    assign(work.best, work.spare)
    count, fewer = cut_pieces(curve, work.pieces), max(1, rules.most - FEW)
    join_pieces(curve, count, fewer, rules.price, 0.0, work.pieces, work.best)
    begin(curve, work, rules)
    most, unreachable = min(rules.most, work.best.used[0] + FEW), 1e-30
    grow(curve, work, Rules(most, rules.price, unreachable, rules.iterations, rules.tolerance))
    if standing[OBJECTIVE] >= objective:
        assign(work.spare, work.best)
        standing[OBJECTIVE], standing[CONVERGED] = objective, converged
    standing[CEILING] = ceiling


@kernel(inline=True)
def significant(curve: Curve, variance: float) -> float:
    """A gain that one component more seldom gets from white noise of this variance."""
    return 2 * math.log(curve.size + 1) * variance


@kernel()
def without_idle(curve: Curve, work: Search, price: float) -> bool:
    """Make `trial` the best less its idle components, and say whether there were any.

    They are told by the last descent, which must have been the best's.
    """
    relevance, best = work.descent.blocks, work.best
    assign(best, work.trial)
    for k in range(best.used[0] - 1, -1, -1):
        idle = relevance[k] / 2 < price + curve.penalty * best.precision[k]
        if idle and not best.held[k] and work.trial.used[0] > 1:
            remove(work.trial, k)
    return work.trial.used[0] < best.used[0]


@pasted
def prune(curve: Curve, work: Search, rules: Rules, patience: int) -> None:
    """Try to do without components, least dominant first, until `patience` in a row are needed."""
    best, failures, dominance = work.best, 0, work.sums
    while best.used[0] > 1 and failures < min(patience, best.used[0]):
        if failures == 0:
            _find_dominance(curve, work)
        k = lowest(dominance, best.used[0])
        if best.held[k]:
            return
        dominance[k] = math.inf
        assign(best, work.trial)
        remove(work.trial, k)
        failures = 0 if judge(curve, work, rules, 0.0) else failures + 1


@pasted
def _find_dominance(curve: Curve, work: Search) -> None:
    """Put each component's Σ ρ² / Σ ρ in `sums`: 1 if it stands alone, near 0 if it is buried."""
    best, state, ones = work.best, work.state, curve.points.ones
    squares, plain = work.sums, advanced(work.sums, 5 * best.stride)
    evaluate(curve, best, ROUGH, state)
    normal_moments(curve, best, state, 1.0, ones, ones, squares)
    normal_moments(curve, best, state, 0.0, state.coverage, ones, plain)
    for k in range(best.used[0]):
        squares[k] = squares[k] / max(plain[k], 1e-30) if not best.held[k] else HELD_DOMINANCE


@pasted
def flatten(curve: Curve, work: Search, rules: Rules) -> None:
    """Make the flat components one. There is no refit, which would tilt it again."""
    if count_flats(curve, work.best) > 0:
        assign(work.best, work.trial)
        merge_flats(curve, work.trial)
        allowance = rules.price / 10 + 1e-4 * work.standing[OBJECTIVE]
        judge(curve, work, Rules(rules.most, rules.price, rules.goal, 0, 0.0), allowance)
