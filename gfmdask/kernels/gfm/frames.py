"""Fit many frames, each on its own."""

import math
from typing import NamedTuple

import numpy as np

from gfmdask.kernels.gfm.curve import Curve, Points, new_points, read_curve
from gfmdask.kernels.gfm.descent import new_descent
from gfmdask.kernels.gfm.elementary import dot, padded
from gfmdask.kernels.gfm.exact import exact_squares
from gfmdask.kernels.gfm.memory import Arena, floats
from gfmdask.kernels.gfm.mixture import Mixture, center, log_value, new_mixture
from gfmdask.kernels.gfm.objective import EXACT, evaluate, new_evaluation
from gfmdask.kernels.gfm.options import FAST, Options
from gfmdask.kernels.gfm.peaks import new_pieces
from gfmdask.kernels.gfm.search import Search
from gfmdask.kernels.gfm.solve import DB, solve
from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import WIDTH, pointer


class Fits(NamedTuple):
    mixtures: np.ndarray
    """(frame, 3, K): weights, centres and precisions, in order of centre, then NaN."""
    n_components: np.ndarray
    error_db: np.ndarray
    converged: np.ndarray


def fit_frames(x: np.ndarray, y: np.ndarray, start: np.ndarray | None, options: Options) -> Fits:
    """Fit each row of `y` over `x`, which rises from 0 to len(x) - 1.

    `start` is laid out as `Fits.mixtures` is. A row of NaN has -1 components; one of zeros has
    none, and no error.
    """
    tops = np.fmax.reduce(y, axis=1).astype(np.float64)
    silent, rows = tops == 0, np.flatnonzero(tops > 0)
    fits = Fits(
        np.full((len(y), 3, options.components), np.nan),
        np.where(silent, 0, -1).astype(np.int16),
        np.where(silent, 0, np.nan).astype(np.float32),
        silent,
    )
    if len(rows):
        y = np.require(y, np.float64, ["C", "W"])
        starts = np.empty((len(y), 3, 0)) if start is None else start
        _fit_rows(x, y, tops, starts, rows, options, _new_block(len(x), options.components), fits)
    if start is not None and options.solver == FAST and not options.target_db:
        for row in rows[(start[rows, 0] > 0).any(axis=1)]:
            _keep_start_if_better(x, y[row], start[row], options, fits, row)
    return fits


def _keep_start_if_better(
    x: np.ndarray, y: np.ndarray, start: np.ndarray, options: Options, fits: Fits, row: int
) -> None:
    """The caller's start may be closer to a minimum than float32 can come."""
    fit, offset = fits.mixtures[row], options.offset
    before, after = exact_squares(x, y, start, offset), exact_squares(x, y, fit, offset)
    saving = (before - after) / 2 + options.penalty * (np.nansum(start[2]) - np.nansum(fit[2]))
    if options.iterations == 0 or saving < 0:
        fits.mixtures[row], fits.n_components[row] = start, np.sum(start[0] > 0)
        fits.error_db[row] = DB * math.sqrt(before / np.sum(y + offset > 0))


def _new_block(size: int, capacity: int) -> np.ndarray:
    """Working memory that starts on a cache line."""
    used = np.zeros(1, np.int64)
    _measure(np.empty(1, np.float32), used, size, capacity)
    block = np.zeros(used[0] + WIDTH, np.float32)
    return block[-block.ctypes.data // block.itemsize % WIDTH :]


@kernel()
def _measure(nothing: np.ndarray, used: np.ndarray, size: int, capacity: int) -> None:
    _lay_out(Arena(pointer(nothing), pointer(used)), size, capacity)


@kernel()
def _lay_out(arena: Arena, size: int, capacity: int) -> tuple[Points, Search]:
    return new_points(arena, size), Search(
        new_mixture(arena, capacity),
        new_mixture(arena, capacity),
        new_mixture(arena, capacity),
        new_evaluation(arena, size, capacity),
        new_descent(arena, capacity),
        new_pieces(arena, size),
        floats(arena, 10 * padded(capacity)),
        floats(arena, 3),
    )


@kernel()
def _fit_rows(
    x: np.ndarray,
    y: np.ndarray,
    tops: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    options: Options,
    block: np.ndarray,
    fits: Fits,
) -> None:
    # The arena's counter lives in the spare end of its last row.
    arena = Arena(pointer(block), pointer(block[-2:].view(np.int64)))
    points, work = _lay_out(arena, len(x), options.components)
    for row in rows:
        curve = read_curve(x, y[row], tops[row], options.offset, options.penalty, points)
        fits.converged[row] = solve(curve, starts[row], options, work)
        _write(curve, work.best, fits.mixtures[row])
        fits.n_components[row] = work.best.used[0]
        evaluate(curve, work.best, EXACT, work.state)
        squares = dot(work.state.error, work.state.error, curve.size)
        fits.error_db[row] = DB * math.sqrt(squares / curve.size)


@kernel()
def _write(curve: Curve, mixture: Mixture, out: np.ndarray) -> None:
    """Weights, centres and precisions, by an insertion sort: they are nearly in order."""
    for k in range(mixture.used[0]):
        middle, slot = center(mixture, k), k
        while slot > 0 and out[1, slot - 1] > middle:
            for row in range(3):
                out[row, slot] = out[row, slot - 1]
            slot -= 1
        out[0, slot] = curve.unit * math.exp(log_value(mixture, k, middle))
        out[1, slot], out[2, slot] = middle, mixture.precision[k]
