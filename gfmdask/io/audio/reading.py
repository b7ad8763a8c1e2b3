"""Decode a recording that was surveyed: all of it, or a span."""

import logging
from collections.abc import Iterator

import numpy as np

from gfmdask.errors import AudioError
from gfmdask.io.audio.channels import Channels, open_channels
from gfmdask.io.audio.mixing import mix
from gfmdask.io.audio.surveying import VERSION, Survey, sample_at
from gfmdask.io.corpus.entry import Entry

_CHANGED = "the file changed while it was being read"


def decode(entry: Entry, survey: Survey) -> Iterator[np.ndarray]:
    """Mono float32 pieces at the recording's own rate, with full scale at ±1."""
    return (mix(block, survey.weights) for block in decode_channels(entry, survey))


def decode_channels(entry: Entry, survey: Survey) -> Iterator[np.ndarray]:
    """Float32 blocks over (sample, channel), none empty, which `mix` makes into `decode`'s."""
    if entry.is_part:
        yield from decode_span(entry, survey, 0, survey.samples)
        return
    with open_channels(entry, survey.sound_track, spans=False) as audio:
        _check_form(audio, survey)
        left = survey.samples
        for block in audio.blocks():
            left -= len(block)
            if left < 0:
                break
            yield block
    if left:
        raise AudioError(_CHANGED)
    # A survey that only counted an MP3's packets has not seen damage inside them.
    for caveat in set(audio.caveats()) - set(survey.caveats):
        if caveat.kind == "damaged" and survey.version == VERSION:
            logging.getLogger("gfmdask").warning("%s: %s.", entry.id, caveat.text)


def decode_span(entry: Entry, survey: Survey, first: int, stop: int) -> Iterator[np.ndarray]:
    """Exactly the samples from `first` up to `stop` of those that `decode_channels` gives.

    A lossy file is decoded from its start, but within `keep_open` only once for spans in order.
    """
    first, stop = max(first, 0), min(stop, survey.samples)
    if first >= stop:
        return
    offset, left = sample_at(entry.offset or 0, survey.rate), stop - first
    with open_channels(entry, survey.sound_track, spans=True) as audio:
        _check_form(audio, survey)
        for block in audio.span(offset + first, offset + stop):
            left -= len(block)
            yield block
    if left:
        raise AudioError(_CHANGED)


def _check_form(audio: Channels, survey: Survey) -> None:
    if (audio.rate, len(audio.sources)) != (survey.rate, survey.channels):
        raise AudioError(_CHANGED)
