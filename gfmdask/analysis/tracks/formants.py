"""F1 to F3: linear prediction under several ceilings, of which the steadiest have the say."""

import functools
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from gfmdask.kernels.tracks.poles import (
    FORMANTS,
    GROUP,
    factors,
    lowest_poles,
    predictors,
    weighted_sums,
)


class Model(NamedTuple):
    ceiling: float
    """In Hz."""
    pairs: int
    """Of poles under it."""


# Those under 4 kHz are for telephone audio. The rest suit voices from a tall man's to a child's.
_PAIRS_UNDER = {
    3: (3000, 3400),
    4: (3400, 3700, 4000),
    5: (4500, 5000, 5500, 6500),
    6: (6000, 6500, 7000),
}
MODELS = sorted(Model(top, pairs) for pairs, tops in _PAIRS_UNDER.items() for top in tops)
TRIED, VOTERS = 8, 3  # The highest models that the band allows, and the best of those.
BATCH = 256  # Frames whose arrays stay in the processor's cache.
LOWEST, WIDEST = 150, 1200  # In Hz. A lower or wider pole only shapes the spectrum's slope.
EMPHASIS = 100  # The spectrum is raised by 6 dB an octave from this frequency in Hz.
NOISE_FLOOR = 1e-5  # Of the power. It keeps the recursion stable in float32.
# A model is judged over this many voiced frames, by its formants' jumps and bandwidths, both as
# logarithms. A missing formant counts as the longest jump, and as this many Hz wide.
JUDGED_FRAMES, LONGEST_JUMP, WIDTH_COST, MISSING = 21, 0.15, 0.04, 3000


def models_within(bandwidth: float, ceiling: float | None) -> tuple[Model, ...]:
    """The models to try on sound that ends at `bandwidth` Hz, given the user's `ceiling`."""
    if ceiling is None:
        return tuple(model for model in MODELS if model.ceiling <= bandwidth)[-TRIED:]
    pairs = round(5 * min(1, bandwidth / ceiling))
    return (Model(min(bandwidth, ceiling), pairs),) if pairs else ()


def find_formants(power: np.ndarray, step: float, models: tuple[Model, ...]) -> np.ndarray:
    """Over (formant, frame), from spectra over (frame, bin) whose bins are `step` Hz apart."""
    if not models or not len(power):
        return np.full((FORMANTS, len(power)), np.nan)
    hertz, widths = _resonances(power, step, models)
    logs = np.log(hertz)
    jumps = np.fmin(abs(np.diff(logs, prepend=logs[..., :1])), LONGEST_JUMP)
    costs = (jumps + WIDTH_COST * np.log(np.fmin(widths, MISSING))).sum(axis=1)
    best = ndimage.uniform_filter1d(costs, JUDGED_FRAMES).argsort(axis=0)[:VOTERS]
    votes = np.sort(np.take_along_axis(hertz, best[:, None], axis=0), axis=0)
    return votes[(len(votes) - 1) // 2]


def _resonances(
    power: np.ndarray, step: float, models: tuple[Model, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies and bandwidths in Hz, over (model, formant, frame)."""
    cosines, squares = np.empty((2, len(models), FORMANTS, len(power)), np.float32)
    for first in range(0, len(power), BATCH):
        batch = slice(first, first + BATCH)
        rows = np.ascontiguousarray(power[batch].T)
        for i, model in enumerate(models):
            correlation = weighted_sums(_transform(model, step), rows)
            u, v = factors(predictors(correlation, 2 * model.pairs), model.pairs)
            radians = np.pi / model.ceiling
            cosines[i, :, batch], squares[i, :, batch] = lowest_poles(
                u, v, np.cos(LOWEST * radians), np.exp(-WIDEST * radians)
            )
    cosines[squares == 0] = np.nan
    squares[squares == 0] = np.nan
    scale = np.array([model.ceiling / np.pi for model in models], np.float32)[:, None, None]
    return np.arccos(cosines) * scale, np.maximum(-np.log(squares) * scale, 10)


@functools.lru_cache(64)
def _transform(model: Model, step: float) -> np.ndarray:
    """Over (lag, bin), what makes a spectrum the autocorrelation of its band under a ceiling."""
    hertz = step * np.arange(GROUP * np.ceil((model.ceiling / step + 0.5) / GROUP))
    weights = np.clip((model.ceiling - hertz) / step + 0.5, 0, 1) * (hertz**2 + EMPHASIS**2)
    cosines = np.cos(np.pi * np.arange(2 * model.pairs + 1)[:, None] * hertz / model.ceiling)
    cosines[0] += NOISE_FLOOR
    return (cosines * weights).astype(np.float32)
