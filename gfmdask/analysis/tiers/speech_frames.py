"""Which frames are speech: the network says where there is some, and the GΓD places its edges.

Lengths are in frames of 10 ms, and reach to each side of a frame. Evidence is in log odds.
"""

import numpy as np

from gfmdask.analysis.features.bands import COARSE_BANDS, SILENCE
from gfmdask.analysis.segmenting.costs import Cost
from gfmdask.kernels.speech.labels import best_labels
from gfmdask.kernels.speech.running import near, running_max, running_mean, running_min, running_sum

SYLLABLE, WORD, SECOND, PASSAGE = 6, 50, 100, 1500

SURE = 2.0  # Where the odds average more than this over 50 ms, there is speech.
REACH = 100  # No speech is further than this from such a frame.
FRAME_PRICE = 1.0  # A frame that the noise explains needs odds above this,
SURPRISE_REWARD = 2.0  # and one that the noise cannot explain needs this much less.
BOUNDARY_PRICE = 8.0  # This keeps a few doubtful frames from making a segment.

CELL, NOISE_CELLS = 40, 15  # The frames of a cell share a noise model, from 6 s on each side.
SPEECH_WEIGHT = 1e-3  # Speech stands in for the noise only where there is no pause.
LEAST_SPREAD = 0.15  # The least deviation of a band's log magnitude, as digital silence has none.
RANGE = 3e-3  # Sound 25 dB under the speech near it is breath or echo, and so no surprise.
FULL_SURPRISE = 1.0  # In nats a band. Steady noise seldom gains a third of this.

# A voice is in the background if it is 23 dB under the loudest voice of the passage, unless it is
# 26 dB over the noise. Both are ratios of power.
FAINT, AUDIBLE = 200, 400

CONTEXT = PASSAGE + REACH + SECOND
"""How far all these windows together look to each side of a frame."""


def speech_frames(power: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Whether each frame is speech, from the power in its coarse bands and the network's odds."""
    sure = running_mean(odds, 2) > SURE
    if not sure.any():
        return sure
    power = power + SILENCE
    level = power.sum(axis=1) / COARSE_BANDS
    floor = running_min(running_mean(power, SYLLABLE), SECOND)
    foreground = _foreground(running_mean(level, 2), floor.sum(axis=1) / COARSE_BANDS, sure)
    least = RANGE * running_max(level, SECOND)[:, None]
    surprise = _surprise(np.sqrt((power + least) / (floor + least)), odds < 0)
    evidence = odds - FRAME_PRICE + SURPRISE_REWARD * np.minimum(surprise / FULL_SURPRISE, 1)
    evidence[~(foreground & near(sure & foreground, REACH))] = -2 * BOUNDARY_PRICE
    return best_labels(evidence, BOUNDARY_PRICE)


def _foreground(level: np.ndarray, floor: np.ndarray, sure: np.ndarray) -> np.ndarray:
    loudest_voice = running_max(level * sure, PASSAGE)
    return running_max(level, WORD) >= np.minimum(loudest_voice / FAINT, floor * AUDIBLE)


def _surprise(magnitudes: np.ndarray, pause: np.ndarray) -> np.ndarray:
    """The log-likelihood that a frame gains, in each band, if the noise's GΓD may be made louder.

    This is the ratio that DISTBIC-Γ tests, with one frame against the pauses around it.
    """
    cost = Cost("ggd", COARSE_BANDS, LEAST_SPREAD)
    # Neighbouring frames overlap, so every other one tells as much about the noise.
    sums = cost.sums(magnitudes[::2], pause[::2] + SPEECH_WEIGHT, CELL // 2)
    noise = cost.fit(running_sum(sums, NOISE_CELLS).astype(float))
    eta, log_rate, gamma = (
        values.astype(np.float32).repeat(CELL, axis=0)[: len(magnitudes)]
        for values in (noise["eta"], np.log(noise["beta"] / noise["eta"]), noise["gamma"])
    )
    excess = np.maximum(gamma * np.log(magnitudes) + log_rate, 0)  # log(β |x|^γ / η)
    return (eta * (np.exp(excess) - 1 - excess)).sum(axis=1) / COARSE_BANDS
