"""Which frames are speech: the network says where there is some, and the GΓD places its edges.

Lengths are in frames of 10 ms, and reach to each side of a frame. Evidence is in log odds.
"""

import functools

import numpy as np

from gfmdask.analysis.features.bands import COARSE_BANDS, SILENCE
from gfmdask.analysis.segmenting.costs import Cost
from gfmdask.kernels.speech.labels import best_labels
from gfmdask.kernels.speech.means import row_means
from gfmdask.kernels.speech.running import near, running_max, running_mean, running_min, running_sum

SYLLABLE, WORD, SECOND, PASSAGE = 6, 50, 100, 1500

SURE = 2.5  # Where the odds average more than this over a syllable, there is speech.
REACH = 200  # No speech is further than this from such a frame.
# A recording this short has most likely been cut to a word, so it needs lower odds, by up to this.
SHORT_CLIP, SHORT_CLIP_ODDS = 200, 3.0

# A frame that the noise cannot explain gains the reward. One that it explains pays a price, which
# is lower in loud noise, as that may hide the ends of words.
SURPRISE_REWARD = 1.2
NOISY_DB, CLEAN_DB = 20, 35  # How far a word stands above the noise floor.
NOISY_PRICE, CLEAN_PRICE = 1.0, 2.2
BOUNDARY_PRICE = 14.0  # This keeps a few doubtful frames from making a segment.

CELL, NOISE_CELLS = 40, 15  # The frames of a cell share a noise model, from 6 s on each side.
SPEECH_WEIGHT = 1e-3  # Speech stands in for the noise only where there is no pause.
LEAST_SPREAD = 0.15  # The least deviation of a band's log magnitude, as digital silence has none.
RANGE = 1e-3  # Sound 30 dB under the speech near it is breath or echo, and so no surprise.
FULL_SURPRISE = 3.0  # In nats a band. Steady noise seldom gains a tenth of this.

# A voice this far under the loudest voice of the passage is in the background, unless it is this
# far above the noise floor.
FAINT_DB, AUDIBLE_DB = 23, 26

CONTEXT = PASSAGE + REACH + SECOND
"""How far all these windows together look to each side of a frame."""


@functools.cache
def band_cost() -> Cost:
    """A GΓD for each coarse band."""
    return Cost("ggd", COARSE_BANDS, LEAST_SPREAD)


def speech_frames(power: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Whether each frame is speech, from the power in its coarse bands and the network's odds."""
    shortness = max(0, 1 - len(odds) / SHORT_CLIP)
    sure = running_mean(odds, SYLLABLE) > SURE - SHORT_CLIP_ODDS * shortness
    if not sure.any():
        return sure
    power = power + SILENCE
    floor = running_min(running_mean(power, SYLLABLE), SECOND)
    level = running_mean(row_means(power), 2)
    word = running_max(level, WORD)
    above_floor = 10 * (np.log10(word) - np.log10(row_means(floor)))
    foreground = word > running_max(level * sure, PASSAGE) * 10 ** (-FAINT_DB / 10)
    foreground |= above_floor > AUDIBLE_DB

    least = RANGE * running_max(level, SECOND)[:, None]
    surprise = _surprise(np.sqrt((power + least) / (floor + least)), odds < 0)
    unexplained = np.minimum(surprise / FULL_SURPRISE, 1)
    price = np.interp(above_floor, (NOISY_DB, CLEAN_DB), (NOISY_PRICE, CLEAN_PRICE))
    evidence = odds + unexplained * SURPRISE_REWARD - (1 - unexplained) * price
    evidence[~(foreground & near(sure & foreground, REACH))] = -2 * BOUNDARY_PRICE
    # A word's first and last frames are too faint to be a surprise.
    return near(best_labels(evidence, BOUNDARY_PRICE), 1)


def _surprise(magnitudes: np.ndarray, pause: np.ndarray) -> np.ndarray:
    """The log-likelihood that a frame gains, in each band, if the noise's GΓD may be made louder.

    This is the ratio that DISTBIC-Γ tests, with one frame against the pauses around it.
    """
    cost = band_cost()
    # Neighbouring frames overlap, so every other one tells as much about the noise.
    sums = cost.sums(magnitudes[::2], pause[::2] + SPEECH_WEIGHT, CELL // 2)
    noise = cost.fit(running_sum(sums, NOISE_CELLS).astype(float))
    eta, log_rate, gamma = (
        values.astype(np.float32).repeat(CELL, axis=0)[: len(magnitudes)]
        for values in (noise["eta"], np.log(noise["beta"] / noise["eta"]), noise["gamma"])
    )
    excess = np.maximum(gamma * np.log(magnitudes) + log_rate, 0)  # log(β |x|^γ / η)
    return row_means(eta * (np.exp(excess) - 1 - excess))
