"""Removal of a DC offset from a stream."""

import numpy as np

from gfmdask.kernels.jit import kernel

NEGLIGIBLE = 1e-20


@kernel()
def remove_offset(samples: np.ndarray, pole: float, state: np.ndarray) -> np.ndarray:
    """y[n] = x[n] − x[n−1] + pole y[n−1], in float32. `state` holds the last x and y."""
    out = np.empty(len(samples), np.float32)
    x, y = state[0], state[1]
    for i in range(len(samples)):
        # The constant stops y short of the denormal numbers, which are slow.
        y = (samples[i] - x + NEGLIGIBLE * NEGLIGIBLE) + pole * y
        x = samples[i]
        out[i] = y if abs(y) > NEGLIGIBLE else 0.0
    state[0], state[1] = x, y
    return out
