"""Voice quality: the harmonics-to-noise ratio, and H1 less H2."""

import numpy as np

from gfmdask.kernels.tracks.periods import RATE
from gfmdask.kernels.tracks.voice import harmonic_powers, periodic_shares

SHORTEST_STRETCH = 0.02  # Seconds. A few periods of a high voice hold too little of the noise.
HNR_PERIODS, HARMONIC_PERIODS = 2, 4  # The fewest periods in a stretch.
HIGHEST_HNR = 60  # In dB. Float32 sums can tell no more.
ABSENT = 50  # A harmonic this many dB under the frame's intensity is not there.
LINE_LOW_CUT = 300  # A telephone line passes little under this many Hz.
# In a narrow band, an H1 this many dB under H2 was cut by the line. If most frames show that, the
# others cannot be trusted either.
LINE_DROP = 11


def harmonicity(samples: np.ndarray, rate: int, centres: np.ndarray, f0: np.ndarray) -> np.ndarray:
    """The harmonics-to-noise ratio in dB of voiced frames, which are centred on `centres`."""
    periods = rate / f0
    shares = periodic_shares(samples, centres, periods, periods * _count(f0, HNR_PERIODS))
    least = 10 ** (-HIGHEST_HNR / 10)
    shares = np.where(shares > 0, np.minimum(shares, 1 - least), np.nan)
    return 10 * np.log10(shares / (1 - shares))


def h1_less_h2(
    low: np.ndarray, centres: np.ndarray, f0: np.ndarray, intensity: np.ndarray, narrow: bool
) -> np.ndarray:
    """In dB, for voiced frames of `low`. `narrow` says that the band ends as a telephone's does."""
    periods = RATE / f0
    powers = harmonic_powers(low, centres, periods, periods * _count(f0, HARMONIC_PERIODS))
    first, second = 10 * np.log10(powers + 1e-40)
    difference, at_risk = first - second, narrow & (f0 < LINE_LOW_CUT)
    cut = at_risk & (difference < -LINE_DROP)
    difference[at_risk if 2 * cut.sum() > at_risk.sum() else cut] = np.nan
    return np.where(np.minimum(first, second) > intensity - ABSENT, difference, np.nan)


def _count(f0: np.ndarray, fewest: int) -> np.ndarray:
    return np.maximum(fewest, np.ceil(SHORTEST_STRETCH * f0))
