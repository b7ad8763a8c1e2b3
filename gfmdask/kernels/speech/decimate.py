"""The low band of a signal, at a quarter of its rate."""

import numpy as np

from gfmdask.kernels.jit import kernel

FACTOR, TAPS = 4, 32
_OFFSETS = np.arange(TAPS) - TAPS // 2
LOW_PASS = (np.sinc(0.95 * _OFFSETS / FACTOR) * np.hamming(TAPS + 1)[:-1] / FACTOR).astype("f4")


@kernel(vector=True)
def decimate(samples: np.ndarray) -> np.ndarray:
    """Sample i is centred on sample 4 i. The few that would reach past an end are zero."""
    low = np.zeros(len(samples) // FACTOR + 1, np.float32)
    for i in range((len(samples) - TAPS) // FACTOR + 1):
        total = np.float32(0)
        for tap in range(TAPS):
            total += LOW_PASS[tap] * samples[np.uint64(FACTOR * i + tap)]
        low[np.uint64(i + TAPS // 2 // FACTOR)] = total
    return low
