"""One frame, from its start to its mixture, by whichever solver was asked for."""

import math

import numpy as np

from gfmdask.kernels.gfm.curve import Curve, roughness
from gfmdask.kernels.gfm.elementary import variable
from gfmdask.kernels.gfm.options import EM, FAST, Options
from gfmdask.kernels.gfm.paper import iterate
from gfmdask.kernels.gfm.peaks import peak_start
from gfmdask.kernels.gfm.search import CONVERGED, Rules, Search, begin
from gfmdask.kernels.gfm.starts import even_start, given_start
from gfmdask.kernels.gfm.strategies import (
    FEW,
    approach_goal,
    flatten,
    grow,
    has_idle_component,
    is_hard,
    prune,
    rebuild,
    significant,
    try_floor,
)
from gfmdask.kernels.jit import kernel

DB = 10 / math.log(10)
PATIENCE = variable(10)
"""Pruning ends when so many components in a row have proved needed."""
SMOOTH = 3
"""A curve is smooth if a component gains less than so many prices from its noise."""
LEAST_PRICE = 0.01
"""The share of the full price that is asked on a curve with no noise."""


@kernel(inline=True)
def solve(curve: Curve, start: np.ndarray, options: Options, work: Search) -> bool:
    """Leave the fit in `work.best`, and say whether it converged."""
    rules, smooth = _set_rules(curve, options)
    given = given_start(curve, start, work.best)
    from_peaks = not (given or options.even_start)
    if from_peaks:
        peak_start(curve, 1 if rules.goal > 0 else rules.most, rules.price, work.pieces, work.best)
    elif not given:
        even_start(curve, rules.most, work.best)
    if options.iterations == 0:
        return False

    if options.solver != FAST:
        converged = iterate(curve, work.best, work.state, work.sums, options)
        if options.solver != EM:
            no_refit = Rules(rules.most, rules.price, 0.0, 0, 0.0)
            begin(curve, work, no_refit)
            flatten(curve, work, no_refit)
            prune(curve, work, no_refit, PATIENCE)
        return converged

    begin(curve, work, rules)
    if rules.goal > 0 and from_peaks:
        approach_goal(curve, work, rules)
    if smooth or rules.goal > 0 or not from_peaks:
        try_floor(curve, work, rules)
        grow(curve, work, rules)
        prune(curve, work, rules, PATIENCE)
    else:
        # The peak start has already weighed each component of a rough curve against its price.
        patience = 1 * has_idle_component(curve, work, rules.price)
        most = min(rules.most, work.best.used[0] + FEW)
        grow(curve, work, Rules(most, rules.price, 0.0, rules.iterations, rules.tolerance))
        if is_hard(curve, work):
            rebuild(curve, work, rules)
        prune(curve, work, rules, patience)
    flatten(curve, work, rules)
    return work.standing[CONVERGED] > 0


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
