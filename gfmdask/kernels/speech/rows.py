"""Arithmetic on float32 rows. Unlike in BLAS, a row's result depends on no other row."""

import numpy as np

from gfmdask.kernels.jit import kernel

TILE, DEPTH = 24, 8  # So many rows of each factor stay in the nearest cache together.


@kernel(vector=True)
def product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`rows @ matrix`, for rows whose length is a multiple of 8."""
    out = np.zeros((len(rows), matrix.shape[1]), np.float32)
    for tile in range(0, len(rows), TILE):
        for k in range(0, len(matrix), DEPTH):
            b = matrix[k : k + DEPTH]
            for i in range(tile, min(tile + TILE, len(rows))):
                a0, a1, a2, a3 = rows[i, k], rows[i, k + 1], rows[i, k + 2], rows[i, k + 3]
                a4, a5, a6, a7 = rows[i, k + 4], rows[i, k + 5], rows[i, k + 6], rows[i, k + 7]
                for j in range(out.shape[1]):
                    low = a0 * b[0, j] + a1 * b[1, j] + a2 * b[2, j] + a3 * b[3, j]
                    out[i, j] += low + a4 * b[4, j] + a5 * b[5, j] + a6 * b[6, j] + a7 * b[7, j]
    return out


@kernel(vector=True)
def row_means(rows: np.ndarray, start: int, stop: int) -> np.ndarray:
    """`rows[:, start:stop].mean(axis=1)`, which NumPy does slowly for short rows."""
    out = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        total = np.float32(0)
        for value in rows[i, start:stop]:
            total += value
        out[i] = total / (stop - start)
    return out


@kernel(vector=True)
def ripple_correlations(rows: np.ndarray, start: int, stop: int, reach: int) -> np.ndarray:
    """How alike the rows `reach` before and after each are, in their slopes over some columns."""
    out = np.zeros(len(rows), np.float32)
    for i in range(reach, len(rows) - reach):
        early, late = rows[i - reach, start:stop], rows[i + reach, start:stop]
        both, first, second = np.float32(0), np.float32(1e-3), np.float32(1e-3)
        for k in range(len(early) - 2):
            a, b = early[k + 2] - early[k], late[k + 2] - late[k]
            both, first, second = both + a * b, first + a * a, second + b * b
        out[i] = both / np.sqrt(first * second)
    return out


@kernel()
def summed_peaks(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The top of each row's sum with its two neighbours, and its column, refined by a parabola."""
    heights, places = np.empty(len(rows), np.float32), np.empty(len(rows), np.float32)
    total, nothing = np.empty(rows.shape[1], np.float32), np.zeros(rows.shape[1], np.float32)
    bits = total.view(np.int32)  # They order as positive floats do, and their maximum vectorises.
    for i in range(len(rows)):
        early, late = rows[i - 1] if i else nothing, rows[i + 1] if i + 1 < len(rows) else nothing
        for k in range(len(total)):
            total[k] = early[k] + rows[i, k] + late[k]
        top = 0
        for k in range(len(total)):
            top = max(top, int(np.int64(bits[k])) << 16 | k)
        k = top & 0xFFFF
        heights[i], places[i] = total[k], k
        if 0 < k < len(total) - 1:
            lower, higher = total[k - 1], total[k + 1]
            places[i] += (higher - lower) / max(4 * total[k] - 2 * (lower + higher), 1e-6)
    return heights, places


@kernel(vector=True)
def noise_shares(power: np.ndarray, noise: np.ndarray, cell: int, least: np.ndarray) -> np.ndarray:
    """noise / (power + noise), where `cell` rows share their noise, and each adds its `least`."""
    out = np.empty((len(power), noise.shape[1]), np.float32)
    for i in range(len(power)):
        shared, added = noise[min(i // cell, len(noise) - 1)], least[i]
        for k in range(len(shared)):
            out[i, k] = (shared[k] + added) / (power[i, k] + shared[k] + added)
    return out
