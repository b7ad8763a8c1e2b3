"""The best log-likelihood of a stretch of features, from sums over its rows.

A row of sums holds the count, then what the cost alone needs, and last the GΓD's sums: Σ log|x|
for each feature, then Σ |x|^γ for each γ. The Gaussian cost needs Σ x and the lower triangle of
Σ x xᵀ; the cost of scale needs Σ √|x|. Sums of adjacent stretches add up, so a search has to
know nothing else about a cost.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy import special

from gfmdask.kernels.gamma import best_eta
from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import advanced, pointer

GGD, SCALE, GAUSSIAN = range(3)
GAMMAS = (0.5, 1.0, 2.0)
SCALE_ETA = 4.0  # Then log|x| deviates by about 1, as it does for a Gaussian.
TILE = 32  # Rows whose terms are computed together.
# The table of shapes is indexed by the leading bits of a float64: 64 cells an octave.
CELL_SHIFT = 46
FIRST_CELL, LAST_CELL = (1023 - 24) * 64, (1023 + 12) * 64


class Model(NamedTuple):
    kind: int
    shapes: np.ndarray
    """From `shape_table`."""
    least: np.ndarray
    """For each feature, what stands for a smaller |x|, as log 0 is infinite."""
    centre: np.ndarray
    ridge: np.ndarray
    """For each feature, what the Gaussian cost subtracts from it, and adds to its variance."""


@functools.lru_cache(maxsize=16)
def shape_table(spread: float) -> np.ndarray:
    """For each γ and cell of s, (c, η) such that the profile likelihood a sample is c − ηs − m.

    Here m = mean log|x| and s = log mean |x|^γ − γm. The deviation of log|x| is near 1 / (γ√η),
    so η is capped to keep it above `spread`. Chords keep the profile convex, so that a cut never
    lowers the likelihood.
    """
    s = (np.arange(FIRST_CELL, LAST_CELL + 2) << CELL_SHIFT).view(np.float64)
    free = np.array([best_eta(each) for each in s])
    gamma = np.array(GAMMAS)[:, None]
    eta = np.minimum(free, (gamma * spread) ** -2)
    profile = np.log(gamma / 2) + eta * (np.log(eta) - 1 - s) - special.gammaln(eta)
    slope = -np.diff(profile) / np.diff(s)
    return np.stack([profile[:, :-1] + slope * s[:-1], slope], axis=-1)


@kernel(inline=True)
def _log(x: float) -> float:
    """log x to 1e-12 for a normal x > 0, in arithmetic that vectorises, as libm's does not."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - 0x3FE6A09E667F3BCD) >> 52
    near_one = np.int64(bits - (exponent << 52)).view(np.float64)
    z = (near_one - 1) / (near_one + 1)
    w = z * z
    series = 2 + w * (2 / 3 + w * (2 / 5 + w * (2 / 7 + w * (2 / 9 + w * (2 / 11 + w * 2 / 13)))))
    return np.int32(exponent) * 0.6931471805599453 + z * series


@kernel(inline=True)
def _cell(s: float) -> int:
    leading = int(np.float64(s).view(np.int64)) >> CELL_SHIFT
    return min(max(leading, FIRST_CELL), LAST_CELL) - FIRST_CELL


