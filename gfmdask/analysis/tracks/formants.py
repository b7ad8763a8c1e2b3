"""F1 to F3: linear prediction under several ceilings, of which the steadiest count for most."""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from gfmdask.kernels.network.convolution import convolve, pack_weights
from gfmdask.kernels.tracks.medians import weighted_medians
from gfmdask.kernels.tracks.poles import FORMANTS, lowest_poles


class Predictor(NamedTuple):
    """One model of linear prediction."""

    ceiling: float
    """In Hz."""
    pairs: int
    """The pairs of poles under the ceiling."""


# These fit in a telephone's band. With the rest, they suit voices from a tall man's to a child's.
NARROW_MODELS = (Predictor(3400, 4), Predictor(3700, 4), Predictor(3800, 3))
MODELS = (
    *NARROW_MODELS,
    *(Predictor(ceiling, 5) for ceiling in (4500, 5000, 5500, 6500)),
    *(Predictor(ceiling, 6) for ceiling in (6500, 7000)),
)
PAIRS_UNDER_CEILING = 5  # What a user's ceiling means, as in Praat.
EMPHASIS = 100  # The spectrum is raised by 6 dB an octave from this frequency in Hz.
NOISE_FLOOR = 1e-5  # Of the power. It keeps the recursion stable in float32.
# A pole under this many Hz, or wider than this share of the ceiling, only shapes the slope.
LOWEST, WIDEST = 150, 0.18
HIGHEST_F1 = 1400  # In Hz. In a nasal, F1 may merge with the slope, so that F2 is the lowest pole.
# A model's cost is the sum of its formants' jumps and bandwidths, both as logarithms.
JUDGED_FRAMES = 21  # The cost is averaged over so many voiced frames.
LONGEST_JUMP = 0.12  # A longer jump, or a missing formant, costs no more than this.
WIDTH_COST = 0.04  # The weight of a bandwidth, against that of a jump.
MISSING = 2000  # A missing formant counts as this many Hz wide.
COST_SCALE = 0.045  # A model that costs this much more has 1 / e of the weight.
MEDIAN_REACH = 2  # Frames on each side.


def models_for(rate: float, band: float, ceiling: float | None) -> tuple[Predictor, ...]:
    """The models to try on audio that is empty above `band` Hz, given the user's `ceiling`."""
    top = min(rate / 2, max(band, NARROW_MODELS[-1].ceiling))
    if ceiling is None:
        return tuple(model for model in MODELS if model.ceiling <= top)
    pairs = round(PAIRS_UNDER_CEILING * min(1, top / ceiling))
    return (Predictor(min(top, ceiling), pairs),) if pairs else ()


def find_formants(power: np.ndarray, step: float, models: tuple[Predictor, ...]) -> np.ndarray:
    """Over (formant, frame), from spectra over (frame, bin) whose bins are `step` Hz apart."""
    if not models or not len(power):
        return np.full((FORMANTS, len(power)), np.nan, np.float32)
    hertz, widths = _resonances(power, step, models)
    lacks_f1 = hertz[:, :1] > HIGHEST_F1
    hertz, widths = (np.where(lacks_f1, _moved_up(each), each) for each in (hertz, widths))
    logs = np.log(hertz)
    jumps = np.fmin(abs(np.diff(logs, prepend=logs[..., :1])), LONGEST_JUMP)
    costs = (jumps + WIDTH_COST * np.log(np.fmin(widths, MISSING))).sum(axis=1)
    costs = ndimage.uniform_filter1d(costs, JUDGED_FRAMES)
    return weighted_medians(hertz, np.exp((costs.min(axis=0) - costs) / COST_SCALE)[:, None])


def without_outliers(formants: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """A running median within each run of consecutive `frames`. It leaves a glide as it is."""
    places = np.arange(len(frames))
    runs = frames - places
    first, stop = np.searchsorted(runs, runs), np.searchsorted(runs, runs, "right")
    near = (places + np.arange(-MEDIAN_REACH, MEDIAN_REACH + 1)[:, None]).clip(first, stop - 1)
    return weighted_medians(formants[:, near].swapaxes(0, 1), np.ones(1))


def _moved_up(values: np.ndarray) -> np.ndarray:
    """With the first two formants in the places of the second and third."""
    return np.concatenate([np.full_like(values[:, :1], np.nan), values[:, :-1]], axis=1)


def _resonances(
    power: np.ndarray, step: float, models: tuple[Predictor, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies and bandwidths in Hz over (model, formant, frame), or NaN."""
    cosines, squares = np.empty((2, len(models), FORMANTS, len(power)), np.float32)
    correlations = convolve(power, _transforms(models, step, power.shape[1]), 1, 1, -np.inf).T
    for i, model in enumerate(models):
        own, correlations = np.split(correlations, [2 * model.pairs + 1])
        limits = math.cos(math.pi * LOWEST / model.ceiling), math.exp(-math.pi * WIDEST)
        cosines[i], squares[i] = lowest_poles(own, *limits)
    scale = np.array([model.ceiling / np.pi for model in models], np.float32)[:, None, None]
    # Rounding can put a very narrow pole on the unit circle, or beyond it.
    return np.arccos(cosines) * scale, np.maximum(-np.log(squares) * scale, 1)


@functools.lru_cache(64)
def _transforms(models: tuple[Predictor, ...], step: float, bins: int) -> np.ndarray:
    """What turns a spectrum into the autocorrelation of its band under each ceiling in turn."""
    hertz, rows = step * np.arange(bins), []
    for ceiling, pairs in models:
        weights = np.clip((ceiling - hertz) / step + 0.5, 0, 1) * (hertz**2 + EMPHASIS**2)
        cosines = np.cos(np.pi * np.arange(2 * pairs + 1)[:, None] * hertz / ceiling)
        cosines[0] += NOISE_FLOOR
        rows.extend(cosines * weights / ceiling**2)
    return pack_weights(np.array(rows)[..., None], np.zeros(len(rows)))
