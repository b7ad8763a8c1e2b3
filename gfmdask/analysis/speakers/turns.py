"""Find the turns of one recording, by voice and, where talkers have channels, by channel."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gfmdask.analysis.features.stream import Features
from gfmdask.analysis.schema import Variable
from gfmdask.analysis.scoring import intersection, union
from gfmdask.analysis.speakers import steps
from gfmdask.analysis.speakers.channels import talking_channels
from gfmdask.analysis.speakers.clustering import find_voices, share_out, sound_alike
from gfmdask.analysis.speakers.embedding import Snippets, embed
from gfmdask.settings.speakers import SpeakerSettings

CHANNEL = Variable(
    "channel", ("segment",), "int8", "1", "The speaker's own channel, from 1; 0 if there is none"
)
MIX = -1  # In place of a channel's index.
# A channel mostly has one talker, so a second one must differ so many times as much.
CHANNEL_CAUTION = 1.6
LEAST_OVERLAP = 0.02  # Channels that talk at once for this share of the speech are two people.


class Source(NamedTuple):
    """The speech on one channel, or in the mix."""

    talking: np.ndarray
    """Its steps."""
    snippets: Snippets
    snippet: np.ndarray
    """For each of its steps, the nearest snippet."""


def find_turns(
    features: Features, speech: np.ndarray, settings: SpeakerSettings
) -> dict[str, np.ndarray]:
    """The rows of the tier, from the spans of `speech` and the features mel and levels."""
    speech = union(speech, settings.shortest_pause)
    sources = _sources(features, speech, settings) if len(speech) else {}
    if settings.count and len(sources) > 1:
        voices = share_out([each.snippets for each in sources.values()], settings.count)
    else:
        caution = (CHANNEL_CAUTION if len(sources) > 1 else 1) / settings.sensitivity
        voices = [find_voices(each.snippets, caution, settings.count) for each in sources.values()]
    speakers = []
    for (channel, source), of_snippets in zip(sources.items(), voices, strict=True):
        of_steps = np.full(source.talking[-1] + 1, -1)
        of_steps[source.talking] = of_snippets[source.snippet]
        for voice in np.unique(of_snippets):
            spans = intersection(steps.seconds(steps.runs(of_steps == voice)), speech)
            speakers += [(spans, channel + 1)] * (len(spans) > 0)
    return _rows(speakers)


def speech_spans(tier: Mapping[str, np.ndarray]) -> np.ndarray:
    """The speech among the rows of the tier `speech`, over (span, 2)."""
    return np.column_stack([tier["start"], tier["end"]])[tier["label"] == "speech"]


def mix_levels(features: Features) -> np.ndarray:
    """In dB, for each step."""
    return steps.step_levels(features.arrays["level"], np.square)


def channel_levels(features: Features) -> np.ndarray:
    """In dB, over (step, channel)."""
    count = _channel_count(features)
    return steps.step_levels(features.arrays["channel_power"], lambda power: power[:, :count])


def _channel_count(features: Features) -> int:
    return int(np.isfinite(features.arrays["channel_power"][:1]).sum())


def _sources(features: Features, spans: np.ndarray, settings: SpeakerSettings) -> dict[int, Source]:
    """Each channel that has a talker of its own, or else the mix."""
    levels = mix_levels(features)
    speech, sounding = steps.steps_in(spans, len(levels)), steps.sounding(levels)

    def source(talking: np.ndarray, alone: np.ndarray) -> Source:
        heard = np.flatnonzero(clear if (clear := alone & sounding).any() else talking)
        snippets, snippet = embed(features, heard, levels[heard])
        every = np.flatnonzero(talking)
        return Source(every, snippets, snippet[steps.nearest(every, heard)])

    if talking := _talking(features, speech, settings):
        overlap = np.sum(list(talking.values()), axis=0) > 1
        found = {channel: source(marks, marks & ~overlap) for channel, marks in talking.items()}
        pairs = itertools.combinations((each.snippets for each in found.values()), 2)
        may_be_one = not settings.count and overlap.sum() < LEAST_OVERLAP * speech.sum()
        if not (may_be_one and all(itertools.starmap(sound_alike, pairs))):
            return found
    return {MIX: source(speech, speech)}


def _talking(
    features: Features, speech: np.ndarray, settings: SpeakerSettings
) -> dict[int, np.ndarray]:
    """The steps of each channel's talker, if there are several and the settings allow them."""
    if not settings.channels or _channel_count(features) < 2:
        return {}
    found = talking_channels(channel_levels(features), speech)
    pause = round(settings.shortest_pause / steps.STEP)
    talking = {
        key: steps.bridged(each, pause) & speech for key, each in found.items() if each.any()
    }
    return talking if 1 < len(talking) <= (settings.count or len(talking)) else {}


def _rows(speakers: list[tuple[np.ndarray, int]]) -> dict[str, np.ndarray]:
    """In order of time, from each speaker's spans and channel. The first to speak is S1."""
    speakers = sorted(speakers, key=lambda speaker: speaker[0][0, 0])
    spans = np.concatenate([np.empty((0, 2)), *(spans for spans, _ in speakers)])
    order = np.argsort(spans[:, 0], kind="stable")
    who = np.repeat(np.arange(len(speakers)), [len(spans) for spans, _ in speakers] or 0)[order]
    return {
        "start": spans[order, 0],
        "end": spans[order, 1],
        "label": np.array([f"S{number + 1}" for number in range(len(speakers))], "T")[who],
        "channel": np.array([channel for _, channel in speakers], np.int8)[who],
    }
