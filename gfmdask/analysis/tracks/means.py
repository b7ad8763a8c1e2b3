"""What a track comes to over a span, by way of terms that add up over its frames."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

FORMANT_NAMES = ("f1", "f2", "f3")
MOMENTS = ("cog", "spread", "skewness", "kurtosis")


class Mean(NamedTuple):
    names: tuple[str, ...]
    """The tracks whose means it gives."""
    reads: tuple[str, ...]
    terms: Callable[..., list[np.ndarray]]
    """From the frames of `reads`, a weight and then the weighted terms. NaN leaves a frame out."""
    finish: Callable[..., list[np.ndarray]]
    """From the weighted means of the terms, a value for each of `names`."""


def mean_of(name: str) -> Mean:
    """Intensity is that of the mean power, and the moments are those of the mean spectrum."""
    if name in MOMENTS:
        return Mean(MOMENTS, ("intensity_db", *MOMENTS), _raw_moments, _central_moments)
    if name == "intensity_db":
        return Mean((name,), (name,), lambda db: _plain(10 ** (db / 10)), _decibels)
    return Mean((name,), (name,), _plain, lambda mean: [mean])


def between_frames(before: np.ndarray, after: np.ndarray, share: np.ndarray) -> np.ndarray:
    """A straight line between two frames or, where one has no value, the nearer frame's.

    >>> between_frames(np.ones(3), np.array([2, np.nan, np.nan]), np.array([0.2, 0.2, 0.8]))
    array([1.2, 1. , nan])
    """
    line = before + (after - before) * share
    return np.where(np.isnan(line), np.where(share < 0.5, before, after), line)


def _plain(values: np.ndarray) -> list[np.ndarray]:
    return [np.ones_like(values), values]


def _decibels(power: np.ndarray) -> list[np.ndarray]:
    return [10 * np.log10(power)]


def _raw_moments(
    decibels: np.ndarray, cog: np.ndarray, spread: np.ndarray, skew: np.ndarray, excess: np.ndarray
) -> list[np.ndarray]:
    power, variance, square = 10 ** (decibels / 10), spread * spread, cog * cog
    third, fourth = skew * variance * spread, (excess + 3) * variance * variance
    raw = (
        cog,
        variance + square,
        third + cog * (3 * variance + square),
        fourth + 4 * cog * third + square * (6 * variance + square),
    )
    return [power, *(power * each for each in raw)]


def _central_moments(
    mean: np.ndarray, second: np.ndarray, third: np.ndarray, fourth: np.ndarray
) -> list[np.ndarray]:
    variance = second - mean**2
    variance[variance <= 0] = np.nan
    skewness = (third - 3 * mean * second + 2 * mean**3) / variance**1.5
    kurtosis = (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / variance**2 - 3
    return [mean, np.sqrt(variance), skewness, kurtosis]
