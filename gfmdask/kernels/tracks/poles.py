"""Linear prediction and its poles, for many frames at once.

Arrays have frames along their last axis, so that every inner loop runs on vectors of frames.
"""

import numpy as np

from gfmdask.kernels.jit import kernel

PAIRS = 6  # Of poles, at most.
TERMS = 2 * PAIRS + 1
FORMANTS = 3
STEPS = 12  # They find 99 % of the narrow poles, and more steps find few others.
RADIUS = 0.95  # Of the poles from which the search starts.
LONGEST_STEP = np.float32(0.4)  # A longer one tends to leave the unit circle and not come back.
SETTLED = np.float32(1e-2)  # A last step this short leaves an error of about its square.
ONE, TINY = np.float32(1), np.float32(1e-30)


@kernel(vector=True)
def predictors(correlation: np.ndarray, order: int) -> np.ndarray:
    """By Levinson's recursion, the error filters of autocorrelations over (lag, frame).

    Each is a polynomial, highest power first, with trailing zeros to make up `TERMS`.
    """
    frames = correlation.shape[1]
    a = np.zeros((TERMS, frames), np.float32)
    error, reflection = correlation[0].copy(), np.empty(frames, np.float32)
    for i in range(frames):
        a[0, i] = 1
    for m in range(1, order + 1):
        for i in range(frames):
            reflection[i] = 0
        for k in range(m):
            for i in range(frames):
                reflection[i] -= a[k, i] * correlation[m - k, i]
        for i in range(frames):
            reflection[i] /= error[i]
            error[i] *= ONE - reflection[i] * reflection[i]
        for k in range(m // 2 + 1):
            low, high = a[k], a[m - k]
            for i in range(frames):
                x, y = low[i], high[i]
                low[i], high[i] = x + reflection[i] * y, y + reflection[i] * x
    return a


@kernel(vector=True)
def factors(polynomials: np.ndarray, pairs: int) -> tuple[np.ndarray, np.ndarray]:
    """Over (pair, frame), u and v of the polynomials' factors z² − u z − v.

    This is the Durand-Kerner method on real quadratics. Formants are about evenly spaced, which
    makes a good start. u is NaN for the rare factor that does not settle.
    """
    frames = polynomials.shape[1]
    u, v = np.zeros((PAIRS, frames), np.float32), np.zeros((PAIRS, frames), np.float32)
    steps = np.zeros((PAIRS, frames), np.float32)
    du, dv = np.empty(frames, np.float32), np.empty(frames, np.float32)
    for pair in range(pairs):
        for i in range(frames):
            u[pair, i], v[pair, i] = 2 * RADIUS * np.cos(np.pi * (pair + 0.5) / pairs), -(RADIUS**2)
    for _ in range(STEPS):
        for pair in range(pairs):
            _correction(polynomials, u, v, pair, du, dv)
            us, vs, step = u[pair], v[pair], steps[pair]
            for i in range(frames):
                step[i] = abs(du[i]) + abs(dv[i])
                share = LONGEST_STEP / max(step[i], LONGEST_STEP)
                us[i] -= share * du[i]
                vs[i] -= share * dv[i]
    for pair in range(pairs):
        for i in range(frames):
            u[pair, i] = u[pair, i] if steps[pair, i] < SETTLED else np.float32(np.nan)
    return u, v


@kernel(vector=True)
def _correction(
    polynomials: np.ndarray, u: np.ndarray, v: np.ndarray, pair: int, du: np.ndarray, dv: np.ndarray
) -> None:
    """The polynomial over the product of its other factors, all modulo this factor."""
    for i in range(len(du)):
        us, vs = u[pair, i], v[pair, i]
        a = b = c = np.float32(0)
        d = ONE
        for k in range(TERMS):  # The polynomial is a z + b.
            a, b = a * us + b, a * vs + polynomials[k, i]
        for other in range(PAIRS):  # The product is c z + d.
            slope, rest = us - u[other, i], vs - v[other, i] + np.float32(other == pair)
            c, d = (c * us + d) * slope + c * rest, c * vs * slope + d * rest
        scale = ONE / ((c * us + d) * d - c * c * vs + TINY)
        du[i], dv[i] = (a * d - b * c) * scale, (b * (c * us + d) - a * c * vs) * scale


@kernel(vector=True)
def lowest_poles(
    u: np.ndarray, v: np.ndarray, highest_cosine: float, least_square: float
) -> tuple[np.ndarray, np.ndarray]:
    """Over (formant, frame), the cosines and squared radii of the poles of lowest frequency.

    Only complex poles within the two limits count. Where there are too few, both are NaN.
    """
    frames = u.shape[1]
    cosines = np.full((FORMANTS, frames), -ONE)
    squares = np.zeros((FORMANTS, frames), np.float32)
    cosine, square = np.empty(frames, np.float32), np.empty(frames, np.float32)
    for pair in range(PAIRS):
        for i in range(frames):
            square[i] = -v[pair, i]
            found = u[pair, i] / np.sqrt(np.float32(4) * square[i])
            cosine[i] = found if (found < highest_cosine) & (square[i] > least_square) else -ONE
        for rank in range(FORMANTS):
            kept_cosine, kept_square = cosines[rank], squares[rank]
            for i in range(frames):
                a, b, p, q = kept_cosine[i], cosine[i], kept_square[i], square[i]
                kept_cosine[i], cosine[i] = max(a, b), min(a, b)
                kept_square[i], square[i] = (q if b > a else p), (p if b > a else q)
    for rank in range(FORMANTS):
        for i in range(frames):
            if cosines[rank, i] == -ONE:
                cosines[rank, i] = squares[rank, i] = np.nan
    return cosines, squares
