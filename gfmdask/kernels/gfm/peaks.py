"""The peak start: cut the log curve at its dips, and fit a concave parabola to each piece.

Neighbours that one parabola serves nearly as well as two are joined, the cheapest first.
"""

from typing import NamedTuple

import numpy as np

from gfmdask.kernels.gfm.curve import Curve, bends
from gfmdask.kernels.gfm.elementary import absolute, first_lanes, variable
from gfmdask.kernels.gfm.memory import Arena, floats, integers
from gfmdask.kernels.gfm.mixture import Mixture, constrain
from gfmdask.kernels.gfm.parabolas import complete, factorise, project
from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import (
    TILE,
    WIDTH,
    Pointer,
    if_less,
    lane_numbers,
    load,
    maximum,
    minimum,
    spread,
    store,
    total,
    totals,
)

MIN_BEND = 0.5
"""A shoulder must bend the log curve this much to be cut at. Every dip is cut at."""
DIP = 1000.0
"""Added to the bend of a dip, so that it wins over the points beside it."""
ALONE, IN_PAIRS = variable(1), variable(2)
MIN_DROP, DROP_PER_TILT = 1.0, 0.25
"""The least that a parabola bends between the middle of its piece and the ends, and how that
grows with its slope, so that it does not bury other pieces."""


class Pieces(NamedTuple):
    """Piece j runs from point `edges[j]` to point `edges[j + 1]`, and shares both."""

    edges: Pointer
    misfit: Pointer
    """Half the sum of squared errors of each piece."""
    joined: Pointer
    """The same for each piece and the next as one."""
    cost: Pointer
    parabolas: Pointer
    scratch: Pointer


@kernel()
def new_pieces(arena: Arena, size: int) -> Pieces:
    return Pieces(
        integers(arena, size + 2),
        floats(arena, size),
        floats(arena, size),
        floats(arena, size),
        floats(arena, 4 * WIDTH),
        floats(arena, 9 * TILE),
    )


@kernel()
def peak_start(curve: Curve, most: int, price: float, pieces: Pieces, out: Mixture) -> None:
    """At most `most` components, each of which lowers the pieces' misfit by `price`."""
    price /= curve.contrast**2
    count = _cut(curve, pieces)
    for j in range(0, count, WIDTH):
        _fit_pieces(curve, pieces, j, count, ALONE, pieces.misfit)
    while count > 1:
        for j in range(0, count - 1, WIDTH):
            _fit_pieces(curve, pieces, j, count - 1, IN_PAIRS, pieces.joined)
            apart = load(pieces.misfit, j) + load(pieces.misfit, j + 1)
            store(pieces.cost, j, maximum(load(pieces.joined, j) - apart, 0))
        store(pieces.cost, count - 1, 1e30)
        limit = _quantile(pieces.cost, count - 1, count - most) if count > most else 0.0
        before, count = count, _join(pieces, count, max(limit, price), price, most)
        if count == before or (count == most and limit > price):
            break
    for j in range(0, count, WIDTH):
        _fit_pieces(curve, pieces, j, count, ALONE, pieces.misfit)
        for row in range(4):
            store(out.height, row * out.stride + j, load(pieces.parabolas, row * WIDTH))
    out.used[0] = count
    constrain(out, curve)


@kernel(inline=True)
def _cut(curve: Curve, pieces: Pieces) -> int:
    """Cut at dips and shoulders, where the curve bends upwards most. Returns how many pieces."""
    x, y, bend = curve.points.x, curve.points.outline, pieces.cost
    for i in range(1, curve.size - 1, WIDTH):
        dip = if_less(load(y, i), minimum(load(y, i - 1), load(y, i + 1)), DIP, 0)
        store(bend, i, bends(x, y, i) + dip)
    bend[0] = bend[curve.size - 1] = 0
    count = 1
    pieces.edges[0] = 0
    for i in range(1, curve.size - 1):
        pieces.edges[count] = i
        count += (bend[i] > bend[i - 1]) & (bend[i] >= bend[i + 1]) & (bend[i] > MIN_BEND)
    pieces.edges[count] = curve.size - 1
    return count


