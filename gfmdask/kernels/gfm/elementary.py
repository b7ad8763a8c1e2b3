"""exp, log and a few sums, on lanes."""

import math
from collections.abc import Callable
from typing import cast

import numba
import numpy as np

from gfmdask.kernels.jit import Function, kernel
from gfmdask.kernels.lanes import (
    WIDTH,
    Lanes,
    Pointer,
    as_exponent,
    if_less,
    lane_numbers,
    load,
    maximum,
    minimum,
    split_float,
    spread,
    store,
    total,
)

LOG_2 = math.log(2)
EXP_LIMIT = 36.0
"""`exp` clamps its argument to ±this, so that no square of a result is subnormal, and slow."""
# Adding this rounds a float to a whole number, and leaves it plus the exponent's bias in the
# lowest bits.
ROUNDER = 1.5 * 2**23 + 127


pasted: Callable[[Function], Function] = numba.njit(inline="always")
"""For a function that is only ever compiled as part of its caller. numba optimises all that a
kernel calls once more for each level of kernels above it, which takes a second for the descent."""


def variable(constant: int) -> int:
    """A constant that numba does not compile a callee anew for, as it does for a Python int."""
    return cast(int, np.int64(constant))


@kernel(inline=True)
def exp(a: Lanes) -> Lanes:
    """To a relative error of 1e-5, and less near 0."""
    twos = minimum(maximum(a, -EXP_LIMIT), EXP_LIMIT) * (1 / LOG_2)
    rounded = twos + ROUNDER
    f = twos - (rounded - ROUNDER)
    series = 1.0 + f * (0.69312419 + f * (0.24022099 + f * (0.05590643 + f * 0.00967108)))
    return series * as_exponent(rounded)


@kernel(inline=True)
def log(a: Lanes) -> Lanes:
    """To an error of 1e-7, by the series of artanh."""
    mantissa, exponent = split_float(a)
    t = (mantissa - 1.0) / (mantissa + 1.0)
    u = t * t
    return exponent * LOG_2 + t * (2.0 + u * (2 / 3 + u * (2 / 5 + u * (2 / 7))))


@kernel(inline=True)
def absolute(a: Lanes) -> Lanes:
    return maximum(a, 0.0 - a)


@kernel(inline=True)
def first_lanes(count: int, a: Lanes) -> Lanes:
    """`a`, with 0 in the lanes from `count` on, which may hold another frame's leavings."""
    return if_less(lane_numbers(), count, a, 0)


@kernel(inline=True)
def padded(count: int) -> int:
    """`count`, rounded up to whole vectors."""
    return (count + WIDTH - 1) & -WIDTH


@kernel(inline=True)
def row_total(a: Pointer, count: int) -> float:
    sums = spread(0)
    for i in range(0, count, WIDTH):
        sums += first_lanes(count - i, load(a, i))
    return total(sums)


@kernel(inline=True)
def dot(a: Pointer, b: Pointer, count: int) -> float:
    products = spread(0)
    for i in range(0, count, WIDTH):
        products += load(a, i) * load(b, i)
    return total(products)


@kernel(inline=True)
def add_scaled(a: Pointer, factor: float, b: Pointer, out: Pointer, count: int) -> None:
    for i in range(0, count, WIDTH):
        store(out, i, load(a, i) + factor * load(b, i))


@kernel(inline=True)
def copy(source: Pointer, target: Pointer, count: int) -> None:
    for i in range(0, count, WIDTH):
        store(target, i, load(source, i))


@kernel()
def quantile(values: Pointer, count: int, wanted: int) -> float:
    """A limit that about `wanted` values are below, and no fewer, by bisection of its log."""
    limit, ratio = np.float32(1e6), np.float32(1e-5)
    for _ in range(9):
        below = spread(0)
        for j in range(0, count, WIDTH):
            below += first_lanes(count - j, if_less(load(values, j), limit * ratio, 1, 0))
        limit, ratio = limit * max(ratio, np.float32(total(below) < wanted)), np.sqrt(ratio)
    return float(limit)


@kernel()
def lowest(values: Pointer, count: int) -> int:
    """Where the least of the values is."""
    at = 0
    for i in range(count):
        at = i if values[i] < values[at] else at
    return at
