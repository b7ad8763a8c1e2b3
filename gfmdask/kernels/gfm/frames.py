"""Fit many frames, each on its own."""

import math
from typing import NamedTuple

import numpy as np

from gfmdask.kernels.gfm.curve import Curve, Points, max_precision, new_points, read_curve
from gfmdask.kernels.gfm.descent import Descent, descend, new_descent
from gfmdask.kernels.gfm.lanes import WIDTH, pointer
from gfmdask.kernels.gfm.memory import Arena
from gfmdask.kernels.gfm.mixture import Mixture, center, log_value, new_mixture
from gfmdask.kernels.gfm.objective import EXACT, Evaluation, evaluate, new_evaluation, penalty
from gfmdask.kernels.gfm.peaks import Pieces, new_pieces, peak_start
from gfmdask.kernels.jit import kernel

DB = 10 / math.log(10)


class Options(NamedTuple):
    components: int
    c: float
    penalty: float
    iterations: int
    tolerance: float
    price: float


class Fits(NamedTuple):
    """A row per frame. Centres and precisions are in units of the grid's mean spacing."""

    weight: np.ndarray
    center: np.ndarray
    precision: np.ndarray
    n_components: np.ndarray
    error_db: np.ndarray
    converged: np.ndarray


class Workspace(NamedTuple):
    points: Points
    mixture: Mixture
    state: Evaluation
    pieces: Pieces
    descent: Descent


def fit_frames(x: np.ndarray, y: np.ndarray, options: Options) -> Fits:
    """Fit each row of `y` over `x`, which rises from 0 to len(x) - 1."""
    frames = len(y)
    weight, centers, precision = np.full((3, frames, options.components), np.nan)
    counts, errors = np.full(frames, -1, np.int16), np.full(frames, np.nan, np.float32)
    fits = Fits(weight, centers, precision, counts, errors, np.zeros(frames, bool))
    tops = np.fmax.reduce(y, axis=1)
    counts[tops == 0], errors[tops == 0], fits.converged[tops == 0] = 0, 0, True
    _fit_rows(x, np.ascontiguousarray(y, np.float64), np.flatnonzero(tops > 0), options, fits)
    return fits


@kernel()
def _lay_out(arena: Arena, size: int, capacity: int) -> Workspace:
    return Workspace(
        new_points(arena, size),
        new_mixture(arena, capacity),
        new_evaluation(arena, size, capacity),
        new_pieces(arena, size),
        new_descent(arena, capacity),
    )


@kernel()
def _fit_rows(
    x: np.ndarray, y: np.ndarray, rows: np.ndarray, options: Options, fits: Fits
) -> float:
    used = np.zeros(1, np.int64)
    _lay_out(Arena(pointer(np.zeros(1, np.float32)), pointer(used)), len(x), options.components)
    block = np.zeros(used[0] + WIDTH, np.float32)
    used[0] = (-np.int64(block.ctypes.data) >> 2) & (WIDTH - 1)
    work = _lay_out(Arena(pointer(block), pointer(used)), len(x), options.components)
    sharpest, mixture = max_precision(x), work.mixture
    for row in rows:
        curve = read_curve(x, y[row], options.c, options.penalty, sharpest, work.points)
        peak_start(curve, options.components, options.price, work.pieces, mixture)
        _, fits.converged[row] = descend(
            curve, mixture, work.state, work.descent, options.iterations, options.tolerance, 1e-6
        )
        if options.c > 0:
            curve = read_curve(x, y[row], 0.0, options.penalty, sharpest, work.points)
        squares = 2 * (evaluate(curve, mixture, EXACT, work.state) - penalty(curve, mixture))
        fits.error_db[row] = DB * math.sqrt(max(squares, 0) / curve.count)
        _write(curve, mixture, fits, row)
    return block[0] + used[0]


@kernel()
def _write(curve: Curve, mixture: Mixture, fits: Fits, row: int) -> None:
    weight, centers, precision = fits.weight[row], fits.center[row], fits.precision[row]
    for k in range(mixture.count[0]):
        middle, slot = center(mixture, k), k
        while slot > 0 and centers[slot - 1] > middle:
            weight[slot], centers[slot] = weight[slot - 1], centers[slot - 1]
            precision[slot] = precision[slot - 1]
            slot -= 1
        weight[slot] = curve.unit * math.exp(log_value(mixture, k, middle))
        centers[slot], precision[slot] = middle, mixture.precision[k]
    fits.n_components[row] = mixture.count[0]
