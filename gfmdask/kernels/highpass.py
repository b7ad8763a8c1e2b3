"""Removal of a DC offset from a stream."""

import numpy as np

from gfmdask.kernels.jit import kernel

NEGLIGIBLE = 1e-20


@kernel()
def remove_offset(samples: np.ndarray, pole: float, state: np.ndarray) -> np.ndarray:
    """y[n] = d[n] + pole y[n−1] in float32, where d[n] = x[n] − x[n−1].

    `state` holds the last x and d, and the last two y. Each y is taken from the one two samples
    back, so that the processor can work on two at once.
    """
    out = np.empty(len(samples), np.float32)
    x, d, y, older = state[0], state[1], state[2], state[3]
    for i in range(len(samples)):
        # The constant stops y short of the denormal numbers, which are slow.
        step = samples[i] - x + NEGLIGIBLE * NEGLIGIBLE
        y, older = (step + pole * d) + (pole * pole) * older, y
        x, d = samples[i], step
        out[i] = y if abs(y) > NEGLIGIBLE else 0.0
    state[0], state[1], state[2], state[3] = x, d, y, older
    return out
