"""The paper's two solvers: its Algorithm 1, and the EM that it compares with."""

import math

from gfmdask.kernels.gfm.curve import Curve
from gfmdask.kernels.gfm.descent import NEGLIGIBLE
from gfmdask.kernels.gfm.elementary import exp, log
from gfmdask.kernels.gfm.mixture import Mixture, anchor_at_summits, constrain, reach
from gfmdask.kernels.gfm.moments import normal_moments, relevant_moments
from gfmdask.kernels.gfm.objective import EXACT, Evaluation, evaluate
from gfmdask.kernels.gfm.options import EM, PAPER_SQUARED, Options
from gfmdask.kernels.gfm.parabolas import complete, factorise, five_rows, project
from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import (
    WIDTH,
    Lanes,
    Pointer,
    advanced,
    if_less,
    load,
    maximum,
    spread,
    store,
)

NO_MASS = 1e-16
"""A component with less relevance than this has nothing to be fitted to, and stays as it is."""


@kernel()
def iterate(
    curve: Curve, mixture: Mixture, state: Evaluation, sums: Pointer, options: Options
) -> bool:
    """Update all components at once until the objective stands still, and say whether it did.

    Neither method promises to lower it. `sums` has room for ten rows.
    """
    objective, last_change = math.inf, math.inf
    for _ in range(options.iterations):
        anchor_at_summits(mixture, curve.span)
        before, objective = objective, evaluate(curve, mixture, EXACT, state)
        change = abs(before - objective)
        if change + last_change <= 2 * (options.tolerance * objective + NEGLIGIBLE * curve.size):
            return True
        last_change = change
        if options.solver == EM:
            _em_step(curve, mixture, state, sums)
        else:
            _kkt_step(curve, mixture, state, 1.0 * (options.solver == PAPER_SQUARED), sums)
        constrain(mixture, curve)
    return False


@kernel(inline=True)
def _kkt_step(
    curve: Curve, mixture: Mixture, state: Evaluation, squared: float, sums: Pointer
) -> None:
    """Each component becomes the weighted least-squares parabola through its own log plus the
    error. Where that would need η < 0, the constraint is active, and it becomes flat."""
    ones, errors = curve.points.ones, advanced(sums, 5 * mixture.stride)
    normal_moments(curve, mixture, state, squared, ones, ones, sums)
    normal_moments(curve, mixture, state, squared, ones, state.error, errors)
    for k in range(0, mixture.used[0], WIDTH):
        m0, m1, m2, m3, m4 = five_rows(sums, mixture.stride, k)
        e0, e1, e2, _, _ = five_rows(errors, mixture.stride, k)
        factors = factorise((m0, m1, m2, m3, m4), 1e-6 * m0, reach(mixture, k), spread(0))
        z0, z1, z2 = project(factors, e0, e1, e2 + curve.penalty)
        c = z2 * factors[2]
        a, b = complete(factors, z0, z1, c)
        v, slope, eta = load(mixture.height, k), load(mixture.slope, k), load(mixture.precision, k)
        flat = _flat_height(
            (m0, 2.0 * eta * m1, m2),
            (
                e0 + v * m0 + slope * m1 - eta * m2,
                2.0 * eta * (e1 + v * m1 + slope * m2 - eta * m3),
                e2 + v * m2 + slope * m3 - eta * m4 + curve.penalty,
            ),
        )
        height, slope = if_less(c, eta, v + a, flat), if_less(c, eta, slope + b, 0)
        _update(mixture, k, m0, height, slope, maximum(eta - c, 0))


@kernel(inline=True)
def _flat_height(h: tuple[Lanes, Lanes, Lanes], y: tuple[Lanes, Lanes, Lanes]) -> Lanes:
    """The paper's (16): the v and γ ≥ 0 that bring v h + (0, 0, γ) closest to y."""
    along, norm = h[0] * y[0] + h[1] * y[1], h[0] * h[0] + h[1] * h[1]
    free = along / norm
    multiplier = y[2] - free * h[2]
    return if_less(multiplier, 0, (along + h[2] * y[2]) / (norm + h[2] * h[2]), free)


@kernel(inline=True)
def _em_step(curve: Curve, mixture: Mixture, state: Evaluation, sums: Pointer) -> None:
    """Each component takes the mass, mean and variance of its share of y."""
    y = state.envelope
    for i in range(0, curve.size, WIDTH):
        store(y, i, exp(load(curve.points.level, i)))
    relevant_moments(curve, mixture, state, y, sums)
    for k in range(0, mixture.used[0], WIDTH):
        mass, first, second, _, _ = five_rows(sums, mixture.stride, k)
        mean = first / mass
        eta = 0.5 / maximum(second / mass - mean * mean, 0.5 / curve.max_precision)
        height = log(mass) + 0.5 * log(eta * (1 / math.pi))
        store(mixture.anchor, k, load(mixture.anchor, k) + if_less(NO_MASS, mass, mean, 0))
        _update(mixture, k, mass, height, spread(0), eta)


@kernel(inline=True)
def _update(mixture: Mixture, k: int, mass: Lanes, height: Lanes, slope: Lanes, eta: Lanes) -> None:
    for row, new in (mixture.height, height), (mixture.slope, slope), (mixture.precision, eta):
        store(row, k, if_less(NO_MASS, mass, new, load(row, k)))
