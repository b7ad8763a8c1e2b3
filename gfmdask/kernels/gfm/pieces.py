"""Stretches of the log curve, each known by the sums that its parabola is fitted from.

The sums of two neighbours add up to those of both as one, so the points are read only once.
"""

from typing import NamedTuple

import numpy as np

from gfmdask.kernels.gfm.curve import Curve
from gfmdask.kernels.gfm.elementary import absolute, variable
from gfmdask.kernels.gfm.parabolas import complete, factorise, five_rows, project
from gfmdask.kernels.gfm.strong import StrongPeaks
from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import (
    TILE,
    WIDTH,
    Lanes,
    Pointer,
    advanced,
    if_less,
    lane_numbers,
    load,
    maximum,
    minimum,
    spread,
    store,
    totals,
)

SUMS = 9
"""The first rows of a table: Σ w dᵐ for m up to 4, Σ w v dᵐ for m up to 2, and Σ w v², where d
is a point's x less the piece's `MIDDLE`, and v is its level less the piece's `BASE`."""
VALUE_SUMS = variable(5)
"""The row of Σ w v."""
MIDDLE, BASE, PEAKS, LEFT, RIGHT, MISFIT, TABLE_ROWS = map(variable, range(SUMS, SUMS + 7))
"""The other rows. A piece with any strong peaks has its middle and base at the top of the first.
The misfit is half the sum of the parabola's squared errors."""
END_SHARE = 0.4
"""A piece shares its ends with its neighbours, so its parabola aims this far below their level."""
MIN_DROP, DROP_PER_TILT = 1.0, 0.25
"""The least that a parabola bends between the middle of its piece and the ends, and how that
grows with its slope, so that it does not bury other pieces."""


class Table(NamedTuple):
    """A column for each piece."""

    rows: Pointer
    stride: int


@kernel(inline=True)
def row(table: Table, number: int) -> Pointer:
    return advanced(table.rows, number * table.stride)


@kernel()
def sum_pieces(
    curve: Curve, edges: Pointer, count: int, strong: StrongPeaks, scratch: Pointer, out: Table
) -> None:
    """Piece j runs from point `edges[j]` to point `edges[j + 1]`."""
    x, y = curve.points.x, curve.points.outline
    for group in range(0, count, WIDTH):
        for j in range(group, min(group + WIDTH, count)):
            first, last = edges[j], edges[j + 1]
            peak, peaks = strong.before[first], strong.before[last] - strong.before[first]
            middle = strong.place[peak] if peaks else (x[first] + x[last]) * np.float32(0.5)
            base = strong.height[peak] if peaks else y[(first + last) >> 1]
            row(out, MIDDLE)[j], row(out, BASE)[j], row(out, PEAKS)[j] = middle, base, peaks
            row(out, LEFT)[j], row(out, RIGHT)[j] = x[first], x[last]
            sums = _sum_points(curve, first, last, middle, base)
            for m in range(SUMS):
                store(scratch, m * TILE + (j - group) * WIDTH, sums[m])
        for m in range(SUMS):
            store(row(out, m), group, totals(scratch, m * TILE))
        fit_parabolas(curve, out, group)


@kernel(inline=True)
def _sum_points(
    curve: Curve, first: int, last: int, middle: float, base: float
) -> tuple[Lanes, ...]:
    m0 = m1 = m2 = m3 = m4 = r0 = r1 = r2 = squares = spread(0)
    i, place, length = first + 0, lane_numbers(), spread(last - first)
    while i <= last:
        inside = minimum(place, length - place)
        w = maximum(minimum(inside + 0.5, 1), 0)  # The two ends count half.
        d = load(curve.points.x, i) - middle
        v = load(curve.points.outline, i) - base - if_less(inside, 1, END_SHARE, 0)
        wd, dd, wv = w * d, d * d, w * v
        m0, m1, m2, m3, m4 = m0 + w, m1 + wd, m2 + wd * d, m3 + wd * dd, m4 + wd * d * dd
        r0, r1, r2, squares = r0 + wv, r1 + wv * d, r2 + wv * dd, squares + wv * v
        place += WIDTH
        i += WIDTH
    return m0, m1, m2, m3, m4, r0, r1, r2, squares


