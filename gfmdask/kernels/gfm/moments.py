"""Sums over each component's points, weighted by its relevance ρ. Every solver steps by them."""

from gfmdask.kernels.gfm.curve import Curve
from gfmdask.kernels.gfm.elementary import first_lanes
from gfmdask.kernels.gfm.mixture import Mixture
from gfmdask.kernels.gfm.objective import Evaluation
from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import TILE, WIDTH, Pointer, load, spread, store, totals


@kernel()
def relevant_moments(
    curve: Curve, mixture: Mixture, state: Evaluation, factor: Pointer, out: Pointer
) -> None:
    """Three rows: Σ ρ factor dᵐ, for m = 0, 1, 2."""
    _moments(curve, mixture, state, 0.0, None, factor, 3, out)


@kernel()
def normal_moments(
    curve: Curve,
    mixture: Mixture,
    state: Evaluation,
    squared: float,
    rest: Pointer,
    factor: Pointer,
    out: Pointer,
) -> None:
    """Five rows: Σ ρ (squared ρ + (1 - squared) rest) factor dᵐ, for m from 0 to 4."""
    _moments(curve, mixture, state, squared, rest, factor, 5, out)


@kernel(inline=True)
def _moments(
    curve: Curve,
    mixture: Mixture,
    state: Evaluation,
    squared: float,
    rest: Pointer,
    factor: Pointer,
    orders: int,
    out: Pointer,
) -> None:
    at = 0
    for group in range(0, mixture.used[0], WIDTH):
        used = min(WIDTH, mixture.used[0] - group)
        for lane in range(used):
            k = group + lane
            m0 = m1 = m2 = m3 = m4 = spread(0)
            i, last, anchor = state.first[k] + 0, state.last[k], mixture.anchor[k]
            while i < last:
                w = load(state.values, at) * load(state.inverse, i)
                if rest is not None:
                    w *= squared * w + (1 - squared) * load(rest, i)
                w *= load(factor, i)
                d = load(curve.points.x, i) - anchor
                wd, dd = w * d, d * d
                m0, m1, m2, m3, m4 = m0 + w, m1 + wd, m2 + w * dd, m3 + wd * dd, m4 + w * dd * dd
                at += WIDTH
                i += WIDTH
            sums = m0, m1, m2, m3, m4
            for m in range(orders):
                store(state.scratch, m * TILE + lane * WIDTH, sums[m])
        for m in range(orders):
            row = first_lanes(used, totals(state.scratch, m * TILE))
            store(out, m * mixture.stride + group, row)
