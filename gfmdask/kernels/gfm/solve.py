"""One frame, from its start to its mixture, by whichever solver was asked for."""

import math

import numpy as np

from gfmdask.kernels.gfm.curve import Curve, roughness
from gfmdask.kernels.gfm.elementary import pasted
from gfmdask.kernels.gfm.options import EM, FAST, Options
from gfmdask.kernels.gfm.paper import iterate
from gfmdask.kernels.gfm.peaks import cut_pieces, join_pieces
from gfmdask.kernels.gfm.search import CONVERGED, Rules, Search, begin, judge
from gfmdask.kernels.gfm.starts import even_start, given_start
from gfmdask.kernels.gfm.strategies import (
    FEW,
    flatten,
    grow,
    hardness,
    prune,
    rebuild,
    shrink,
    significant,
    try_floor,
    without_idle,
)
from gfmdask.kernels.gfm.strong import find_strong_peaks
from gfmdask.kernels.jit import kernel

DB = 10 / math.log(10)
PATIENCE, HASTE = 10, 2
"""Pruning ends when so many components in a row have proved needed: in a thorough search, and on
a rough curve with a target."""
SMOOTH = 3
"""A curve is smooth if a component gains less than so many prices from its noise."""
LEAST_PRICE = 0.01
"""The share of the full price that is asked on a curve with no noise."""
BUDGET = 1.15
"""The start's misfit may be this many times the target's, since the descent will lower it."""
HARD = (0.33, 0.42)
"""How much worse than on noise a fit must be to get a second try, and a third: 1.4 and 1.8 dB."""
HELD_SHARE, LEAST_HELD_SHARE = 0.7, 0.125
"""The most of the components that strong peaks may take: at first, and at the third try."""


@pasted
def solve(curve: Curve, start: np.ndarray, options: Options, work: Search) -> bool:
    """Leave the fit in `work.best`, and say whether it converged."""
    rules, smooth = _set_rules(curve, options)
    fast, converged = options.solver == FAST, False
    given = given_start(curve, start, work.best)
    from_peaks = not (given or options.even_start)
    if from_peaks:
        find_strong_peaks(curve, options, HELD_SHARE, work.pieces.strong)
        count, budget = cut_pieces(curve, work.pieces), BUDGET * rules.goal
        join_pieces(curve, count, rules.most, rules.price, budget, work.pieces, work.best)
    elif not given:
        even_start(curve, rules.most, work.best)
    if options.iterations == 0:
        return False

    if not fast:
        converged = iterate(curve, work.best, work.state, work.sums, options)
        if options.solver == EM:
            return converged
        rules = Rules(rules.most, rules.price, 0.0, 0, 0.0)  # What follows takes no more steps.
    begin(curve, work, rules)
    if fast:
        if from_peaks:
            shrink(curve, work, rules)
        patience = _improve(curve, work, rules, options, smooth or not from_peaks)
    else:
        flatten(curve, work, rules)
        patience = PATIENCE
    prune(curve, work, rules, patience)
    if fast:
        flatten(curve, work, rules)
        converged = work.standing[CONVERGED] > 0
    return converged


@pasted
def _improve(curve: Curve, work: Search, rules: Rules, options: Options, thorough: bool) -> int:
    """Add the components that are missing. Returns the patience that pruning then needs."""
    if thorough:
        try_floor(curve, work, rules)
    if thorough or rules.goal > 0:
        grow(curve, work, rules)
        return PATIENCE if thorough else HASTE
    # The peak start has already weighed each component of a rough curve against its price, so
    # few are idle. They go in one move, as a refit for each would take time as K squared.
    room = min(rules.most - work.best.used[0], FEW)
    some_idle = without_idle(curve, work, rules.price) and not judge(curve, work, rules, 0.0)
    most = work.best.used[0] + room
    grow(curve, work, Rules(most, rules.price, 0.0, rules.iterations, rules.tolerance))
    for attempt in range(len(HARD)):
        if hardness(curve, work) > HARD[attempt]:
            if attempt > 0:
                find_strong_peaks(curve, options, LEAST_HELD_SHARE, work.pieces.strong)
            rebuild(curve, work, rules)
    return 1 if some_idle else 0


@kernel(inline=True)
def _set_rules(curve: Curve, options: Options) -> tuple[Rules, bool]:
    """The rules, and whether the curve is smooth enough to be worth a thorough search."""
    full_price = options.price * curve.contrast**2
    chance = significant(curve, roughness(curve, curve.points.level))
    price = min(full_price, max(chance, LEAST_PRICE * full_price))
    # Aiming a little low covers the cut-off and the store's rounding.
    goal = 0.5 * curve.size * (0.999 * options.target_db / DB) ** 2
    if goal > 0:
        price = min(price, 1e-3 * goal)
    rules = Rules(options.components, price, goal, options.iterations, options.tolerance)
    return rules, chance < SMOOTH * full_price
