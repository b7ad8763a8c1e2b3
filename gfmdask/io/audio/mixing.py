"""Mix channels into one, without letting them cancel."""

from collections.abc import Sequence

import numpy as np

from gfmdask.io.audio.channels import check_channel
from gfmdask.settings.audio import AudioSettings

# The mix's power, as a share of what unrelated channels would give, below which they cancel.
_CANCELLING = 0.5


class Mixer:
    """Gathers how the channels vary together, to choose the weights that mix them."""

    def __init__(self, channels: int, settings: AudioSettings) -> None:
        self.chosen: int | None = None
        """The one channel to use, counted from 0, if the settings name one."""
        if isinstance(settings.channels, int):
            check_channel(settings.channels, channels)
            self.chosen = settings.channels - 1
        self.listens = channels > 1 and self.chosen is None
        """Whether the weights depend on the samples."""
        self._covariance = np.zeros((channels, channels))

    def add(self, block: np.ndarray) -> None:
        """Take samples over (sample, channel)."""
        if not self.listens:
            return
        rows = np.array(block.T, np.float64, order="C")
        rows -= rows.mean(axis=1, keepdims=True)
        self._covariance += rows @ rows.T

    def weights(self) -> tuple[float, ...]:
        """Those of the mean, negative for channels that must be inverted so as not to cancel."""
        if not self.listens:
            used = self.chosen or 0
            return tuple(float(each == used) for each in range(len(self._covariance)))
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