@kernel(vector=True)
def add_rows(
    model: Model, values: np.ndarray, weights: np.ndarray, pool: int, sums: np.ndarray
) -> None:
    """Add each row of `values`, times its weight, to row `i // pool` of `sums`."""
    size = values.shape[1]
    terms = np.empty((3, TILE * size))
    ggd = sums.shape[1] - 4 * size
    for first in range(0, len(values), TILE):
        _ggd_terms(values[first : first + TILE], model.least, terms)
        for i in range(first, min(first + TILE, len(values))):
            weight, row, at = weights[i], sums[i // pool], (i - first) * size
            if weight == 0:
                continue
            row[0] += weight
            for term in range(3):
                _add_scaled(terms[term], at, weight, row, ggd + term * size, size)
            for k in range(size):
                row[np.uint64(ggd + 3 * size + k)] += weight * terms[2, np.uint64(at + k)] ** 2
            if model.kind == GAUSSIAN:
                _add_moments(values[i], model.centre, weight, row[1:])
            elif model.kind == SCALE:
                _add_scaled(terms[1], at, weight, row, 1, size)


@kernel(vector=True)
def _ggd_terms(values: np.ndarray, least: np.ndarray, terms: np.ndarray) -> None:
    """log|x|, √|x| and |x|, with the rows end to end, since only long loops vectorise."""
    logs, roots, magnitudes = terms[0], terms[1], terms[2]
    for i in range(len(values)):
        for k in range(len(least)):
            magnitudes[np.uint64(i * len(least) + k)] = max(least[k], abs(values[i, k]))
    for at in range(values.size):
        logs[at], roots[at] = _log(magnitudes[at]), np.sqrt(magnitudes[at])


@kernel(inline=True)
def _add_scaled(x: np.ndarray, at: int, weight: float, y: np.ndarray, to: int, size: int) -> None:
    for k in range(size):
        y[np.uint64(to + k)] += weight * x[np.uint64(at + k)]


@kernel(vector=True)
def _add_moments(x: np.ndarray, centre: np.ndarray, weight: float, moments: np.ndarray) -> None:
    for j in range(len(x)):
        weighted = weight * (x[j] - centre[j])
        moments[j] += weighted
        products = moments[len(x) + j * (j + 1) // 2 :]
        for k in range(j + 1):
            products[k] += weighted * (x[k] - centre[k])


@kernel()
def log_likelihoods(model: Model, sums: np.ndarray) -> np.ndarray:
    """For each row of sums, the log-likelihood at the best parameters; 0 for an empty one."""
    out = np.zeros(len(sums))
    if model.kind == GAUSSIAN:
        _gaussian(model.ridge, sums, out)
    elif model.kind == SCALE:
        _scale(len(model.least), sums, out)
    else:
        _generalized_gamma(model.shapes, len(model.least), sums, out)
    return out


@kernel(vector=True)
def _scale(size: int, sums: np.ndarray, out: np.ndarray) -> None:
    """The GΓD with γ = ½ and η = SCALE_ETA, without the terms that no cut can change."""
    for i in range(len(sums)):
        if sums[i, 0] == 0:
            continue
        share, total, product = 1 / sums[i, 0], 0.0, 1.0
        roots = advanced(pointer(sums), i * sums.shape[1] + 1)
        # One logarithm serves as many features as a product can hold.
        for k in range(0, size - 3, 4):
            product *= roots[k] * roots[k + 1] * roots[k + 2] * roots[k + 3] * share**4
            if not 1e-100 < product < 1e100:
                total, product = total + _log(product), 1.0
        for k in range(size & ~3, size):
            product *= roots[k] * share
        out[i] = -SCALE_ETA * sums[i, 0] * (total + _log(product))


@kernel(vector=True)
def _generalized_gamma(shapes: np.ndarray, size: int, sums: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(sums)):
        count = sums[i, 0]
        if count == 0:
            continue
        total = 0.0
        for k in range(size):
            best = -np.inf
            for g in range(len(GAMMAS)):
                best = max(best, _profile(shapes, sums, i, size, k, g)[0])
            total += best
        out[i] = count * total


@kernel(vector=True, inline=True)
def _profile(
    shapes: np.ndarray, sums: np.ndarray, i: int, size: int, k: int, g: int
) -> tuple[float, float]:
    """The log-likelihood a sample, and η, for feature k of row i at the g-th γ."""
    share, column = 1 / sums[i, 0], sums.shape[1] - 4 * size + k
    m = sums[i, np.uint64(column)] * share
    s = _log(sums[i, np.uint64(column + (g + 1) * size)] * share) - GAMMAS[g] * m
    cell = np.uint64(_cell(s))
    return shapes[g, cell, 0] - shapes[g, cell, 1] * s - m, shapes[g, cell, 1]


@kernel(vector=True)
def _gaussian(ridge: np.ndarray, sums: np.ndarray, out: np.ndarray) -> None:
    size = len(ridge)
    factor = np.empty((size, size))
    for i in range(len(sums)):
        count, moments = sums[i, 0], sums[i, 1:]
        if count == 0:
            continue
        total = size * np.log(2 * np.pi * np.e)
        for j in range(size):  # Cholesky's method, with the diagonal held inverted.
            products = moments[size + j * (j + 1) // 2 :]
            for k in range(j + 1):
                rest = (products[k] - moments[j] * moments[k] / count) / count
                for c in range(k):
                    rest -= factor[j, c] * factor[k, c]
                if k < j:
                    factor[j, k] = rest * factor[k, k]
                else:
                    variance = max(rest, 0.0) + ridge[j]
                    factor[j, j] = 1 / np.sqrt(variance)
                    total += _log(variance)
        out[i] = -0.5 * count * total


@kernel(vector=True)
def fit_parameters(model: Model, sums: np.ndarray) -> np.ndarray:
    """η, β and γ over rows and features, in one array; NaN for an empty row."""
    size = len(model.least)
    fits = np.full((3, len(sums), size), np.nan)
    for i in range(len(sums)):
        for k in range(size if sums[i, 0] else 0):
            best = -np.inf
            for g in range(len(GAMMAS)):
                likelihood, eta = _profile(model.shapes, sums, i, size, k, g)
                if likelihood > best:
                    best = likelihood
                    fits[0, i, k] = eta
                    fits[1, i, k] = eta * sums[i, 0] / sums[i, (g - 3) * size + k]
                    fits[2, i, k] = GAMMAS[g]
    return fits
