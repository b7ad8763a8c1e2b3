"""Which components a frame gets: moves are tried, refitted, and kept if they pay.

Without a target, a move pays if it lowers the objective plus a price for each component. With
one, fewer components always pay once the target is met, and a lower error does until then.
"""

import math
from typing import NamedTuple

import numpy as np

from gfmdask.kernels.gfm.curve import Curve, roughness
from gfmdask.kernels.gfm.descent import Descent, descend
from gfmdask.kernels.gfm.lanes import Pointer, advanced
from gfmdask.kernels.gfm.mixture import Mixture, anchor_at_summits, assign, constrain, remove
from gfmdask.kernels.gfm.moments import normal_moments
from gfmdask.kernels.gfm.moves import (
    add_peak,
    count_flats,
    lay_floor,
    merge_flats,
    split,
    worst_run,
)
from gfmdask.kernels.gfm.objective import ROUGH, Evaluation, evaluate, penalty
from gfmdask.kernels.gfm.peaks import Pieces, peak_start
from gfmdask.kernels.jit import kernel

NOISE_VARIANCE = math.pi**2 / 6
"""Of the log of a periodogram of noise."""
NOISE_PEAK_POINTS = 5.4
"""How many points' worth of that variance one component takes away, as measured."""
REGROWN = 5


class Rules(NamedTuple):
    most: int
    price: float
    goal: float
    """The target, as ½ Σ error². 0 for none."""
    iterations: int
    tolerance: float


class Search(NamedTuple):
    best: Mixture
    trial: Mixture
    spare: Mixture
    state: Evaluation
    descent: Descent
    pieces: Pieces
    sums: Pointer
    standing: Pointer
    """Three numbers, indexed by the names below."""


OBJECTIVE, CEILING, CONVERGED = range(3)
"""The best mixture's objective, the most that a move may raise it to, and whether it settled."""


@kernel()
def begin(curve: Curve, work: Search, rules: Rules) -> None:
    """Refit the start, which is in `best`."""
    first, last, converged = descend(
        curve, work.best, work.state, work.descent, rules.iterations, rules.tolerance, math.inf
    )
    # The margin is for the cut-off, which makes every objective here a little uncertain.
    work.standing[CEILING] = 0.99 * first if rules.iterations else math.inf
    work.standing[OBJECTIVE], work.standing[CONVERGED] = last, converged


@kernel()
def _judge(curve: Curve, work: Search, rules: Rules, allowance: float) -> bool:
    """Refit `trial`, and make it the best if it pays, or falls short by less than `allowance`."""
    best, trial = work.best, work.trial
    anchor_at_summits(trial, curve.span)
    constrain(trial, curve)
    needed = _bar(curve, work, rules, allowance)
    _, after, converged = descend(
        curve, trial, work.state, work.descent, rules.iterations, rules.tolerance, needed
    )
    pays = after <= _bar(curve, work, rules, allowance)
    if pays:
        assign(trial, best)
        work.standing[OBJECTIVE] = after
        if rules.iterations > 0:
            work.standing[CONVERGED] = converged
    return pays


@kernel()
def _bar(curve: Curve, work: Search, rules: Rules, allowance: float) -> float:
    """The highest objective at which `trial` pays."""
    before, saved = work.standing[OBJECTIVE], work.best.count[0] - work.trial.count[0]
    priced = before + saved * rules.price + allowance
    if rules.goal == 0:
        return min(priced, max(before, work.standing[CEILING]))
    on_target = rules.goal + penalty(curve, work.trial)
    if not reached(curve, work, rules):
        return max(priced, on_target)
    if saved == 0:
        return min(priced, on_target)
    return on_target if saved > 0 else -math.inf


@kernel(inline=True)
def reached(curve: Curve, work: Search, rules: Rules) -> bool:
    return rules.goal > 0 and work.standing[OBJECTIVE] - penalty(curve, work.best) <= rules.goal


@kernel()
def approach_goal(curve: Curve, work: Search, rules: Rules) -> None:
    """Double the number of peaks until the target is met, then bisect back."""
    too_few, enough = 1, rules.most + 1
    while enough - too_few > 1 and not (reached(curve, work, rules) and work.best.count[0] == 1):
        count = min(2 * too_few, rules.most) if enough > rules.most else (too_few + enough) // 2
        peak_start(curve, count, 0.0, work.pieces, work.trial)
        if _judge(curve, work, rules, 0.0) and reached(curve, work, rules):
            enough = work.best.count[0]
        else:
            too_few = count


@kernel()
def try_floor(curve: Curve, work: Search, rules: Rules) -> None:
    height = math.inf
    for i in range(curve.count):
        height = min(height, curve.points.outline[i])
    height += 2 * math.sqrt(roughness(curve, curve.points.level))
    assign(work.best, work.trial)
    if lay_floor(curve, work.trial, height, rules.most):
        _judge(curve, work, rules, 0.0)


