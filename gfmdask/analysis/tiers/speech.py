"""The tier `speech`: segments between the frames where speech starts and stops."""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np
from scipy import special

from gfmdask.analysis.features.bands import coarse_power
from gfmdask.analysis.features.stream import PERIOD, Features
from gfmdask.analysis.networks.speech import REACH, log_odds, read_power
from gfmdask.analysis.schema import Variable
from gfmdask.analysis.segmenting.blocks import Blocks
from gfmdask.analysis.segmenting.descriptions import Batch, Cuts, describe, tier_rows
from gfmdask.analysis.tiers.speech_frames import CELL, CONTEXT, band_cost, speech_frames
from gfmdask.kernels.segment.curve import add_ranges
from gfmdask.kernels.speech.running import running_mean
from gfmdask.settings.speech import SpeechSettings

SPEECH_COLUMNS = (
    Variable(
        "confidence",
        ("segment",),
        "float32",
        "1",
        "The network's mean probability, over the segment's frames, that its label is right",
    ),
    Variable("music", ("segment",), "float32", "1", "Share of the segment's time that has music"),
)
LABELS = np.array(["nonspeech", "speech"], np.dtypes.StringDType())

# Lengths are in frames. Blocks are whole cells, so that every cell stays in its place.
BLOCK, SUMS_BLOCK = 30_000, 2_000
GLRT_WINDOW = 20
MUSIC_WINDOW = 150  # Music is judged over 1.5 s on each side, as speech hides it for a while.
MUSIC_ODDS = -0.8  # In log odds. Speech alone stays well under this, and a faint solo passes it.
MOST_ODDS = 4.0  # A frame counts as no surer than this, so that music ends where it stops.


def find_speech(features: Features, settings: SpeechSettings) -> Iterator[Batch]:
    """Batches of segments, labelled speech and nonspeech in turn."""
    cost = band_cost()
    frames = min(len(features.arrays["level"]), int(features.duration / PERIOD) + 1)
    judged = Blocks.even(functools.partial(_judge, features, settings), frames, BLOCK)

    def sums(start: int, stop: int) -> np.ndarray:
        return cost.sums(np.sqrt(coarse_power(read_power(features, start, stop))))

    def seconds(places: np.ndarray) -> np.ndarray:
        between_frames = np.maximum(places - 0.5, 0) * PERIOD
        return np.where(places < frames, between_frames.round(6), features.duration)

    for found in describe(cost, Blocks.even(sums, frames, SUMS_BLOCK), _cuts(judged), GLRT_WINDOW):
        speech, confidence, music = _means(judged, found["start"], found["end"]).T
        columns = {"label": LABELS[speech.astype(int)], "confidence": confidence, "music": music}
        yield tier_rows(found, seconds) | columns


def music_frames(features: Features, start: int, stop: int) -> np.ndarray:
    """Whether there is music in each of the frames from `start` up to `stop`."""
    power, asked = _excerpt(features, start, stop, REACH + MUSIC_WINDOW)
    return _music(log_odds(power)[:, 1])[asked]


def _judge(features: Features, settings: SpeechSettings, start: int, stop: int) -> np.ndarray:
    """For each frame: whether it is speech, how sure that is, and whether it has music."""
    shortest_pause = round(settings.shortest_pause / PERIOD)
    power, asked = _excerpt(features, start, stop, REACH + CONTEXT + shortest_pause)
    odds, music_odds = log_odds(power).T
    speech = speech_frames(coarse_power(power), odds + math.log(settings.sensitivity))
    _close_pauses(speech, shortest_pause)
    confidence = special.expit(np.where(speech, odds, -odds))
    return np.column_stack([speech, confidence, _music(music_odds)])[asked].astype(float)


def _music(odds: np.ndarray) -> np.ndarray:
    return running_mean(odds.clip(-MOST_ODDS, MOST_ODDS), MUSIC_WINDOW) > MUSIC_ODDS


def _close_pauses(speech: np.ndarray, shortest: int) -> None:
    changes = (np.flatnonzero(speech[1:] != speech[:-1]) + 1).tolist()
    for start, stop in itertools.pairwise(changes):
        if stop - start < shortest:
            speech[start:stop] = True


def _excerpt(features: Features, start: int, stop: int, margin: int) -> tuple[np.ndarray, slice]:
    """The mel power of these frames and of a margin, and where in it the frames lie."""
    first = max(0, start - margin) // CELL * CELL
    last = min(stop + margin, len(features.arrays["level"]))
    return read_power(features, first, last), slice(start - first, stop - first)


def _cuts(judged: Blocks) -> Iterator[Cuts]:
    for start, stop in judged.spans():
        speech = judged.read(max(start - 1, 0), stop)[:, 0]
        yield Cuts(max(start, 1) + np.flatnonzero(speech[1:] != speech[:-1]))


def _means(judged: Blocks, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    totals = np.zeros((len(start), 3))
    for first, rows in judged.touching(start[0], end[-1]):
        add_ranges(rows, start - first, end - first, totals)
    return (totals / (end - start)[:, None]).astype(np.float32)