@kernel(inline=True)
def pair_pieces(curve: Curve, pieces: Table, j: int, out: Table) -> None:
    """The 16 pieces from j on, each as one with the next."""
    peaks, middles, bases = row(pieces, PEAKS), row(pieces, MIDDLE), row(pieces, BASE)
    left, right = load(row(pieces, LEFT), j), load(row(pieces, RIGHT), j + 1)
    middle = _at_peak(peaks, middles, j, 0.5 * (left + right))
    base = _at_peak(peaks, bases, j, 0.5 * (load(bases, j) + load(bases, j + 1)))
    first, second = _sums_about(pieces, j, middle, base), _sums_about(pieces, j + 1, middle, base)
    for m in range(SUMS):
        store(row(out, m), j, first[m] + second[m])
    others = middle, base, load(peaks, j) + load(peaks, j + 1), left, right
    for m in range(len(others)):
        store(row(out, SUMS + m), j, others[m])
    fit_parabolas(curve, out, j)


@kernel(inline=True)
def _at_peak(peaks: Pointer, values: Pointer, j: int, otherwise: Lanes) -> Lanes:
    """The value of the first piece in each pair that has a strong peak."""
    second = if_less(0, load(peaks, j + 1), load(values, j + 1), otherwise)
    return if_less(0, load(peaks, j), load(values, j), second)


@kernel(inline=True)
def _sums_about(pieces: Table, j: int, middle: Lanes, base: Lanes) -> tuple[Lanes, ...]:
    """The sums of the pieces from j on, taken about another middle and base."""
    s, t = load(row(pieces, MIDDLE), j) - middle, load(row(pieces, BASE), j) - base
    m0, m1, m2, m3, m4 = five_rows(pieces.rows, pieces.stride, j)
    r0, r1, r2, squares, _ = five_rows(row(pieces, VALUE_SUMS), pieces.stride, j)
    squares += t * (2.0 * r0 + t * m0)
    r0, r1, r2 = r0 + t * m0, r1 + t * m1, r2 + t * m2
    # The binomial expansions of (d + s)ᵐ, by Pascal's triangle.
    m1, m2, m3, m4 = m1 + s * m0, m2 + s * m1, m3 + s * m2, m4 + s * m3
    m2, m3, m4 = m2 + s * m1, m3 + s * m2, m4 + s * m3
    m3, m4 = m3 + s * m2, m4 + s * m3
    r1, r2 = r1 + s * r0, r2 + s * r1
    return m0, m1, m2, m3, m4 + s * m3, r0, r1, r2 + s * r1, squares


@kernel(inline=True)
def fit_parabolas(curve: Curve, pieces: Table, j: int) -> tuple[Lanes, ...]:
    """For the 16 pieces from j on: set their misfits, and return the rows of their mixture."""
    r0, r1, r2, squares, middle = five_rows(row(pieces, VALUE_SUMS), pieces.stride, j)
    base, peaks, left, right, _ = five_rows(row(pieces, BASE), pieces.stride, j)
    half, held = maximum(0.5 * (right - left), 1e-4), minimum(peaks, 1)
    factors = factorise(five_rows(pieces.rows, pieces.stride, j), spread(1e-6), half * half, held)
    z0, z1, z2 = project(factors, r0, r1, r2)
    penalty = curve.penalty / curve.contrast**2
    tilt = z1 * factors[1]
    least_drop = MIN_DROP + DROP_PER_TILT * absolute(tilt)
    c = minimum((z2 + penalty) * factors[2], 0.0 - least_drop / (half * half))
    a, b = complete(factors, z0, z1, c)
    explained = z0 * z0 * factors[0] + z1 * tilt + c * (2.0 * z2 - c / factors[2])
    store(row(pieces, MISFIT), j, 0.5 * (squares - explained) - penalty * c)
    return base + a, b, 0.0 - c, middle, held
