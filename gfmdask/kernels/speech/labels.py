"""The best partition into two classes."""

import numpy as np

from gfmdask.kernels.jit import kernel


@kernel()
def best_labels(evidence: np.ndarray, price: float) -> np.ndarray:
    """The booleans that take in the most evidence, less `price` for each change between them.

    >>> best_labels(np.array([-2, 3, -1, 3, -4, 1, -4], np.float32), 1.0).astype(int)
    array([0, 1, 1, 1, 0, 0, 0])
    """
    # With two classes, Viterbi's scores reduce to their difference, which the price bounds.
    from_left, lead = np.empty(len(evidence)), 0.0
    for i in range(len(evidence)):
        from_left[i] = lead = evidence[i] + min(max(lead, -price), price)
    labels, label = np.empty(len(evidence), np.bool_), lead > 0
    for i in range(len(evidence) - 1, -1, -1):
        labels[i] = label
        label = from_left[i - 1] > (-price if label else price)
    return labels
