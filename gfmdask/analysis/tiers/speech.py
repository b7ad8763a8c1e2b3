"""The tier `speech`: segments between the frames where speech starts and stops."""

import functools
from collections.abc import Iterator

import numpy as np

from gfmdask.analysis.features.stream import PERIOD, Features
from gfmdask.analysis.features.voicing import COARSE_BANDS, VOICING_VARIABLES
from gfmdask.analysis.segmenting.blocks import Blocks
from gfmdask.analysis.segmenting.costs import Cost
from gfmdask.analysis.segmenting.descriptions import Batch, Cuts, describe, tier_rows
from gfmdask.analysis.tiers.speech_frames import CONTEXT, LEAST_SPREAD, speech_spans
from gfmdask.settings.speech import LONGEST_PAUSE_SETTING, SpeechSettings

SPEECH_FEATURES = tuple(variable.name for variable in VOICING_VARIABLES)
LABELS = np.array(["nonspeech", "speech"], np.dtypes.StringDType())

# In frames. Blocks and their margins are whole seconds, to keep the noise model's cells in place.
BLOCK, SUMS_BLOCK = 30_000, 2_000
MARGIN = CONTEXT + round(LONGEST_PAUSE_SETTING / PERIOD)
GLRT_WINDOW = 20


def find_speech(features: Features, settings: SpeechSettings) -> Iterator[Batch]:
    """Batches of segments, labelled speech and nonspeech in turn."""
    magnitudes, cost = features.arrays["coarse_bands"], Cost("ggd", COARSE_BANDS, LEAST_SPREAD)
    frames = min(len(magnitudes), int(features.duration / PERIOD) + 1)
    speech = Blocks.even(functools.partial(_is_speech, features, settings), frames, BLOCK)
    sums = Blocks.even(lambda start, stop: cost.sums(magnitudes[start:stop]), frames, SUMS_BLOCK)

    def seconds(places: np.ndarray) -> np.ndarray:
        between_frames = np.maximum(places - 0.5, 0) * PERIOD
        return np.where(places < frames, between_frames.round(6), features.duration)

    turn = int(speech.block(0)[0])
    for found in describe(cost, sums, _changes(speech), GLRT_WINDOW):
        turns = turn + np.arange(len(found["start"]))
        yield tier_rows(found, seconds) | {"label": LABELS[turns % 2]}
        turn += len(turns)


def _changes(speech: Blocks) -> Iterator[Cuts]:
    for start, stop in speech.spans():
        labels = speech.read(max(start - 1, 0), stop)
        yield Cuts(max(start, 1) + np.flatnonzero(labels[1:] != labels[:-1]))


def _is_speech(features: Features, settings: SpeechSettings, start: int, stop: int) -> np.ndarray:
    """For the frames from `start` up to `stop`, with short pauses closed."""
    first, last = max(0, start - MARGIN), min(stop + MARGIN, len(features.arrays["voicing"]))
    frames = {name: features.arrays[name][first:last] for name in SPEECH_FEATURES}
    speech, reached = np.zeros(last - first, bool), 0
    shortest_pause = round(settings.shortest_pause / PERIOD)
    for begin, end in speech_spans(frames, settings.sensitivity).clip(0).tolist():
        joins = reached and begin - reached < shortest_pause
        speech[reached if joins else begin : end] = True
        reached = max(reached, end)
    return speech[start - first : stop - first]