@kernel()
def _fit_pieces(
    curve: Curve, pieces: Pieces, group: int, count: int, length: int, misfit: Pointer
) -> None:
    """Fit the runs of `length` pieces that start at `group` and at the next 15 below `count`.

    Their misfits go to `misfit`, and their parabolas, as a mixture's rows, to `pieces.parabolas`.
    """
    sums, out = pieces.scratch, pieces.parabolas
    for lane in range(min(WIDTH, count - group)):
        first, last = pieces.edges[group + lane], pieces.edges[group + lane + length]
        _sum_piece(curve, first, last, lane, pieces)
    base, half, middle = load(out, 0), load(out, WIDTH), load(out, 3 * WIDTH)
    m0, m1, m2 = totals(sums, 0), totals(sums, TILE), totals(sums, 2 * TILE)
    moments = m0, m1, m2, totals(sums, 3 * TILE), totals(sums, 4 * TILE)
    factors = factorise(moments, spread(1e-6), half * half)
    r0, r1, r2 = totals(sums, 5 * TILE), totals(sums, 6 * TILE), totals(sums, 7 * TILE)
    z0, z1, z2 = project(factors, r0, r1, r2)
    penalty = curve.penalty / curve.contrast**2
    tilt = z1 * factors[1]
    least_drop = MIN_DROP + DROP_PER_TILT * absolute(tilt)
    c = minimum((z2 + penalty) * factors[2], 0.0 - least_drop / (half * half))
    a, b = complete(factors, z0, z1, c)
    explained = z0 * z0 * factors[0] + z1 * tilt + c * (2.0 * z2 - c / factors[2])
    store(misfit, group, 0.5 * (totals(sums, 8 * TILE) - explained) - penalty * c)
    store(out, 0, base + a)
    store(out, WIDTH, b)
    store(out, 2 * WIDTH, 0.0 - c)
    store(out, 3 * WIDTH, middle)


@kernel(inline=True)
def _sum_piece(curve: Curve, first: int, last: int, lane: int, pieces: Pieces) -> None:
    """The sums that a parabola is fitted from, about the piece's middle and its level there."""
    x, y = curve.points.x, curve.points.outline
    middle, base = (x[first] + x[last]) * np.float32(0.5), y[(first + last) >> 1]
    m0 = m1 = m2 = m3 = m4 = r0 = r1 = r2 = squares = spread(0)
    i, length = first + 0, spread(last - first)
    place = lane_numbers()
    while i <= last:
        # The two ends are shared with the neighbours, and so count half.
        w = maximum(minimum(minimum(place, length - place) + 0.5, 1), 0)
        d, v = load(x, i) - middle, load(y, i) - base
        place += WIDTH
        wd, dd, wv = w * d, d * d, w * v
        m0, m1, m2, m3, m4 = m0 + w, m1 + wd, m2 + wd * d, m3 + wd * dd, m4 + wd * d * dd
        r0, r1, r2, squares = r0 + wv, r1 + wv * d, r2 + wv * dd, squares + wv * v
        i += WIDTH
    sums = m0, m1, m2, m3, m4, r0, r1, r2, squares
    for m in range(9):
        store(pieces.scratch, m * TILE + lane * WIDTH, sums[m])
    pieces.parabolas[lane] = base
    pieces.parabolas[WIDTH + lane] = max(x[last] - middle, np.float32(1e-4))
    pieces.parabolas[3 * WIDTH + lane] = middle


@kernel(inline=True)
def _quantile(cost: Pointer, count: int, wanted: float) -> float:
    """A limit that about `wanted` costs are below, and no fewer, by bisection of its log."""
    low, high = np.float32(1e-4), np.float32(1e6)
    for _ in range(9):
        middle, below = np.sqrt(low * high), spread(0)
        for j in range(0, count, WIDTH):
            below += first_lanes(count - j, if_less(load(cost, j), middle, 1, 0))
        enough = total(below) >= wanted
        low, high = (low if enough else middle), (middle if enough else high)
    return float(high)


@kernel(inline=True)
def _join(pieces: Pieces, count: int, limit: float, price: float, most: int) -> int:
    """One round of joins, in which no piece is joined twice. Returns the new count."""
    kept, joins, joined, waited = 0, 0, False, False
    for j in range(count):
        cost, free = pieces.cost[j], not joined
        wanted = free & ((cost < price) | ((cost < limit) & (count - joins > most)))
        # Give way to a cheaper join next door, but not twice running, or a round may do little.
        joined = wanted & (waited | (cost <= pieces.cost[j + 1]))
        waited = wanted & (not joined)
        together, alone = pieces.joined[j], pieces.misfit[j]
        pieces.edges[kept], pieces.misfit[kept] = pieces.edges[j], together if joined else alone
        kept += free
        joins += joined
    pieces.edges[kept] = pieces.edges[count]
    return kept
