"""The peak start: cut the log curve at its dips, and fit a concave parabola to each piece.

Neighbours that one parabola serves nearly as well as two are joined, the cheapest first.
"""

from typing import NamedTuple

import numpy as np

from gfmdask.kernels.gfm.curve import Curve, bends
from gfmdask.kernels.gfm.elementary import padded, quantile, row_total
from gfmdask.kernels.gfm.memory import Arena, floats, integers
from gfmdask.kernels.gfm.mixture import ROWS, Mixture, constrain
from gfmdask.kernels.gfm.pieces import (
    MISFIT,
    PEAKS,
    SUMS,
    TABLE_ROWS,
    Table,
    fit_parabolas,
    pair_pieces,
    row,
    sum_pieces,
)
from gfmdask.kernels.gfm.strong import StrongPeaks, new_strong_peaks
from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import TILE, WIDTH, Pointer, if_less, load, maximum, minimum, store

MIN_BEND = 0.5
"""A shoulder must bend the log curve this much to be cut at. Every dip is cut at."""
DIP = 1000.0
"""Added to the bend of a dip, so that it wins over the points beside it."""
PROTECTION = 1e4
"""Added to the cost of joining two strong peaks, so that all other joins come first."""


class Pieces(NamedTuple):
    alone: Table
    paired: Table
    """Each piece as one with the next. Its rows follow those of `alone`."""
    cost: Pointer
    """How much each such join would add to the misfit."""
    edges: Pointer
    scratch: Pointer
    strong: StrongPeaks


@kernel()
def new_pieces(arena: Arena, size: int) -> Pieces:
    stride = padded(size // 2 + 2) + WIDTH
    alone = Table(floats(arena, 2 * TABLE_ROWS * stride), stride)
    return Pieces(
        alone,
        Table(row(alone, TABLE_ROWS), stride),
        floats(arena, size),
        integers(arena, size + 2),
        floats(arena, SUMS * TILE),
        new_strong_peaks(arena, size),
    )


@kernel()
def cut_pieces(curve: Curve, pieces: Pieces) -> int:
    """Begin a start. Returns how many pieces there are."""
    count = _cut(curve, pieces)
    sum_pieces(curve, pieces.edges, count, pieces.strong, pieces.scratch, pieces.alone)
    return count


@kernel()
def join_pieces(
    curve: Curve, count: int, most: int, price: float, budget: float, pieces: Pieces, out: Mixture
) -> None:
    """From `count` pieces to at most `most` components, each of which saves `price` in misfit.

    Joins also go on for as long as they leave the misfit within `budget`. The pieces are kept,
    so that a later call can join more of them.
    """
    price, budget = price / curve.contrast**2, budget / curve.contrast**2
    while count > 1:
        _find_costs(curve, pieces, count, price)
        limit = quantile(pieces.cost, count - 1, count - most) if count > most else 0.0
        spare = budget - row_total(row(pieces.alone, MISFIT), count) if budget > 0 else 0.0
        cheap = price
        if spare > 0:
            # Fewer are joined in each round as the budget runs out, so as not to overshoot it.
            joins = 1 + int(0.5 * count * spare / budget)
            cheap = max(price, min(quantile(pieces.cost, count - 1, joins), spare))
        before, count = count, _join(pieces, count, max(limit, cheap), cheap, most)
        if count == before or (count == most and limit > cheap and spare <= 0):
            break
    for j in range(0, count, WIDTH):
        rows = fit_parabolas(curve, pieces.alone, j)
        for m in range(ROWS):
            store(out.height, m * out.stride + j, rows[m])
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
        count += (bend[i] > max(bend[i - 1], np.float32(MIN_BEND))) & (bend[i] >= bend[i + 1])
    pieces.edges[count] = curve.size - 1
    return count


@kernel(inline=True)
def _find_costs(curve: Curve, pieces: Pieces, count: int, price: float) -> None:
    apart, together = row(pieces.alone, MISFIT), row(pieces.paired, MISFIT)
    for j in range(0, count - 1, WIDTH):
        pair_pieces(curve, pieces.alone, j, pieces.paired)
        cost = maximum(load(together, j) - load(apart, j) - load(apart, j + 1), 0)
        protected = cost + if_less(1, load(row(pieces.paired, PEAKS), j), PROTECTION, 0)
        store(pieces.cost, j, if_less(cost, price, cost, protected))
    store(pieces.cost, count - 1, 1e30)


@kernel(inline=True)
def _join(pieces: Pieces, count: int, limit: float, price: float, most: int) -> int:
    """One round of joins, in which no piece is joined twice. Returns the new count."""
    table, sources = pieces.alone, pieces.edges
    kept, joins, joined, waited = 0, 0, False, False
    for j in range(count):
        cost, free = pieces.cost[j], not joined
        wanted = free & ((cost < price) | ((cost < limit) & (count - joins > most)))
        # Give way to a cheaper join next door, but not twice running, or a round may do little.
        joined = wanted & (waited | (cost <= pieces.cost[j + 1]))
        waited = wanted & (not joined)
        sources[kept] = j + joined * TABLE_ROWS * table.stride
        kept += free
        joins += joined
    for j in range(kept):
        source = sources[j]
        for m in range(TABLE_ROWS):
            row(table, m)[j] = row(table, m)[source]
    return kept
