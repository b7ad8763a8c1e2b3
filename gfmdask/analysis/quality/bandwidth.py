"""Find where the spectrum ends, as it does in audio that was upsampled or lossily coded."""

import functools

import numpy as np

from gfmdask.kernels.spectra import power_spectra

WINDOW_SECONDS, WINDOWS = 0.03, 16  # The spectrum of a few seconds is the sum of so many.
# Where the spectrum is read around a possible cutoff, in shares of its frequency.
PASSBAND, BELOW, ABOVE = (0.6, 0.8), (0.8, 1.0), (1.15, 1.5)
EMPTY = 52.0  # All that is beyond a cutoff lies this many dB under the peak.
CLIFF = 22.0  # The least fall at a cutoff, in dB. A voice's own falls are less.
EDGE = 10.0  # The band ends where it is this many dB under its passband,
STEEPEST = 0.86  # but at no lower share than this of the frequency at which the fall is over.
DEPTH = 1e-12  # Of the peak. Anything fainter is rounding.


def summed_spectrum(samples: np.ndarray, rate: float) -> np.ndarray:
    """The power of windows spread evenly over contiguous float32 `samples`."""
    size = max(16, 1 << round(np.log2(WINDOW_SECONDS * rate)))
    length = min(size, len(samples))
    hop = (len(samples) - length) // (WINDOWS - 1)
    return power_spectra(samples, length // 2, hop, WINDOWS, _window(length), size).sum(axis=0)


def bandwidths(spectra: np.ndarray, rate: float) -> np.ndarray:
    """For each row of power, the highest cutoff in Hz, or else half the rate. NaN in silence."""
    peaks = spectra.max(axis=1, keepdims=True)
    levels = 10 * np.log10(spectra / (peaks + 1e-35) + DEPTH)
    bins = np.arange(levels.shape[1])
    sums = np.pad(levels.cumsum(axis=1), ((0, 0), (1, 0)))

    def mean(low: float, high: float) -> np.ndarray:
        first = np.minimum(low * bins, bins[-1]).astype(int)
        stop = np.minimum(high * bins, bins[-1]).astype(int) + 1
        return (sums[:, stop] - sums[:, first]) / (stop - first)

    beyond = np.maximum(mean(*ABOVE), mean(ABOVE[0], len(bins)))
    cliffs = (mean(*BELOW) - beyond > CLIFF) & (beyond < -EMPTY)
    cliffs &= ABOVE[0] * bins < 0.95 * bins[-1]
    foot = (cliffs * bins).max(axis=1, keepdims=True)
    passband = np.take_along_axis(mean(*PASSBAND), foot, axis=1)
    edge = (((levels > passband - EDGE) & (bins <= ABOVE[0] * foot)) * bins).max(axis=1)
    edge = np.maximum(edge, STEEPEST * foot[:, 0])
    hertz = np.where(foot[:, 0] > 0, edge, bins[-1]) * (rate / 2 / bins[-1])
    return np.where(peaks[:, 0] > 0, hertz, np.nan)


@functools.lru_cache(16)
def _window(length: int) -> np.ndarray:
    """Its side lobes lie 80 dB down, so that a loud low band does not hide the cutoff."""
    window = np.kaiser(length, 11)
    return (window / window.sum()).astype(np.float32)
