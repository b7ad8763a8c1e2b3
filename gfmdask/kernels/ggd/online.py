"""The estimator `online`: a gradient step on γ at every sample, from statistics that forget."""

import math

import numpy as np

from gfmdask.kernels.gamma import best_eta
from gfmdask.kernels.ggd.logs import LARGEST_EXPONENT, LOWEST_T, Estimate
from gfmdask.kernels.ggd.roots import PROFILE, solve
from gfmdask.kernels.jit import kernel

# The statistics mix all the γ of their memory, and mislead if γ moves far within it.
MOST_DRIFT = 0.1
SETTLED_GRADIENT = 0.03


@kernel()
def follow(z: np.ndarray, highest: float, forgetting: float, learning_rate: float) -> Estimate:
    """The estimate after the last sample: the report's (1) to (9), stepping in log γ."""
    lowest, memory = min(LOWEST_T, highest), int(min(len(z), 1 / forgetting))
    t = _opening_t(z[:memory].copy(), highest)
    longest_step = MOST_DRIFT * forgetting
    s1 = s2 = s3 = centre = 0.0
    for i in range(len(z)):
        weight = max(forgetting, 1 / (i + 1))  # A plain mean, until the memory is full.
        # About a fixed centre, each step in γ would also rescale the data.
        centre += weight * (z[i] - centre)
        log_power = min(t * (z[i] - centre), LARGEST_EXPONENT)
        power = math.exp(log_power)
        s1 += weight * (power - s1)
        s2 += weight * (log_power - s2)
        s3 += weight * (power * log_power - s3)
        eta = best_eta(math.log(s1) - s2)
        # The gradient vanishes as 1/√η, which would hold a high η where it is.
        gradient = (1 + eta * (s2 - s3 / s1)) * math.sqrt(max(eta, 1.0))
        if i >= memory:
            step = min(max(learning_rate * gradient, -longest_step), longest_step)
            t = min(max(t * math.exp(step), lowest), highest)
    settled = abs(gradient) < SETTLED_GRADIENT and lowest < t < highest
    return eta, math.log(eta / s1) - t * centre, t, settled


@kernel()
def _opening_t(opening: np.ndarray, highest: float) -> float:
    """From an arbitrary start, γ would drift for a hundred thousand samples."""
    mean = opening.mean()
    for i in range(len(opening)):
        opening[i] -= mean
    _, _, t, converged = solve(opening, highest, PROFILE)
    return t if converged else min(1.0, highest)
