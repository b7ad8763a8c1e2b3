"""Which components a frame gets: moves are tried, refitted, and kept if they pay.

Without a target, a move pays if it lowers the objective plus a price for each component. With
one, fewer components always pay once the target is met, and a lower error does until then.
"""

import math
from typing import NamedTuple

from gfmdask.kernels.gfm.curve import Curve
from gfmdask.kernels.gfm.descent import Descent, descend
from gfmdask.kernels.gfm.elementary import pasted
from gfmdask.kernels.gfm.mixture import Mixture, anchor_at_summits, assign, constrain
from gfmdask.kernels.gfm.objective import Evaluation, penalty
from gfmdask.kernels.gfm.peaks import Pieces
from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import Pointer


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


@pasted
def begin(curve: Curve, work: Search, rules: Rules) -> None:
    """Refit the start, which is in `best`."""
    first, last, converged = descend(
        curve, work.best, work.state, work.descent, rules.iterations, rules.tolerance, math.inf
    )
    # The margin is for the cut-off, which makes every objective here a little uncertain.
    work.standing[CEILING] = 0.99 * first if rules.iterations else math.inf
    work.standing[OBJECTIVE], work.standing[CONVERGED] = last, converged


@kernel()
def judge(curve: Curve, work: Search, rules: Rules, allowance: float) -> bool:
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
    before, saved = work.standing[OBJECTIVE], work.best.used[0] - work.trial.used[0]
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
