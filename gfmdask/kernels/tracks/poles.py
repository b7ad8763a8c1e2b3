"""Linear prediction and its poles, with a frame in each lane.

A block of frames is solved at once, as one frame's steps would each wait for the last. In every
buffer, a row is `BLOCK` floats, and `i` is the first of `WIDTH` frames.
"""

import math

import numpy as np

from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import (
    WIDTH,
    Pointer,
    advanced,
    if_less,
    load,
    maximum,
    minimum,
    pointer,
    spread,
    sqrt,
    store,
)

FORMANTS = 3
PAIRS = 6  # Of poles, at most.
TERMS = 2 * PAIRS + 1
BLOCK = 4 * WIDTH
RADIUS = 0.95  # Of the poles from which the search starts.
STEPS, REGROUP_STEPS = 12, (5, 8)  # They find all but one in 600 of the narrow poles.
LONGEST_STEP = 0.4  # A longer one tends to leave the unit circle and not come back.
SETTLED = 1e-2  # A last step this short leaves an error of about its square.
NUDGE = 0.1  # Added to a factor, it tends to make two close real roots complex.


def lowest_poles(
    correlations: np.ndarray, highest_cosine: float, least_square: float
) -> tuple[np.ndarray, np.ndarray]:
    """Over (formant, frame), the cosines and squared radii of the poles of lowest frequency.

    `correlations` is over (lag, frame), and its last lag is the order. Only complex poles within
    the two limits count. Where there are too few, the values are NaN.
    """
    lags, frames = correlations.shape
    padded = np.ones((lags, frames + BLOCK), np.float32)
    padded[:, :frames] = correlations
    out = np.empty((2, FORMANTS, frames + BLOCK), np.float32)
    _solve(
        padded, highest_cosine, least_square, np.empty((TERMS + 3 * PAIRS, BLOCK), np.float32), out
    )
    return out[0, :, :frames], out[1, :, :frames]


