"""Which frames are speech: those of a voice, and those beside it that noise cannot explain.

Lengths are in frames of 10 ms, levels in dB, and evidence in nats a band.
"""

from collections.abc import Mapping

import numpy as np

from gfmdask.analysis.features.voicing import COARSE_BANDS
from gfmdask.analysis.segmenting.costs import Cost
from gfmdask.analysis.tiers.voices import AT_FLOOR, SYLLABLE, voiced_frames
from gfmdask.kernels.speech.labels import best_labels
from gfmdask.kernels.speech.rows import row_means
from gfmdask.kernels.speech.running import (
    near,
    running_max,
    running_mean,
    running_min,
    running_sum,
    underlay,
)

CONTEXT = 3200
"""How far all the windows together look to each side of a frame. A multiple of CELL."""

SECOND, SMOOTHING = 100, 6
RANGE = 3e-5  # Sound with less than this share of the power nearby is as good as silence.

CELL, NOISE_CELLS = 50, 12  # A cell's noise model comes from so many cells on each side.
PAUSE = 55  # This far from any voice, a frame is taken for noise.
FLOOR_WEIGHT = 0.05  # So are frames at the floor, which count where there is no such pause.
LEAST_SPREAD = 0.15

REACH = 50  # No speech is further than this from a voiced frame.
VOICE_EVIDENCE, MOST_EVIDENCE = 3.0, 3.0
FRAME_PRICE, BOUNDARY_PRICE, UNVOICED_PRICE = 0.7, 3.0, 12.0

# Where speech clears the noise by less than this, the noise hides a share of it. Then quiet frames
# say less, and each span is lengthened by up to so many frames before and after.
CLEAN = 25.0
MOST_DISCOUNT, MOST_PADDING = 0.7, (-3, 15)


def speech_spans(frames: Mapping[str, np.ndarray], sensitivity: float) -> np.ndarray:
    """Rows of (first frame, frame after the last), in order. They may overlap, or pass an end."""
    power = np.square(frames["coarse_bands"]) + np.float32(1e-30)
    smooth = running_mean(power, SMOOTHING)
    clearance = _clearance(power, smooth)
    voicing = frames["voicing"] * np.float32(sensitivity**0.25)
    voiced = voiced_frames(frames, voicing, clearance)
    if not voiced.any():
        return np.empty((0, 2), int)
    noise_weights = ~near(voiced, PAUSE) + FLOOR_WEIGHT * (clearance < AT_FLOOR)
    evidence = sensitivity * _surprise(_rise(power, smooth), noise_weights)
    evidence += VOICE_EVIDENCE * voiced * (voicing - 1)
    hidden = np.clip(1 - running_max(clearance, SECOND) / CLEAN, 0, 1)
    spans = _best_spans(np.fmin(evidence, MOST_EVIDENCE) - FRAME_PRICE, voiced, hidden)
    return spans + np.rint(hidden[spans - (0, 1)] * MOST_PADDING).astype(int)


def _clearance(power: np.ndarray, smooth: np.ndarray) -> np.ndarray:
    """The level above each band's least within a second, over all the bands."""
    floor = np.maximum(running_min(smooth, SECOND), 1e-9 * power)
    return 10 * np.log10(running_mean(row_means(power / floor, 0, COARSE_BANDS), 1) + 1e-9)


def _rise(power: np.ndarray, smooth: np.ndarray) -> np.ndarray:
    """Magnitudes over what outlasts a syllable, so that a swell of noise is no surprise."""
    floor = RANGE * running_max(row_means(power, 0, COARSE_BANDS), SECOND)[:, None]
    return np.sqrt((power + floor) / (underlay(smooth, SYLLABLE) + floor))


def _surprise(magnitudes: np.ndarray, noise_weights: np.ndarray) -> np.ndarray:
    """The log-likelihood that a frame gains if the noise's GΓD may be made louder to fit it.

    It is NaN where no noise was heard.
    """
    cost = Cost("ggd", COARSE_BANDS, LEAST_SPREAD)
    sums = cost.sums(magnitudes[::2], noise_weights[::2], CELL // 2)
    noise = cost.fit(running_sum(sums, NOISE_CELLS).astype(float))
    eta, log_rate, gamma = (
        values.astype(np.float32).repeat(CELL, axis=0)[: len(magnitudes)]
        for values in (noise["eta"], np.log(noise["beta"] / noise["eta"]), noise["gamma"])
    )
    excess = np.maximum(gamma * np.log(magnitudes) + log_rate, 0)  # log(β |x|^γ / η)
    return row_means(eta * (np.exp(excess) - 1 - excess), 0, COARSE_BANDS)


def _best_spans(gain: np.ndarray, voiced: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """The best partition into speech and pauses, given what each frame gains as speech."""
    gain = np.where(gain < 0, gain * (1 - MOST_DISCOUNT * hidden), gain)
    gain[~near(voiced, REACH)] = -2 * BOUNDARY_PRICE
    labels = np.concatenate([[False], best_labels(gain, BOUNDARY_PRICE), [False]])
    spans = np.flatnonzero(labels[1:] != labels[:-1])
    # A span with no voiced frame must be more than a click.
    totals = np.add.reduceat(np.append(gain + UNVOICED_PRICE * voiced, 0), spans)[::2]
    return spans.reshape(-1, 2)[totals > UNVOICED_PRICE]
