"""The low band of a signal, at a quarter of its rate."""

import numpy as np

from gfmdask.kernels.jit import kernel

FACTOR, TAPS = 4, 32
_OFFSETS = np.arange(TAPS) - TAPS // 2
LOW_PASS = (np.sinc(0.95 * _OFFSETS / FACTOR) * np.hamming(TAPS + 1)[:-1] / FACTOR).astype("f4")
PHASE_TAPS = TAPS // FACTOR
BATCH = 1024


@kernel()
def decimate(samples: np.ndarray) -> np.ndarray:
    """Sample i is centred on sample 4 i. The few that would reach past an end are zero."""
    low = np.zeros(len(samples) // FACTOR + 1, np.float32)
    count = (len(samples) - TAPS) // FACTOR + 1
    # Every fourth sample is gathered first, so that the filter runs along vectors.
    gathered = np.empty(BATCH + PHASE_TAPS, np.float32)
    for start in range(0, count, BATCH):
        out = low[start + PHASE_TAPS // 2 :][: min(BATCH, count - start)]
        for phase in range(FACTOR):
            source = samples[FACTOR * start + phase :]
            for i in range(len(out) + PHASE_TAPS - 1):
                gathered[i] = source[FACTOR * i]
            for i in range(len(out)):
                total = out[i]
                for tap in range(PHASE_TAPS):
                    total += LOW_PASS[FACTOR * tap + phase] * gathered[i + tap]
                out[i] = total
    return low
