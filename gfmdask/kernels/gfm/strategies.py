"""Which moves the search tries, and in what order."""

import math

from numba import carray

from gfmdask.kernels.gfm.curve import Curve, roughness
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
from gfmdask.kernels.gfm.peaks import peak_start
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
from gfmdask.kernels.lanes import advanced

NOISE_VARIANCE = math.pi**2 / 6
"""Of the log of a periodogram of noise."""
NOISE_PEAK_POINTS = 5.4
"""How many points' worth of that variance one component takes away, as measured."""
LEAST_UNFITTED = 0.15
HARD = 0.33
"""How much worse than on noise a fit must be to get a second try: 1.4 dB, as a log."""
FEW = 5
"""The most components that a rough curve grows one by one: each costs a refit of all."""


@kernel()
def approach_goal(curve: Curve, work: Search, rules: Rules) -> None:
    """Double the number of peaks until the target is met, then bisect back."""
    too_few, enough = 1, rules.most + 1
    while enough - too_few > 1 and not (reached(curve, work, rules) and work.best.used[0] == 1):
        count = min(2 * too_few, rules.most) if enough > rules.most else (too_few + enough) // 2
        peak_start(curve, count, 0.0, work.pieces, work.trial)
        if judge(curve, work, rules, 0.0) and reached(curve, work, rules):
            enough = work.best.used[0]
        else:
            too_few = count


@kernel()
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
        under, over = worst_run(curve, state.error, 1.0), worst_run(curve, state.error, -1.0)
        chance = significant(curve, roughness(curve, state.error))
        if rules.goal == 0 and max(under[2], over[2]) < max(chance, rules.price / 4):
            return
        normal_moments(curve, best, state, 0.0, state.error, state.error, work.sums)
        worst = int(carray(work.sums, best.used[0]).argmax())
        assign(best, trial)
        add_peak(curve, trial, state.error)
        if not judge(curve, work, rules, 0.0):
            assign(best, trial)
            split(curve, trial, worst)
            if not judge(curve, work, rules, 0.0):
                return


@kernel(inline=True)
def is_hard(curve: Curve, work: Search) -> bool:
    """Whether the fit is clearly worse than so many components make of a spectrum of noise."""
    variance = 2 * (work.standing[OBJECTIVE] - penalty(curve, work.best)) / curve.size
    unfitted = max(1 - NOISE_PEAK_POINTS * work.best.used[0] / curve.size, LEAST_UNFITTED)
    return math.sqrt(max(variance, 0.0)) > math.sqrt(unfitted * NOISE_VARIANCE) + HARD


@kernel(inline=True)
def rebuild(curve: Curve, work: Search, rules: Rules) -> None:
    """Start again with fewer peaks and grow the rest where they are missed. Keep the better."""
    standing = work.standing
    objective, ceiling, converged = standing[OBJECTIVE], standing[CEILING], standing[CONVERGED]
    assign(work.best, work.spare)
    peak_start(curve, max(1, rules.most - FEW), rules.price, work.pieces, work.best)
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


@kernel(inline=True)
def has_idle_component(curve: Curve, work: Search, price: float) -> bool:
    """Whether the last descent, which must have been the best's, saw one that added little."""
    relevance, idle = work.descent.blocks, False
    for k in range(work.best.used[0]):
        idle |= relevance[k] / 2 < price + curve.penalty * work.best.precision[k]
    return idle


@kernel()
def prune(curve: Curve, work: Search, rules: Rules, patience: int) -> None:
    """Try to do without components, least dominant first, until `patience` in a row are needed."""
    best, failures, dominance = work.best, 0, work.sums
    while best.used[0] > 1 and failures < min(patience, best.used[0]):
        if failures == 0:
            _find_dominance(curve, work)
        k = int(carray(dominance, best.used[0]).argmin())
        dominance[k] = math.inf
        assign(best, work.trial)
        remove(work.trial, k)
        failures = 0 if judge(curve, work, rules, 0.0) else failures + 1


@kernel(inline=True)
def _find_dominance(curve: Curve, work: Search) -> None:
    """Put each component's Σ ρ² / Σ ρ in `sums`: 1 if it stands alone, near 0 if it is buried."""
    best, state, ones = work.best, work.state, curve.points.ones
    squares, plain = work.sums, advanced(work.sums, 5 * best.stride)
    evaluate(curve, best, ROUGH, state)
    normal_moments(curve, best, state, 1.0, ones, ones, squares)
    normal_moments(curve, best, state, 0.0, state.coverage, ones, plain)
    for k in range(best.used[0]):
        squares[k] /= max(plain[k], 1e-30)


@kernel()
def flatten(curve: Curve, work: Search, rules: Rules) -> None:
    """Make the flat components one. There is no refit, which would tilt it again."""
    if count_flats(curve, work.best) > 0:
        assign(work.best, work.trial)
        merge_flats(curve, work.trial)
        allowance = rules.price / 10 + 1e-4 * work.standing[OBJECTIVE]
        judge(curve, work, Rules(rules.most, rules.price, rules.goal, 0, 0.0), allowance)
