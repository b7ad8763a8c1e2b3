"""Which frames are speech: those of a moving voice, and those beside it that noise cannot explain.

Lengths are in frames of 10 ms, and levels in dB.
"""

from collections.abc import Mapping

import numpy as np

from gfmdask.analysis.costs import Cost
from gfmdask.analysis.voicing import COARSE_BANDS
from gfmdask.kernels.speech.labels import best_labels
from gfmdask.kernels.speech.running import (
    near,
    running_max,
    running_mean,
    running_min,
    running_sum,
    underlay,
)

# Values of the feature `voicing`.
NOISE_VOICING, SOME_VOICING, WEAK_VOICING, CLEAR_VOICING = 1.0, 1.2, 1.6, 1.9
MOST_WEIGHT = 2.0

# A voice: its pitch moves by 2 to 20 % in 60 ms, and its harmonics do not stay where they were.
GLIDE, JUMP = 0.02, 0.2
STEADY_WEIGHT = 0.6
LEAST_MOVEMENT, BENEFIT_OF_DOUBT, LEAST_SYLLABLE = 0.2, 3.0, 2.0
SYLLABLE, PHRASE, PASSAGE = 25, 200, 1500
CHAIN = 150
FAINT, AUDIBLE = 25.0, 30.0

# The noise model.
CELL, NOISE_CELLS = 50, 12
RANGE = 55.0
SMOOTH = 6
FAR, MID = 55, 12
SPREAD = 0.1

# The decision.
REACH = 40
PAUSE_COST, MOST_EVIDENCE, BOUNDARY_PRICE = 0.7, 3.0, 3.0
VOICE_WEIGHT = 2.0
CLEAN = 35.0
LOWC = 0.7
LEAD, TAIL = 0.1, 0.4
UNVOICED = 10.0
BIAS = 4.0
VO = 1.0

CONTEXT = 3200
"""A frame's label depends on no frame further away than this. A multiple of CELL."""


def speech_spans(frames: Mapping[str, np.ndarray], sensitivity: float) -> np.ndarray:
    """Rows of (first frame, frame after the last), in order. They may overlap."""
    power = np.square(frames["coarse_bands"], dtype=np.float32)
    voicing = frames["voicing"] * np.float32(sensitivity**0.25)
    level, clearance = _levels(power)
    voiced = _voiced(voicing, _movement(frames), level, clearance, sensitivity)
    if not voiced.any():
        return np.empty((0, 2), int)
    # The louder the noise, the more of the speech it hides.
    hidden = np.maximum(CLEAN - running_max(clearance, 100), 0)
    evidence = sensitivity * _surprise(power, voiced)
    evidence += VOICE_WEIGHT * voiced * (voicing - SOME_VOICING)
    evidence = np.minimum(evidence, MOST_EVIDENCE) - PAUSE_COST
    evidence = np.where(evidence < 0, evidence * (1 - LOWC * hidden / CLEAN), evidence)
    evidence[~near(voiced, REACH)] = -2 * BOUNDARY_PRICE
    labels = best_labels(evidence.astype(np.float32), BOUNDARY_PRICE)
    spans = np.flatnonzero(np.diff(labels, prepend=False, append=False)).reshape(-1, 2)
    total = np.append(0, np.cumsum(evidence + UNVOICED * voiced, dtype=float))
    spans = spans[total[spans[:, 1]] - total[spans[:, 0]] > UNVOICED]
    return spans + np.rint(hidden[spans - (0, 1)] * (-LEAD, TAIL)).astype(int)


def _levels(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The level of the bands that hold a voice's harmonics, and how far that is above its floor."""
    low = running_mean(power[:, :5] @ np.ones(5, np.float32), 1) + np.float32(1e-30)
    level = 10 * np.log10(low)
    floor = 10 * np.log10(running_min(running_mean(low, 8), 100))
    return running_max(level, 10), level - floor - BIAS


def _movement(frames: Mapping[str, np.ndarray]) -> np.ndarray:
    """Near 1 where the pitch glides as in speech, and negative in a held note."""
    pitch = frames["pitch"]
    change = np.zeros(len(pitch), np.float32)
    change[3:-3] = abs(pitch[6:] / pitch[:-6] - 1)
    return np.minimum(change / GLIDE, 1) * (change < JUMP) - STEADY_WEIGHT * frames["steadiness"]


def _voiced(
    voicing: np.ndarray,
    movement: np.ndarray,
    level: np.ndarray,
    clearance: np.ndarray,
    sensitivity: float,
) -> np.ndarray:
    weight = np.clip(voicing - CLEAR_VOICING, 0, MOST_WEIGHT)
    lively = running_sum(weight * (movement - LEAST_MOVEMENT), PHRASE) > -BENEFIT_OF_DOUBT
    sure = (weight > 0) & lively & (running_sum(weight * movement, SYLLABLE) > LEAST_SYLLABLE)
    loudest = running_max(np.where(sure, level, -np.inf), PASSAGE)
    foreground = (level > loudest - FAINT - 10 * np.log10(sensitivity)) | near(
        clearance > AUDIBLE, 10
    )
    background = VO * np.maximum(underlay(running_mean(voicing, 2), 30) - NOISE_VOICING, 0)
    return (voicing - background > WEAK_VOICING) & foreground & near(sure & foreground, CHAIN)


def _surprise(power: np.ndarray, voiced: np.ndarray) -> np.ndarray:
    total = power @ np.ones(COARSE_BANDS, np.float32)
    floor = running_max(total, 500) * np.float32(10 ** (-RANGE / 10) / COARSE_BANDS) + 1e-30
    power = power + floor[:, None]
    rise = np.sqrt(power / underlay(running_mean(power, SMOOTH), SYLLABLE))
    height = running_mean(np.log(rise) @ np.full(COARSE_BANDS, 8.686 / COARSE_BANDS, np.float32), 2)
    weights = (
        ~near(voiced, FAR)
        + 0.05 * ~near(voiced, MID)
        + 0.01 * (height < running_min(height, 150) + 3)
    )
    cost = Cost("ggd", COARSE_BANDS, SPREAD)
    noise = cost.fit(running_sum(cost.sums(rise, weights, CELL), NOISE_CELLS).astype(float))
    eta, beta, gamma = (
        noise[name].astype(np.float32).repeat(CELL, axis=0)[: len(rise)]
        for name in ("eta", "beta", "gamma")
    )
    excess = np.maximum(gamma * np.log(rise) + np.log(beta / eta), 0)
    return np.vecdot(eta, np.exp(excess) - 1 - excess) / COARSE_BANDS
