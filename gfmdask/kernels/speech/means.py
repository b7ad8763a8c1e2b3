"""Means over a few values at a time, which NumPy takes several times as long to find."""

import numpy as np

from gfmdask.kernels.jit import kernel


@kernel(vector=True)
def row_means(rows: np.ndarray) -> np.ndarray:
    """`rows.mean(axis=1)`, in float32."""
    out = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        total = np.float32(0)
        for k in range(rows.shape[1]):
            total += rows[i, k]
        out[i] = total / rows.shape[1]
    return out


@kernel()
def cell_means(cells: np.ndarray) -> np.ndarray:
    """`cells.mean(axis=1)` for an array over (cell, row, column), in float32."""
    out = np.zeros((len(cells), cells.shape[2]), np.float32)
    share = np.float32(1 / cells.shape[1])
    for cell in range(len(cells)):
        for row in range(cells.shape[1]):
            for k in range(cells.shape[2]):
                out[cell, k] += share * cells[cell, row, k]
    return out
