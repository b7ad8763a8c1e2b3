"""Weighted sums and medians, with frames along the last axis."""

import numpy as np

from gfmdask.kernels.jit import kernel

GROUP = 16  # Rows that are summed in one pass.


@kernel(vector=True)
def weighted_sums(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`weights @ rows`, for a whole number of groups of rows. `rows` may have more."""
    out = np.zeros((len(weights), rows.shape[1]), np.float32)
    for first in range(0, weights.shape[1], GROUP):
        group = rows[first:]
        for j in range(len(weights)):
            target, factor = out[j], weights[j, first:]
            for i in range(len(target)):
                total = target[i]
                for k in range(GROUP):
                    total += factor[k] * group[k, i]
                target[i] = total
    return out


@kernel(vector=True)
def weighted_medians(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Along the first axis of (voter, question, frame), with weights over (voter, frame).

    NaN counts as the highest value.
    """
    voters, questions, frames = values.shape
    out, lead = np.empty((questions, frames), np.float32), np.empty(frames, np.float32)
    for question in range(questions):
        median = out[question]
        for i in range(frames):
            median[i] = np.nan
        for voter in range(voters):
            own = values[voter, question]
            for i in range(frames):
                lead[i] = 0
            for other in range(voters):
                theirs, weight = values[other, question], weights[other]
                for i in range(frames):
                    lead[i] += weight[i] if theirs[i] <= own[i] else -weight[i]
            for i in range(frames):
                median[i] = own[i] if (lead[i] >= 0) & ~(median[i] <= own[i]) else median[i]
    return out
