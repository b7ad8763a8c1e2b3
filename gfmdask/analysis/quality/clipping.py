"""Find clipped samples by their flat tops, at whatever level the audio now has."""

import numpy as np

# Shares of the highest sample: the top allows for dither, and the shoulder lies just under it.
TOP, SHOULDER = 0.997, 0.9
# A lossy codec turns a top at full scale into ripples that reach this high. They count as clipped
# if this share of what lies above the shoulder is beyond full scale.
RIPPLE, RIPPLED_SHARE = (1.002, 1.5), 0.2
LEAST_LEVELS = 32  # Of the quantiser, between the lowest sample and the highest.


def clipped_samples(samples: np.ndarray) -> np.ndarray:
    """The places of those that are clipped, among a few seconds of one channel.

    >>> wave = np.sin(np.arange(8000) / 10)
    >>> len(clipped_samples(wave)), len(clipped_samples(0.1 * wave.clip(-0.8, 0.8)))
    (0, 3300)
    """
    return np.concatenate([_at_ceiling(samples), _at_ceiling(-samples)])


def _at_ceiling(samples: np.ndarray) -> np.ndarray:
    highest = samples.max()
    rippled = RIPPLE[0] < highest < RIPPLE[1]
    near = np.flatnonzero(samples > SHOULDER * (1 if rippled else highest))
    top = near[samples[near] >= (1 if rippled else TOP * highest)]
    # A wave spends longer on its shoulder than at its very top, unless the top was cut off.
    if len(top) < 2 or len(top) <= len(near) * (RIPPLED_SHARE if rippled else 0.5):
        return top[:0]
    if rippled:
        return top
    if _has_run(top, 3, among=4):
        return top if TOP < highest <= 1 or _is_fine(samples) else top[:0]
    return top if _has_run(top, 2, among=8) and _is_fine(samples) else top[:0]


def _has_run(places: np.ndarray, length: int, among: int) -> bool:
    """Whether there are too many places for an accident, and `length` of them are neighbours."""
    return len(places) >= among and (places[length - 1 :] - places[: 1 - length] < length).any()


def _is_fine(samples: np.ndarray) -> bool:
    """A few coarse levels, as in quiet audio of 8 bits, make flat tops by rounding alone."""
    steps = abs(np.diff(samples))
    return np.ptp(samples) > LEAST_LEVELS * steps.min(where=steps > 0, initial=np.inf)
