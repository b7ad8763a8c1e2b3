"""How well a frame must repeat to count as voiced, judged from its level among its neighbours."""

import numpy as np
from scipy import ndimage

# Levels are in dB, and costs are in units of correlation for each dB.
BASE = 0.357
# Noise lowers a voice's correlation, so more is asked of a frame that is well clear of the noise.
CLEAR, CLEAR_COST = 30, 0.002
EDGE_COST = 0.01  # Under the loudest frame within 50 ms, as where a resonance dies away.
WEAK, WEAK_COST = 18, 0.027  # So far under the loudest frame within 0.3 s, as in a closure.
# So far under the loudest frame within 10 s, as hum is. It does not apply so far over the noise.
FAINT, FAINT_COST, AUDIBLE = 19, 0.047, 23
HISSING, HISSING_COST = 5, 0.016  # So far under the frame's whole band, as in a fricative.
ONSET, ONSET_COST = 3, 0.08  # So far under the next frame, whose voice the window already hears.
LARGEST_ONSET = 15


def voicing_threshold(power: np.ndarray, intensity: np.ndarray) -> np.ndarray:
    """From each frame's power in the pitch's band, and its intensity in dB over the whole band."""
    level = 10 * np.log10(power + 1e-30)

    def under_loudest(frames: int) -> np.ndarray:
        return ndimage.maximum_filter1d(level, 2 * frames + 1) - level

    noise = ndimage.minimum_filter1d(level + under_loudest(2), 401)
    over_noise = _excess(level, noise)
    rise = np.minimum(np.diff(level, append=level[-1]), LARGEST_ONSET)
    return (
        BASE
        + CLEAR_COST * np.minimum(over_noise, CLEAR)
        + EDGE_COST * under_loudest(5)
        + WEAK_COST * _excess(under_loudest(30), WEAK)
        + FAINT_COST * _excess(under_loudest(1000), FAINT) * _excess(1, over_noise / AUDIBLE)
        + HISSING_COST * _excess(intensity - level, HISSING)
        + ONSET_COST * _excess(rise, ONSET)
    )


def _excess(value: np.ndarray | float, limit: np.ndarray | float) -> np.ndarray:
    return np.maximum(value - limit, 0)
