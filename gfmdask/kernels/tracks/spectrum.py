"""Each frame's power, and the moments of its spectrum."""

import numpy as np
from scipy import fft

from gfmdask.kernels.jit import kernel

BATCH_SAMPLES = 1 << 15  # A batch and its transform stay in the processor's cache.
FIRST_BIN = 2  # Under a Hann window, the bins below hold all of a DC offset.
ZERO = np.float32(0)


def spectra(
    samples: np.ndarray, centres: np.ndarray, window: np.ndarray, kept_bins: int
) -> tuple[np.ndarray, np.ndarray]:
    """The first bins' share of the power over (frame, bin), and the moments over (moment, frame).

    The moments are the mean in bins, the variance and the next two about the mean. Every window
    must lie within `samples`.
    """
    shares, moments = np.empty((len(centres), kept_bins), np.float32), np.empty((len(centres), 4))
    batch = np.empty((max(8, BATCH_SAMPLES // len(window)), len(window)), np.float32)
    bins = np.arange(max(len(window) // 2 + 1, kept_bins), dtype=np.float32)
    power = np.zeros_like(bins)
    for first in range(0, len(centres), len(batch)):
        windowed = batch[: len(centres) - first]
        _cut(samples, centres[first:], window, windowed)
        _describe(fft.rfft(windowed).view(np.float32), power, bins, shares[first:], moments[first:])
    return shares, moments.T


def mean_squares(samples: np.ndarray, centres: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Around each centre, the weighted mean square of the samples less their plain mean."""
    out = np.empty(len(centres))
    _mean_squares(samples, centres, weights, out)
    return out


@kernel(vector=True)
def _mean_squares(
    samples: np.ndarray, centres: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    for frame in range(len(centres)):
        start = centres[frame] - len(weights) // 2
        stretch = samples[max(start, 0) : start + len(weights)]
        taper = weights[max(-start, 0) :]
        # Measured from one of its own samples, a constant stretch has no power at all.
        origin = samples[min(centres[frame], len(samples) - 1)]
        plain = mass = first = second = ZERO
        for i in range(len(stretch)):
            x = stretch[i] - origin
            plain, mass = plain + x, mass + taper[i]
            first, second = first + taper[i] * x, second + taper[i] * x * x
        mean = plain / len(stretch)
        out[frame] = (second - 2 * mean * first) / mass + mean * mean


@kernel()
def _cut(samples: np.ndarray, centres: np.ndarray, window: np.ndarray, out: np.ndarray) -> None:
    for frame in range(len(out)):
        source, origin = samples[centres[frame] - len(window) // 2 :], samples[centres[frame]]
        for i in range(len(window)):
            out[frame, i] = (source[i] - origin) * window[i]


@kernel(vector=True)
def _describe(
    transforms: np.ndarray,
    power: np.ndarray,
    bins: np.ndarray,
    shares: np.ndarray,
    moments: np.ndarray,
) -> None:
    for frame in range(len(transforms)):
        pairs = transforms[frame]
        for k in range(len(pairs) // 2):
            power[k] = pairs[2 * k] * pairs[2 * k] + pairs[2 * k + 1] * pairs[2 * k + 1]
        for k in range(FIRST_BIN):
            power[k] = 0
        total = first = second = third = fourth = ZERO
        for k in range(len(power)):
            total, first = total + power[k], first + power[k] * bins[k]
        mean, scale = first / total, np.float32(1) / total
        for k in range(len(power)):
            distance = bins[k] - mean
            term = power[k] * scale * distance * distance
            second, third = second + term, third + term * distance
            fourth += term * distance * distance
        moments[frame, 0], moments[frame, 1] = mean, second
        moments[frame, 2], moments[frame, 3] = third, fourth
        for k in range(shares.shape[1]):
            shares[frame, k] = power[k] * scale
