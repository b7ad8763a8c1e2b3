"""Describe the voice in each snippet of speech, with a small network that ships with gfmdask.

The network runs once over the speech and gives a vector for each step. The embedding of any span
is the sum of its vectors, whose length is about its seconds of clear speech.
"""

from typing import NamedTuple

import numpy as np

from gfmdask.analysis.features.bands import MELS
from gfmdask.analysis.features.stream import Features
from gfmdask.analysis.networks.network import shipped_network
from gfmdask.analysis.networks.speech import read_power
from gfmdask.analysis.speakers.steps import BLOCK, FRAMES, STEP, whole_steps

PEAK_FRAMES = 101  # Power is a share of the greatest within half a second on each side.
DEPTH = 1e-6  # The least such share, so that an empty band stays still.
DIP_STEPS = 5  # A snippet starts at a step that is the weakest of so many.


class Snippets(NamedTuple):
    """Speech cut at its pauses and dips into about syllables, each of which has one speaker."""

    vectors: np.ndarray
    seconds: np.ndarray
    pauses: np.ndarray
    """The seconds left out before each."""


def embed(features: Features, steps: np.ndarray, levels: np.ndarray) -> tuple[Snippets, np.ndarray]:
    """The snippets of some ascending `steps` with these levels, and the snippet of each step."""
    from scipy.ndimage import minimum_filter1d

    network, blocks = shipped_network("speakers"), steps // BLOCK
    pauses = np.diff(steps, prepend=steps[0]).clip(1) - 1
    starts = (pauses > 0) | (levels == minimum_filter1d(levels, DIP_STEPS))
    starts &= (pauses > 0) | (np.diff(levels, prepend=np.inf) != 0)  # A flat level has no dips.
    starts |= np.diff(blocks, prepend=-1) > 0
    vectors = []
    for block in np.unique(blocks).tolist():
        own = slice(*np.searchsorted(blocks, [block, block + 1]))
        first, last = steps[own][[0, -1]]
        power = whole_steps(read_power(features, first * FRAMES, (last + 1) * FRAMES))
        power = power.reshape(last + 1 - first, FRAMES, -1)[steps[own] - first].reshape(-1, MELS)
        vectors.append(np.add.reduceat(network(network_input(power)), np.flatnonzero(starts[own])))
    snippet = starts.cumsum() - 1
    snippets = Snippets(np.concatenate(vectors), np.bincount(snippet) * STEP, pauses[starts] * STEP)
    return snippets, snippet


def network_input(power: np.ndarray) -> np.ndarray:
    """Mel power over (frame, band) as the network reads it: the same at any gain, and near ±1."""
    from scipy.ndimage import maximum_filter1d

    peak = maximum_filter1d(power.mean(axis=1), PEAK_FRAMES) + np.float32(1e-30)
    return np.log(power / peak[:, None] + np.float32(DEPTH)) / 4 + np.float32(1.5)
