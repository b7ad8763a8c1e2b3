"""Short-time power spectra."""

import numpy as np
from scipy import fft

from gfmdask.kernels.jit import kernel

BATCH_SAMPLES = 1 << 16  # A batch and its transform stay in the processor's cache.
RELATIVE_FLOOR = 1e-16
SILENT_PEAK, LOWEST_FLOOR = 1e-30, 1e-35  # These keep clear of subnormal float32.


def power_spectra(
    samples: np.ndarray, first: int, hop: int, frames: int, window: np.ndarray, size: int
) -> np.ndarray:
    """|FFT|² of `size` points, for windows centred on samples `first`, `first + hop`, ...

    `samples` and `window` are float32. Beyond its ends, the signal is zero.
    """
    power = np.empty((frames, size // 2 + 1), np.float32)
    batch = np.zeros((min(frames, max(8, BATCH_SAMPLES // size)), size), np.float32)
    for done in range(0, frames, max(1, len(batch))):
        windowed = batch[: frames - done]
        _cut(samples, first + done * hop - len(window) // 2, hop, window, windowed)
        _square(fft.rfft(windowed).view(np.float32).ravel(), power[done:].ravel())
    return power


@kernel()
def raise_to_floor(power: np.ndarray) -> None:
    """Replace the FFT's rounding noise, whose zeros and dips no log-domain fit could follow."""
    for frame in power:
        # Floats that are not negative sort as their bits do, and integers' max is vectorised.
        words, highest = frame.view(np.int32), np.int32(0)
        for i in range(len(words)):
            highest = max(highest, words[i])
        peak = np.int32(highest).view(np.float32)
        if peak < SILENT_PEAK:
            frame[:] = 0
            continue
        floor = np.float32(np.maximum(RELATIVE_FLOOR * peak, LOWEST_FLOOR))
        for i in range(len(frame)):
            frame[i] = max(frame[i], floor)


@kernel()
def _cut(samples: np.ndarray, start: int, hop: int, window: np.ndarray, out: np.ndarray) -> None:
    for frame in range(len(out)):
        at = start + frame * hop
        low, high = max(0, -at), min(len(window), len(samples) - at)
        if high - low < len(window):
            out[frame] = 0
        source, taper, target = samples[at + low :], window[low:], out[frame, low:]
        for i in range(high - low):
            target[i] = source[i] * taper[i]


@kernel()
def _square(pairs: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(pairs) // 2):
        out[i] = pairs[2 * i] * pairs[2 * i] + pairs[2 * i + 1] * pairs[2 * i + 1]
