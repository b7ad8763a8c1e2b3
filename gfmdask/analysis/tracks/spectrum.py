"""Intensity, the spectral moments, and how far up a recording has sound."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy import fft

from gfmdask.kernels.tracks.spectrum import mean_squares, spectra

WINDOW = 0.03  # Seconds of a Hann window, for the moments and the formants.
# Praat's window for intensity with a pitch floor of 100 Hz: its seconds, and its Kaiser β.
INTENSITY_WINDOW, INTENSITY_BETA = 0.064, 2 * np.pi**2 + 0.5
SILENCE = 1e-20  # A power under this, -200 dB, is no sound.
ALWAYS_PASSED = (2000, 3200)  # In Hz. Every telephone line passes this band.
EMPTY = 1e-4  # A bin is empty if its power is under this share, -40 dB, of that band's mean.


@dataclass(frozen=True)
class FrameSpectra:
    shares: np.ndarray
    """Each bin's share of its frame's power, over (frame, bin), for the lower bins."""
    step: float
    """In Hz, between bins."""
    moments: dict[str, np.ndarray]


def intensity(samples: np.ndarray, rate: int, centres: np.ndarray) -> np.ndarray:
    """In dB against a mean square of 1. NaN in silence, and where a spectrum would pass an end."""
    length = window_length(rate)
    starts = centres - length // 2
    inside = (starts >= 0) & (starts + length <= len(samples))
    power = mean_squares(samples, centres, _intensity_weights(rate))
    return 10 * np.log10(np.where(inside & (power > SILENCE), power, np.nan))


def window_length(rate: int) -> int:
    return fft.next_fast_len(max(8, round(WINDOW * rate)), real=True)


def measure_spectra(
    samples: np.ndarray, rate: int, centres: np.ndarray, top: float
) -> FrameSpectra:
    """Of frames whose windows lie within `samples`. The bins are kept up to `top` Hz."""
    window = _hann(window_length(rate))
    step = rate / len(window)
    bins = round(top / step) + 1
    shares, (mean, variance, third, fourth) = spectra(samples, centres, window, bins)
    variance = np.where(variance > 0, variance, np.nan)
    deviation = np.sqrt(variance)
    moments = {
        "cog": step * mean,
        "spread": step * deviation,
        "skewness": third / (variance * deviation),
        "kurtosis": fourth / (variance * variance) - 3,
    }
    return FrameSpectra(shares, step, moments)


def sounding_band(shares: np.ndarray, step: float) -> float:
    """The frequency in Hz above which these frames are empty, as after a telephone line."""
    total = shares.sum(axis=0)
    low, high = (round(hertz / step) for hertz in ALWAYS_PASSED)
    return step * (np.flatnonzero(total >= EMPTY * total[low:high].mean())[-1] + 1)


@functools.lru_cache(16)
def _intensity_weights(rate: int) -> np.ndarray:
    return np.kaiser(2 * round(INTENSITY_WINDOW * rate / 2) + 1, INTENSITY_BETA).astype(np.float32)


@functools.lru_cache(16)
def _hann(length: int) -> np.ndarray:
    return (np.hanning(length + 1)[:-1] / length).astype(np.float32)
