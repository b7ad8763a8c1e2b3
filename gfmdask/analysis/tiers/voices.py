"""Which frames hold a speaking voice. Lengths are in frames of 10 ms, and levels in dB."""

from collections.abc import Mapping

import numpy as np

from gfmdask.analysis.features.voicing import SHORT_CLIP
from gfmdask.kernels.speech.rows import row_means
from gfmdask.kernels.speech.running import near, running_max, running_mean, running_sum, underlay

# How far each test looks, on each side.
VOWEL, SYLLABLE, WORD, PHRASE, PASSAGE = 10, 25, 50, 150, 1500

# A frame's weight is its voicing above the clear level, up to a limit.
WEAK_VOICING, CLEAR_VOICING, MOST_WEIGHT = 1.3, 1.9, 2.0
DOUBT, CERTAINTY = 3.0, 15.0  # Sums of weight times movement: too little to judge by, and plenty.

# Shares by which the pitch changes in 60 ms: by error, in speech, and to another sound.
WOBBLE, GLIDE, JUMP = 0.002, 0.02, 0.2
STEADINESS_WEIGHT = 0.6
PHRASE_MOVEMENT, WORD_MOVEMENT = 0.2, 0.3  # Music has less, on average.

VOICE_BANDS = (1, 6)  # About 150 Hz to 2 kHz.
FAINT = 25.0  # This far under the loudest voice of a passage, a voice is in the background,
AUDIBLE = 26.0  # unless it is this far above the noise.
SPILL = 20.0  # This far under a frame close by, voicing is that frame's.
AT_FLOOR = 5.0  # The clearance that steady noise stays under.


def voiced_frames(
    frames: Mapping[str, np.ndarray], voicing: np.ndarray, clearance: np.ndarray
) -> np.ndarray:
    """The sure syllables, and weakly voiced frames in the same phrase.

    `clearance` is each frame's level above the noise floor.
    """
    weight = np.clip(voicing - CLEAR_VOICING, 0, MOST_WEIGHT)
    movement = weight * _movement(frames["pitch"], frames["steadiness"])
    enough = DOUBT * min(1, len(weight) / SHORT_CLIP)  # A clip's noise floor holds its own word.
    in_word = running_sum(movement - WORD_MOVEMENT * weight, WORD)
    in_phrase = running_sum(movement - PHRASE_MOVEMENT * weight, PHRASE)
    sure = (weight > 0) & (running_sum(movement, SYLLABLE) > enough)
    sure &= (in_phrase > -DOUBT) | (in_word > CERTAINTY)
    foreground = _foreground(frames["coarse_bands"], sure, clearance)
    sure &= foreground
    # Noise that has risen above the floor, and stays there, seems a little voiced all the while.
    raised = np.clip((underlay(clearance, SYLLABLE) - AT_FLOOR) / 6, 0, 1.5)
    weak = foreground & (voicing > WEAK_VOICING + raised) & near(sure, PHRASE)
    weak &= (in_word > -DOUBT) | near(sure, SYLLABLE)
    return (sure | weak) & (clearance > running_max(clearance, 3) - SPILL)


def _movement(pitch: np.ndarray, steadiness: np.ndarray) -> np.ndarray:
    """Near 1 where the pitch glides as in speech, and negative in a held note."""
    change = np.zeros(len(pitch), np.float32)
    change[3:-3] = abs(pitch[6:] / pitch[:-6] - 1)
    glide = ((change - WOBBLE) / (GLIDE - WOBBLE)).clip(0, 1)
    return glide * (change < JUMP) - STEADINESS_WEIGHT * steadiness


def _foreground(magnitudes: np.ndarray, sure: np.ndarray, clearance: np.ndarray) -> np.ndarray:
    power = row_means(np.square(magnitudes), *VOICE_BANDS)
    level = running_mean(10 * np.log10(power + 1e-30), 1)
    loudest = running_max(np.where(sure, level, -np.inf), PASSAGE)
    return (running_max(level, VOWEL) > loudest - FAINT) | near(clearance > AUDIBLE, VOWEL)