@kernel()
def grow(curve: Curve, work: Search, rules: Rules) -> None:
    """Add components one at a time, while the error has a feature that noise would not give."""
    best, trial, state = work.best, work.trial, work.state
    while best.count[0] < rules.most and not reached(curve, work, rules):
        evaluate(curve, best, ROUGH, state)
        under, over = worst_run(curve, state.error, 1.0), worst_run(curve, state.error, -1.0)
        chance = significant(curve, roughness(curve, state.error))
        if rules.goal == 0 and max(under[2], over[2]) < max(chance, rules.price / 4):
            return
        normal_moments(curve, best, state, 0.0, state.error, state.error, work.sums)
        worst = 0
        for k in range(best.count[0]):
            worst = k if work.sums[k] > work.sums[worst] else worst
        assign(best, trial)
        add_peak(curve, trial, state.error)
        if not _judge(curve, work, rules, 0.0):
            assign(best, trial)
            split(curve, trial, worst)
            if not _judge(curve, work, rules, 0.0):
                return


@kernel(inline=True)
def is_hard(curve: Curve, work: Search) -> bool:
    """Whether the fit is clearly worse than so many components make of a spectrum of noise."""
    variance = 2 * (work.standing[OBJECTIVE] - penalty(curve, work.best)) / curve.count
    unfitted = max(1 - NOISE_PEAK_POINTS * work.best.count[0] / curve.count, 0.15)
    return math.sqrt(max(variance, 0.0)) > math.sqrt(unfitted * NOISE_VARIANCE) + 0.33


@kernel(inline=True)
def rebuild(curve: Curve, work: Search, rules: Rules) -> None:
    """Start again with fewer peaks and grow the rest where they are missed. Keep the better."""
    standing = work.standing
    objective, ceiling, converged = standing[OBJECTIVE], standing[CEILING], standing[CONVERGED]
    assign(work.best, work.spare)
    peak_start(curve, max(1, rules.most - REGROWN), rules.price, work.pieces, work.best)
    begin(curve, work, rules)
    grow(curve, work, Rules(rules.most, rules.price, 1e-30, rules.iterations, rules.tolerance))
    if standing[OBJECTIVE] >= objective:
        assign(work.spare, work.best)
        standing[OBJECTIVE], standing[CONVERGED] = objective, converged
    standing[CEILING] = ceiling


@kernel(inline=True)
def significant(curve: Curve, variance: float) -> float:
    """A gain that one component more seldom gets from white noise of this variance."""
    return 2 * math.log(curve.count + 1) * variance


@kernel(inline=True)
def has_idle_component(curve: Curve, work: Search, price: float) -> bool:
    """Whether the last descent, which must have been the best's, saw one that added little."""
    relevance, idle = work.descent.blocks, False
    for k in range(work.best.count[0]):
        idle |= relevance[k] / 2 < price + curve.penalty * work.best.precision[k]
    return idle


@kernel()
def prune(curve: Curve, work: Search, rules: Rules, patience: int) -> None:
    """Try to do without components, least dominant first, until `patience` in a row are needed."""
    best, failures, dominance = work.best, 0, work.sums
    while best.count[0] > 1 and failures < min(patience, best.count[0]):
        if failures == 0:
            _find_dominance(curve, work)
        k = 0
        for other in range(best.count[0]):
            k = other if dominance[other] < dominance[k] else k
        dominance[k] = math.inf
        assign(best, work.trial)
        remove(work.trial, k)
        failures = 0 if _judge(curve, work, rules, 0.0) else failures + 1


@kernel(inline=True)
def _find_dominance(curve: Curve, work: Search) -> None:
    """Put each component's Σ ρ² / Σ ρ in `sums`: 1 if it stands alone, near 0 if it is buried."""
    best, state, ones = work.best, work.state, curve.points.ones
    squares, plain = work.sums, advanced(work.sums, 5 * best.stride)
    evaluate(curve, best, ROUGH, state)
    normal_moments(curve, best, state, 1.0, ones, ones, squares)
    normal_moments(curve, best, state, 0.0, state.coverage, ones, plain)
    for k in range(best.count[0]):
        squares[k] /= max(plain[k], 1e-30)


@kernel()
def flatten(curve: Curve, work: Search, rules: Rules) -> None:
    if count_flats(curve, work.best) > 0:
        assign(work.best, work.trial)
        merge_flats(curve, work.trial)
        allowance = rules.price / 10 + 1e-4 * work.standing[OBJECTIVE]
        _judge(curve, work, Rules(rules.most, rules.price, rules.goal, 0, 0.0), allowance)
