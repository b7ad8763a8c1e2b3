"""What the speech network reads, and what it says."""

import numpy as np

from gfmdask.analysis.features.bands import SILENCE
from gfmdask.analysis.features.stream import Features
from gfmdask.analysis.networks.network import shipped_network
from gfmdask.kernels.speech.means import cell_means, row_means
from gfmdask.kernels.speech.running import running_max, running_min

NETWORK_FEATURES = ("mel", "level")
CELL = 8  # Frames that share a peak and a noise floor. It is a multiple of the network's stride.
PEAK_CELLS = 19  # The peak is sought 1.5 s to each side, so that it spans a pause.
FLOOR_CELLS = 12  # The noise floor is sought 1 s to each side, so that it finds a gap in speech.
DEPTH = 1e-7  # Power 70 dB under the peak is as good as silence.
REACH = 400  # An output depends on no frame further away than this.


def read_power(features: Features, start: int = 0, stop: int | None = None) -> np.ndarray:
    """The power over (frame, mel band) of the frames from `start` up to `stop`."""
    mel, level = (features.arrays[name][start:stop] for name in NETWORK_FEATURES)
    return np.square(mel * level[:, None])


def network_inputs(power: np.ndarray) -> np.ndarray:
    """Each mel band's log power over the peak nearby, and then over the band's noise floor.

    Neither depends on the gain. Both are scaled to a deviation of about 1.
    """
    frames, bands = power.shape
    cells = np.concatenate([power, power[-1:].repeat(-frames % CELL, axis=0)])
    cells = cells.reshape(-1, CELL, bands)
    means = cell_means(cells)
    least = DEPTH * running_max(row_means(means), PEAK_CELLS)[:, None, None] + SILENCE
    floor = running_min(means, FLOOR_CELLS)[:, None] + least
    logs = np.log(cells + least) / 3
    inputs = np.empty((len(cells), CELL, 2 * bands), np.float32)
    np.subtract(logs, np.log(least) / 3 + 3, out=inputs[..., :bands])
    np.subtract(logs, np.log(floor) / 3 + 0.5, out=inputs[..., bands:])
    return inputs.reshape(-1, 2 * bands)[:frames]


def log_odds(power: np.ndarray) -> np.ndarray:
    """Of speech and of music, in two columns, for each frame of mel power.

    A block gives the whole's values if it starts at a multiple of CELL, with REACH to spare.
    """
    return shipped_network("speech")(network_inputs(power)).reshape(-1, 2)[: len(power)]
