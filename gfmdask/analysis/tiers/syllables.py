"""The tier `syllables`: a row around each vowel that a small network hears in speech."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from gfmdask.analysis.features.bands import SILENCE
from gfmdask.analysis.features.stream import PERIOD, Features
from gfmdask.analysis.networks.network import Network, shipped_network
from gfmdask.analysis.networks.speech import read_power
from gfmdask.kernels.speech.running import running_max, running_mean
from gfmdask.settings.syllables import SyllableSettings

NUCLEUS, ONSET, SOUND = range(3)
"""The network's outputs, as logits: a vowel's middle, a syllable's start, and any phone."""

# In frames.
BLOCK, MARGIN = 30_000, 600
LOUDEST_WITHIN = 100  # Levels count from the loudest frame so near, so that gain does not matter.
LONGEST_HALF = 150  # A syllable reaches no further from its nucleus.

DEPTH_DB = 60  # Anything fainter counts as this far under the loudest frame.
# The network's belief that a frame is a vowel's middle runs from 0 to 1.
LEAST_PEAK = 0.2  # A nucleus reaches this much.
LEAST_DIP = 0.1  # Between two nuclei it falls by this much, and rises again.


def find_syllables(
    features: Features, speech: Mapping[str, np.ndarray], settings: SyllableSettings
) -> Iterator[dict[str, np.ndarray]]:
    """Batches of syllables. `speech` has the rows of that tier, outside which there are none."""
    spoken = speech["label"] == "speech"
    stretches = np.column_stack([speech["start"][spoken], speech["end"][spoken]])
    for start in range(0, len(features.arrays["level"]), BLOCK):
        first, stop = max(start - MARGIN, 0), start + BLOCK + MARGIN
        power = read_power(features, first, stop)
        frames = first + syllable_frames(power, shipped_network("syllables"), settings.sensitivity)
        frames = frames[(frames[:, 1] >= start) & (frames[:, 1] < start + BLOCK)]
        yield _in_speech(((frames - [0.5, 0, 0.5]) * PERIOD).round(6), stretches)


def network_inputs(power: np.ndarray) -> np.ndarray:
    """From power over (frame, mel band): about -1 at `DEPTH_DB` down, and 1 at the loudest."""
    loudest = running_max(power.max(axis=1), LOUDEST_WITHIN) + np.float32(SILENCE)
    share = power / loudest[:, None] + np.float32(10 ** (-DEPTH_DB / 10))
    return np.log10(share) * np.float32(20 / DEPTH_DB) + 1


def syllable_frames(power: np.ndarray, network: Network, sensitivity: float) -> np.ndarray:
    """Each syllable's first frame, its nucleus and the frame after its last, over (syllable, 3)."""
    logits = network(network_inputs(power))
    belief = running_mean(0.5 + 0.5 * np.tanh(logits[:, NUCLEUS] / 2), 1)
    nuclei = _peaks(belief, _eased(LEAST_DIP, sensitivity))
    nuclei = nuclei[belief[nuclei] >= _eased(LEAST_PEAK, sensitivity)]
    onsets = [
        before + 1 + int(logits[before + 1 : after, ONSET].argmax())
        for before, after in itertools.pairwise(nuclei.tolist())
    ]
    pauses = np.concatenate([[-1], np.flatnonzero(logits[:, SOUND] < 0), [len(logits)]])
    last_pause = pauses[np.searchsorted(pauses, nuclei) - 1]
    next_pause = pauses[np.searchsorted(pauses, nuclei, "right")]
    # Where a pause parts two syllables, each reaches to it. Otherwise they meet at the onset.
    starts, ends = last_pause + 1, next_pause
    joined = ends[:-1] > nuclei[1:]
    starts[1:][joined] = ends[:-1][joined] = np.array(onsets, int)[joined]
    starts, ends = (
        np.maximum(starts, nuclei - LONGEST_HALF),
        np.minimum(ends, nuclei + LONGEST_HALF),
    )
    return np.column_stack([starts, nuclei, ends])


def _eased(threshold: float, sensitivity: float) -> float:
    """With its odds divided by the sensitivity, so that it stays between 0 and 1."""
    return threshold / (threshold + (1 - threshold) * sensitivity)


def _peaks(values: np.ndarray, prominence: float) -> np.ndarray:
    """Where values are highest between a rise and a fall of `prominence`. Beyond them is zero.

    SciPy's `find_peaks` is as fast, but importing it would cost each worker half a second.

    >>> _peaks(np.array([0.1, 0.9, 0.8, 1.0, 0.2, 0.7]), 0.3)
    array([3, 5])
    """
    padded = np.pad(values, 1)
    rises = np.diff(padded) > 0
    turns = np.append(np.flatnonzero(rises[:-1] != rises[1:]), len(values))
    peaks, extreme, place, rising = [], 0.0, 0, False
    for turn, value in zip(turns.tolist(), padded[turns + 1].tolist(), strict=True):
        if value > extreme if rising else value < extreme:
            extreme, place = value, turn
        elif abs(value - extreme) >= prominence:
            if rising:
                peaks.append(place)
            extreme, place, rising = value, turn, not rising
    return np.array(peaks, int)


def _in_speech(times: np.ndarray, stretches: np.ndarray) -> dict[str, np.ndarray]:
    """Those whose nucleus lies in a stretch of speech, cut at its edges."""
    stretch = np.searchsorted(stretches[:, 1], times[:, 1], "right")
    inside = np.searchsorted(stretches[:, 0], times[:, 1], "right") > stretch
    start, nucleus, end = times[inside].clip(*stretches[stretch[inside]].T[:, :, None]).T
    label = np.full(len(start), "syllable", np.dtypes.StringDType())
    return {"start": start, "end": end, "label": label, "nucleus": nucleus}
