"""A product with a bank of filters. Unlike in BLAS, a row's result depends on nothing else."""

import numpy as np

from gfmdask.kernels.jit import kernel


@kernel()
def apply_filters(rows: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """`rows @ filters.T` in float32, skipping the zeros at both ends of each filter."""
    spans = np.zeros((len(filters), 2), np.uint64)
    for f in range(len(filters)):
        for k in range(filters.shape[1]):
            if filters[f, k]:
                spans[f, 0], spans[f, 1] = spans[f, 0] if spans[f, 1] else np.uint64(k), k + 1
    out, last = np.empty((len(rows), len(filters)), np.float32), len(rows) - 1
    for a in range(0, len(rows), 4):  # Four sums at once hide the latency of each.
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for f in range(len(filters)):
            first = second = third = fourth = np.float32(0)
            for k in range(spans[f, 0], spans[f, 1]):
                first += filters[f, k] * rows[a, k]
                second += filters[f, k] * rows[b, k]
                third += filters[f, k] * rows[c, k]
                fourth += filters[f, k] * rows[d, k]
            out[a, f], out[b, f], out[c, f], out[d, f] = first, second, third, fourth
    return out
