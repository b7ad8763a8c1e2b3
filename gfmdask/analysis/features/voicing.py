"""The features of the tier `speech`: how voiced each frame is, and a coarse spectrum."""

import functools

import numpy as np

from gfmdask.analysis.features import bands
from gfmdask.analysis.framing import Excerpt
from gfmdask.analysis.schema import Variable
from gfmdask.kernels.spectra import power_spectra
from gfmdask.kernels.speech.decimate import FACTOR, decimate
from gfmdask.kernels.speech.rows import (
    noise_shares,
    product,
    ripple_correlations,
    row_means,
    summed_peaks,
)
from gfmdask.kernels.speech.running import running_mean, running_min

COARSE_BANDS = 12
_FRAME = ("frame",)
VOICING_VARIABLES = (
    Variable(
        "voicing",
        _FRAME,
        "float32",
        "1",
        "How well harmonics below 1.7 kHz fit one pitch: about 1 in noise, over 2 in a voice",
        bits=6,
    ),
    Variable("pitch", _FRAME, "float32", "Hz", "That pitch; meaningless without voicing", bits=9),
    Variable(
        "steadiness",
        _FRAME,
        "float32",
        "1",
        "Correlation of the fine spectrum 80 ms earlier with that 80 ms later",
        bits=3,
    ),
    Variable(
        "coarse_bands",
        ("frame", "coarse_band"),
        "float32",
        "1",
        "Magnitude in wide mel bands, of a 16 ms window",
        bits=7,
    ),
)

# A step is two frames, as a window that resolves a low voice's harmonics changes no faster.
STRIDE = 2
STEP = STRIDE * bands.HOP
WINDOW = np.hanning(225)[:-1].astype(np.float32) / 112  # 56 ms of the low band.
SIZE, BINS = 256, 112
HERTZ = np.arange(BINS) * bands.RATE / FACTOR / SIZE
FIRST_BIN = 5  # Under 80 Hz there is mostly rumble.
DEPTH = 1e-5  # A bin counts as at most 50 dB under the mean, so that empty ones stay still.
PITCHES = np.geomspace(50, 500, 128)
STEADY_STEPS = 4

CELL = 5  # Steps that share a noise spectrum.
NOISE_CELLS = 10  # On each side.
CONTEXT = (NOISE_CELLS + 1) * CELL
MINIMUM_BIAS = 2.5  # How far the least of those cells lies under their mean, in steady noise.
SHORT_CLIP = 150  # Frames. A shorter recording may hold no pause in which to hear the noise.


def measure_voicing(excerpt: Excerpt) -> dict[str, np.ndarray]:
    """The `VOICING_VARIABLES` of an excerpt's frames."""
    before = min(CONTEXT, excerpt.first // STEP)
    power = _low_power(excerpt, before)
    least = DEPTH * row_means(power, 0, BINS) + bands.SILENCE
    power += least[:, None]
    noise = _noise(power[:, :BINS], short=not before and excerpt.frames < SHORT_CLIP)
    # After digital silence there is no noise to divide by.
    voicing, pitch = _best_comb(noise_shares(power, noise, CELL, DEPTH * least))
    steadiness = ripple_correlations(np.log(power, out=power), FIRST_BIN, BINS, STEADY_STEPS)
    measured = {"voicing": voicing, "pitch": pitch, "steadiness": steadiness}
    own = slice(before * STRIDE, before * STRIDE + excerpt.frames)
    coarse = bands.mel_power(excerpt, 1, window=256, bands=COARSE_BANDS)
    return {
        **{name: values.repeat(STRIDE)[own] for name, values in measured.items()},
        "coarse_bands": np.sqrt(coarse, out=coarse),
    }


def _low_power(excerpt: Excerpt, before: int) -> np.ndarray:
    """Spectra of the excerpt's steps, `before` earlier ones, and the context that follows."""
    wanted = -(-excerpt.frames // STRIDE)
    at_hand = (len(excerpt.samples) - excerpt.first) // STEP + 1
    steps = before + min(max(at_hand, wanted), wanted + CONTEXT)
    first = (excerpt.first - before * STEP) // FACTOR
    return power_spectra(decimate(excerpt.samples), first, STEP // FACTOR, steps, WINDOW, SIZE)


def _noise(power: np.ndarray, short: bool) -> np.ndarray:
    """For each cell and bin, the least power nearby. Hum and held notes are part of it."""
    cells = max(1, len(power) // CELL)
    means = power[: cells * CELL].reshape(cells, -1, BINS).mean(axis=1)
    means[1:] = (means[1:] + means[:-1]) / 2
    noise = MINIMUM_BIAS * running_min(means, NOISE_CELLS)
    if short:  # Its peaks may be the vowel's own.
        return np.minimum(noise, np.exp(product(np.log(noise), _blur(125))))
    return noise


def _best_comb(noise_share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The score of the best pitch over three steps, and that pitch."""
    # A burst of noise ripples more than the background does, and so fits some comb better.
    ripple = 1.5 - running_mean(row_means(noise_share, FIRST_BIN, 96), 1)
    score, place = summed_peaks(product(np.log(noise_share, out=noise_share), _combs()))
    return score / ripple, np.interp(place, np.arange(len(PITCHES)), PITCHES)


@functools.cache
def _combs() -> np.ndarray:
    """Over bins and pitches, cosines that dip at the harmonics and ignore a smooth envelope."""
    harmonic = HERTZ[:, None] / PITCHES
    weight = np.clip((1700 - HERTZ) / 400, 0, 1) * (1 + HERTZ / 500) ** -0.6
    combs = -np.cos(2 * np.pi * harmonic) * np.clip(2 * harmonic - 0.5, 0, 1) * weight[:, None]
    combs -= np.einsum("ij,jk", _blur(150), combs)
    # Formants alone can pass for the few harmonics of a high pitch. Noise scores about 1.
    combs *= 0.8 / 3 * (PITCHES / 150) ** -0.15 / np.sqrt(np.square(combs).sum(axis=0))
    return combs.astype(np.float32)


@functools.cache
def _blur(deviation: float) -> np.ndarray:
    """Column i averages the bins around bin i, by a Gaussian of `deviation` Hz."""
    weights = np.exp(-0.5 * ((HERTZ[:, None] - HERTZ) / deviation) ** 2)
    return (weights / weights.sum(axis=0)).round(9).astype(np.float32)
