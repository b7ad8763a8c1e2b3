"""How well a frame must repeat to count as voiced, judged from its level among its neighbours."""

import numpy as np
from scipy import ndimage

# Levels are in dB, and costs are in units of correlation for each dB. The values were tuned on two
# speakers, clean and degraded, and on synthetic voices and noises (see docs/benchmarks.md).
BASE = 0.16  # The correlation that a frame needs before any cost.
# Noise lowers a voice's correlation, so more is asked of a frame as it rises clear of the noise.
CLEAR, CLEAR_COST = 30, 0.0055
# A frame may be a closure, or a resonance that dies away, if others near it are much louder.
EDGE_FRAMES, EDGE_COST = 5, 0.01
WEAK_FRAMES, WEAK, WEAK_COST = 30, 21, 0.032
# Hum is far under the loudest sound in these frames, and little over the noise.
FAINT_FRAMES, FAINT, FAINT_COST = 1000, 21, 0.065
# A fricative has most of its power above the pitch's band.
HISSING, HISSING_COST = -2, 0.017
# A frame this far under the next one is before the onset, which its window already hears.
ONSET, LARGEST_ONSET, ONSET_COST = 3, 15, 0.052
# Rumble and other narrow noise correlates by chance at every lag. Within this level of the noise,
# a frame pays for its root mean square correlation, between the limits.
STEADY, CHANCE_LIMITS, CHANCE_COST = 7, (0.15, 0.31), 1.6
NOISE_FRAMES, LULL_FRAMES = 200, 5  # The noise is the quietest lull so near to a frame.


def voicing_threshold(power: np.ndarray, chance: np.ndarray, intensity: np.ndarray) -> np.ndarray:
    """The correlation that each frame needs.

    `power` is that of the pitch's band, `chance` the root mean square of its correlation over
    lags, and `intensity` the level of the whole band in dB.
    """
    level = 10 * np.log10(power + 1e-30)

    def loudest(frames: int) -> np.ndarray:
        return ndimage.maximum_filter1d(level, 2 * frames + 1)

    # The maximum fills the dips between a low voice's pulses.
    lulls = ndimage.uniform_filter1d(loudest(2), 2 * LULL_FRAMES + 1)
    over_noise = _excess(level, ndimage.minimum_filter1d(lulls, 2 * NOISE_FRAMES + 1))
    clear = np.minimum(over_noise, CLEAR)
    rise = np.minimum(np.diff(level, append=level[-1]), LARGEST_ONSET)
    narrowness = chance.clip(*CHANCE_LIMITS) - CHANCE_LIMITS[0]
    return (
        BASE
        + CLEAR_COST * clear
        + EDGE_COST * (loudest(EDGE_FRAMES) - level)
        + WEAK_COST * _excess(loudest(WEAK_FRAMES) - level, WEAK)
        + FAINT_COST * _excess(loudest(FAINT_FRAMES) - level, FAINT) * (1 - clear / CLEAR)
        + HISSING_COST * _excess(intensity - level, HISSING)
        + ONSET_COST * _excess(rise, ONSET)
        + CHANCE_COST * narrowness * _excess(1, over_noise / STEADY)
    )


def _excess(value: np.ndarray | float, limit: np.ndarray | float) -> np.ndarray:
    return np.maximum(value - limit, 0)