@kernel()
def _solve(
    correlations: np.ndarray,
    highest_cosine: float,
    least_square: float,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    pairs, row = len(correlations) // 2, correlations.shape[1]
    a = pointer(scratch)
    u = advanced(a, TERMS * BLOCK)
    v, steps = advanced(u, PAIRS * BLOCK), advanced(u, 2 * PAIRS * BLOCK)
    for first in range(0, row - BLOCK, BLOCK):
        for i in range(0, scratch.size, WIDTH):
            store(a, i, 0)
        for i in range(0, BLOCK, WIDTH):
            _predict(advanced(pointer(correlations), first + i), row, 2 * pairs, advanced(a, i))
        _factor(a, pairs, u, v, steps)
        for i in range(0, BLOCK, WIDTH):
            cosines = advanced(pointer(out), first + i)
            _keep_lowest(advanced(u, i), highest_cosine, least_square, cosines, row)


@kernel()
def _predict(r: Pointer, row: int, order: int, a: Pointer) -> None:
    """Levinson's recursion. The error filter is a polynomial, highest power first."""
    error = load(r, 0)
    store(a, 0, 1)
    for m in range(1, order + 1):
        total = spread(0)
        for k in range(m):
            total -= load(a, k * BLOCK) * load(r, (m - k) * row)
        reflection = total / error
        error *= 1 - reflection * reflection
        for k in range(m // 2 + 1):
            low, high = load(a, k * BLOCK), load(a, (m - k) * BLOCK)
            store(a, k * BLOCK, low + reflection * high)
            store(a, (m - k) * BLOCK, high + reflection * low)


@kernel()
def _factor(a: Pointer, pairs: int, u: Pointer, v: Pointer, steps: Pointer) -> None:
    """Find the factors z² − u z − v by the Durand-Kerner method on real quadratics.

    Formants are about evenly spaced, which makes a good start.
    """
    for pair in range(pairs):
        start = 2 * RADIUS * math.cos(math.pi * (pair + 0.5) / pairs)
        for i in range(pair * BLOCK, (pair + 1) * BLOCK, WIDTH):
            store(u, i, start)
            store(v, i, -RADIUS * RADIUS)
    for done in range(STEPS):
        for j in range(0, pairs * BLOCK, WIDTH):
            if done in REGROUP_STEPS:
                for k in range(j % BLOCK, j, BLOCK):
                    _regroup(u, v, steps, j, k)
        for j in range(0, pairs * BLOCK, WIDTH):
            _improve(a, u, v, steps, j)


@kernel(inline=True)
def _improve(a: Pointer, u: Pointer, v: Pointer, steps: Pointer, j: int) -> None:
    """Correct factor j by the polynomial over its other factors, all modulo this one."""
    i, own_u, own_v = j & (BLOCK - 1), load(u, j), load(v, j)
    p = q = c = spread(0)
    d = spread(1)
    for term in range(TERMS):  # The polynomial is p z + q.
        p, q = p * own_u + q, p * own_v + load(a, term * BLOCK + i)
    for pair in range(PAIRS):  # The product of the others is c z + d.
        k = pair * BLOCK + i
        slope, rest = own_u - load(u, k), own_v - load(v, k) + (1 if k == j else 0)
        c, d = (c * own_u + d) * slope + c * rest, c * own_v * slope + d * rest
    e = c * own_u + d
    scale = 1 / (e * d - c * c * own_v + 1e-30)
    du, dv = (p * d - q * c) * scale, (q * e - p * c * own_v) * scale
    step = maximum(du, 0 - du) + maximum(dv, 0 - dv)
    share = LONGEST_STEP / maximum(step, LONGEST_STEP)
    store(u, j, own_u - share * du)
    store(v, j, own_v - share * dv)
    store(steps, j, step)


@kernel(inline=True)
def _regroup(u: Pointer, v: Pointer, steps: Pointer, j: int, k: int) -> None:
    """Of two unsettled factors with real roots, give one the outer roots and one the inner.

    If each held one true root, neither could go on to find a complex pair.
    """
    middle, other = 0.5 * load(u, j), 0.5 * load(u, k)
    a, b = sqrt(middle * middle + load(v, j)), sqrt(other * other + load(v, k))
    unrest = load(steps, j) + load(steps, k) + 0 * (a + b)  # NaN where roots are complex.
    lowest, low = minimum(middle - a, other - b), maximum(middle - a, other - b)
    high, highest = minimum(middle + a, other + b), maximum(middle + a, other + b)
    store(u, j, if_less(SETTLED, unrest, lowest + highest, load(u, j)))
    store(v, j, if_less(SETTLED, unrest, 0 - lowest * highest, load(v, j)))
    store(u, k, if_less(SETTLED, unrest, low + high, load(u, k)))
    store(v, k, if_less(SETTLED, unrest, -NUDGE - low * high, load(v, k)))


@kernel()
def _keep_lowest(
    u: Pointer, highest_cosine: float, least_square: float, cosines: Pointer, row: int
) -> None:
    """The rows of v and of the steps follow u's, and the squares follow the cosines."""
    limit = spread(highest_cosine)
    for formant in range(FORMANTS):
        best, best_square = spread(-1), spread(np.nan)
        for j in range(0, PAIRS * BLOCK, BLOCK):
            square, step = 0 - load(u, j + PAIRS * BLOCK), load(u, j + 2 * PAIRS * BLOCK)
            cosine = if_less(least_square, square, load(u, j) / sqrt(4 * square), -1)
            cosine = if_less(cosine, limit, if_less(step, SETTLED, cosine, -1), -1)
            best, best_square = maximum(cosine, best), if_less(best, cosine, square, best_square)
        store(cosines, formant * row, best + 0 * best_square)
        store(cosines, (FORMANTS + formant) * row, best_square)
        limit = best
