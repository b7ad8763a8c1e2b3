"""Mix channels into one, without letting them cancel."""

from collections.abc import Sequence

import numpy as np

# The mix's power, as a share of what unrelated channels would give, below which they cancel.
_CANCELLING = 0.5


class Balance:
    """Gathers how the channels vary together, to choose the weights that mix them."""

    def __init__(self, channels: int) -> None:
        self._covariance = np.zeros((channels, channels))

    def add(self, block: np.ndarray) -> None:
        """Take samples over (sample, channel)."""
        rows = np.array(block.T, np.float64, order="C")
        rows -= rows.mean(axis=1, keepdims=True)
        self._covariance += rows @ rows.T

    def weights(self) -> tuple[float, ...]:
        """Those of the mean, negative for channels that must be inverted so as not to cancel."""
        signs = np.ones(len(self._covariance))
        if self._covariance.sum() < _CANCELLING * self._covariance.trace():
            strongest = np.linalg.eigh(self._covariance).eigenvectors[:, -1]
            strongest[np.abs(strongest) < 1e-6] = 0
            signs[strongest * strongest[strongest != 0][0] < 0] = -1
        return tuple((signs / len(signs)).tolist())


def mix(block: np.ndarray, weights: Sequence[float]) -> np.ndarray:
    """The weighted sum over channels, in a fixed order so that every machine gets the same."""
    if len(weights) == 1:
        return np.ascontiguousarray(block[:, 0])
    terms = (block[:, channel] * weight for channel, weight in enumerate(weights) if weight)
    mono = next(terms)
    for term in terms:
        mono += term
    return mono
