"""The features of the tier `speech`: how voiced each frame is, and a coarse spectrum."""

import functools

import numpy as np

from gfmdask.analysis import bands
from gfmdask.analysis.framing import Excerpt
from gfmdask.analysis.schema import Variable
from gfmdask.kernels.spectra import power_spectra
from gfmdask.kernels.speech.decimate import FACTOR, decimate
from gfmdask.kernels.speech.running import running_mean, running_min, running_sum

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
PITCHES = np.geomspace(50, 500, 128)
CELL = 5  # Steps that share a noise spectrum.
NOISE_CELLS = 10  # On each side.
CONTEXT = (NOISE_CELLS + 1) * CELL
MINIMUM_BIAS = 2.5  # How far the least of those cells lies under their mean, in steady noise.
DEPTH = 1e-5
SHORT_CLIP = 75  # Steps. A shorter recording may hold no pause in which to hear the noise.
STEADY_STEPS = 4


def measure_voicing(excerpt: Excerpt) -> dict[str, np.ndarray]:
    before = min(CONTEXT, excerpt.first // STEP)
    wanted = -(-excerpt.frames // STRIDE)
    steps = min(wanted + CONTEXT, (len(excerpt.samples) - excerpt.first) // STEP + 1)
    power = _low_power(excerpt, before, max(steps, wanted))
    above_noise = 1 + power / _noise(power, short=not before and steps < SHORT_CLIP)
    voicing, pitch = _best_comb(above_noise)
    measured = {"voicing": voicing, "pitch": pitch, "steadiness": _steadiness(power)}
    own = slice(before * STRIDE, before * STRIDE + excerpt.frames)
    coarse = bands._mel_power(excerpt, 1, window=256, bands=COARSE_BANDS)
    return {
        **{name: values.repeat(STRIDE)[own] for name, values in measured.items()},
        "coarse_bands": np.sqrt(coarse, out=coarse),
    }


def _low_power(excerpt: Excerpt, before: int, steps: int) -> np.ndarray:
    first = (excerpt.first - before * STEP) // FACTOR
    low = decimate(excerpt.samples)
    power = power_spectra(low, first, STEP // FACTOR, before + steps, WINDOW, SIZE)[:, :BINS]
    return power + (power @ np.full((BINS, 1), DEPTH / BINS, np.float32) + bands.SILENCE)


def _noise(power: np.ndarray, short: bool) -> np.ndarray:
    """For each step and bin, the least power nearby. Hum and held notes are part of it."""
    cells = max(1, len(power) // CELL)
    means = power[: cells * CELL].reshape(cells, -1, BINS).mean(axis=1)
    means[1:] = (means[1:] + means[:-1]) / 2
    noise = np.float32(MINIMUM_BIAS) * running_min(means, NOISE_CELLS)
    if short:  # Its peaks may be the vowel's own.
        noise = np.minimum(noise, np.exp(np.log(noise) @ _blur(125)))
    return noise[np.minimum(np.arange(len(power)) // CELL, cells - 1)]


def _best_comb(above_noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The score of the best pitch, and that pitch, refined by a parabola."""
    scores = running_sum(np.log(above_noise) @ _combs(), 1)
    best, steps = scores.argmax(axis=1), np.arange(len(scores))
    inner = best.clip(1, len(PITCHES) - 2)
    lower, middle, higher = (scores[steps, inner + side] for side in (-1, 0, 1))
    shift = (higher - lower) / np.maximum(4 * middle - 2 * (lower + higher), 1e-6)
    pitch = PITCHES[best] * (PITCHES[1] / PITCHES[0]) ** shift.clip(-0.5, 0.5)
    # A burst of noise ripples more than the background does, and so fits some comb better.
    exposed = 1 - running_mean((1 / above_noise[:, 6:96]).mean(axis=1), 1)
    return scores[steps, best] * (0.8 / 3) / (0.5 + exposed), pitch


def _steadiness(power: np.ndarray) -> np.ndarray:
    logs = np.log(power)
    ripple = logs[:, 7:] - logs[:, 5:-2]
    size, lag = np.sqrt(np.vecdot(ripple, ripple)) + 1e-3, 2 * STEADY_STEPS
    steadiness = np.zeros(len(power), np.float32)
    products = np.vecdot(ripple[lag:], ripple[:-lag])
    steadiness[STEADY_STEPS:-STEADY_STEPS] = products / (size[lag:] * size[:-lag])
    return steadiness


@functools.cache
def _combs() -> np.ndarray:
    """Over bins and pitches, cosines that peak at the harmonics and ignore a smooth envelope."""
    harmonic = HERTZ[:, None] / PITCHES
    weight = np.clip((1700 - HERTZ) / 400, 0, 1) * (1 + HERTZ / 500) ** -0.6
    combs = np.cos(2 * np.pi * harmonic) * np.clip(2 * harmonic - 0.5, 0, 1) * weight[:, None]
    combs -= _blur(150) @ combs
    # Formants alone can pass for the few harmonics of a high pitch.
    combs *= (PITCHES / 150) ** -0.15 / np.linalg.norm(combs, axis=0)
    return combs.astype(np.float32)


@functools.cache
def _blur(deviation: float) -> np.ndarray:
    """Column i averages the bins around bin i, by a Gaussian of `deviation` Hz."""
    weights = np.exp(-0.5 * ((HERTZ[:, None] - HERTZ) / deviation) ** 2)
    return (weights / weights.sum(axis=0)).round(9).astype(np.float32)
