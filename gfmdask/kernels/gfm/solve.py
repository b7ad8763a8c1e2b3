"""One frame, from its start to its mixture, by whichever solver was asked for."""

import math

import numpy as np

from gfmdask.kernels.gfm.curve import Curve, roughness
from gfmdask.kernels.gfm.options import EM, FAST, Options
from gfmdask.kernels.gfm.paper import iterate
from gfmdask.kernels.gfm.peaks import peak_start
from gfmdask.kernels.gfm.search import (
    CONVERGED,
    Rules,
    Search,
    approach_goal,
    begin,
    flatten,
    grow,
    has_idle_component,
    is_hard,
    prune,
    rebuild,
    significant,
    try_floor,
)
from gfmdask.kernels.gfm.starts import even_start, given_start
from gfmdask.kernels.jit import kernel

DB = 10 / math.log(10)
PATIENCE = 10
"""Pruning ends when so many components in a row have proved needed."""
LEAST_PRICE = 0.01
"""The share of the full price that is asked on a curve with no noise."""


@kernel(inline=True)
def solve(curve: Curve, start: np.ndarray, options: Options, work: Search) -> bool:
    """Leave the fit in `work.best`, and say whether it converged."""
    full_price = options.price * curve.contrast**2
    chance = significant(curve, roughness(curve, curve.points.level))
    price = min(full_price, max(chance, LEAST_PRICE * full_price))
    # Aiming a little low covers the cut-off and the store's rounding.
    goal = 0.5 * curve.count * (0.999 * options.target_db / DB) ** 2
    given = given_start(curve, start, work.best)
    if not given and options.even_start:
        even_start(curve, options.components, work.best)
    elif not given:
        most = 1 if goal > 0 else options.components
        peak_start(curve, most, price / curve.contrast**2, work.pieces, work.best)
    if options.iterations == 0:
        return False

    if options.solver != FAST:
        converged = iterate(curve, work.best, work.state, work.sums, options)
        if options.solver != EM:
            no_refit = Rules(options.components, price, 0.0, 0, 0.0)
            begin(curve, work, no_refit)
            flatten(curve, work, no_refit)
            prune(curve, work, no_refit, PATIENCE)
        return converged

    price = price if goal == 0 else min(price, 1e-3 * goal)
    rules = Rules(options.components, price, goal, options.iterations, options.tolerance)
    from_peaks = not (given or options.even_start)
    begin(curve, work, rules)
    if goal > 0 and from_peaks:
        approach_goal(curve, work, rules)
    # On a rough curve the peak start has already weighed each component against its price.
    thorough = chance < full_price or goal > 0 or not from_peaks
    patience = PATIENCE if thorough else 1 * has_idle_component(curve, work, price)
    if thorough:
        try_floor(curve, work, rules)
    grow(curve, work, rules)
    if not thorough and is_hard(curve, work):
        rebuild(curve, work, rules)
    prune(curve, work, rules, patience)
    flatten(curve, work, rules)
    return work.standing[CONVERGED] > 0
