"""Measure a recording before it is analysed, so that its place in the store can be planned."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np
import xxhash

from gfmdask.analysis.framing import LARGEST_SAMPLE
from gfmdask.errors import AudioError
from gfmdask.io.audio.caveats import Caveat, Stretch
from gfmdask.io.audio.channels import Channels, open_channels
from gfmdask.io.audio.files import AudioFile
from gfmdask.io.audio.members import open_audio
from gfmdask.io.audio.mixing import Mixer
from gfmdask.io.corpus.entry import Entry
from gfmdask.io.corpus.files import suffix
from gfmdask.settings.audio import AudioSettings

VERSION = 2
"""Of decoding. Raise it when a file gives other samples, and say in `is_outdated` which files."""
MOST_HOURS = 100
# Every version has read these alike: they hold samples, with no packets and no timestamps.
_PLAIN = frozenset(
    {".aif", ".aifc", ".aiff", ".au", ".bwf", ".caf", ".flac", ".nist", ".rf64", ".shn", ".snd"}
    | {".sph", ".w64", ".wav", ".wave", ".wv1", ".wv2"}
)
# Seconds by which a manifest may miss a file's end: it rounds, and may count a codec's padding.
_END_SLACK = 0.2
_HASHED_AT_ONCE = 1 << 20


@dataclass(frozen=True, slots=True)
class Survey:
    rate: int
    channels: int
    samples: int
    """Exactly as many as `decode` gives; at least one."""
    weights: tuple[float, ...]
    """What each channel is multiplied by in the mix."""
    digest: str
    caveats: tuple[Caveat, ...] = ()
    version: int = 1
    """Of the decoding that measured it. The first version did not record its number."""
    sound_track: int | None = None
    """The one that the settings chose, counted from 1. None is the file's default."""

    @property
    def message(self) -> str:
        return "; ".join(caveat.text for caveat in self.caveats)


def survey(entry: Entry, settings: AudioSettings) -> Survey:
    """Measure a recording, or raise an AudioError that says why it cannot be analysed."""
    track = settings.sound_track_number
    with open_channels(entry, track, spans=entry.is_part) as audio:
        measure = _measure_part if entry.is_part else _measure_whole
        found = measure(entry, audio, settings)
    if entry.is_part:
        _check_within(entry, found, audio)
    if found.samples == 0:
        raise AudioError("the file has a header but no samples")
    caveats = list(found.caveats)
    if inverted := [str(number) for number, weight in enumerate(found.weights, 1) if weight < 0]:
        text = f"the channels cancel: mixed with channel {', '.join(inverted)} inverted"
        caveats.append(Caveat("channels_cancel", text))
    if track is None and (decoder := audio.cursors[0].decoder).sound_tracks > 1:
        text = (
            f"the file has other sound tracks: analysed track {decoder.sound_track} of "
            f"{decoder.sound_tracks}, its default; --sound-track chooses another"
        )
        caveats.append(Caveat("other_tracks", text))
    return replace(found, caveats=tuple(caveats), version=VERSION, sound_track=track)


def is_outdated(entry: Entry, survey: Survey) -> bool:
    """Whether today's decoding may give other samples than those that were surveyed."""
    return survey.version < VERSION and any(
        suffix(source.path) not in _PLAIN for source in entry.sources
    )


def digest(entry: Entry, sound_track: int | None = None) -> str:
    """A hash of the entry's files and of the channels that it takes; for a part, of its samples."""
    if entry.is_part:
        with open_channels(entry, sound_track, spans=True) as audio:
            hashed = xxhash.xxh3_128()
            for block in _part_blocks(entry, audio):
                hashed.update(block.tobytes())
            return hashed.hexdigest()
    if entry.problem:
        raise AudioError(entry.problem)
    with ExitStack() as stack:
        files = [stack.enter_context(open_audio(each.path, each.member)) for each in entry.sources]
        return _hash_files(entry, files)


def split_channels(entry: Entry, sound_track: int | None = None) -> list[Entry]:
    """An entry per channel, named like `take-ch1`; or the entry itself if it is unreadable."""
    try:
        with open_channels(entry, sound_track, spans=entry.is_part) as audio:
            sources = audio.sources
    except AudioError:
        return [entry]
    return [entry.channel(index, source) for index, source in enumerate(sources)]


def sample_at(seconds: float, rate: int) -> int:
    """The nearest sample. A half goes up, as in Lhotse, so that both take the same samples."""
    return int(round(seconds * rate, 8) + 0.5)


def _measure_whole(entry: Entry, audio: Channels, settings: AudioSettings) -> Survey:
    mixer = Mixer(len(audio.sources), settings)
    samples = audio.skim(mixer.add if mixer.listens else None)
    if samples is None:
        mixer = Mixer(len(audio.sources), settings)
        samples = _scan(audio.blocks(), audio.rate, mixer)
    _check_length(samples, audio.rate)
    hashed = _hash_files(entry, [cursor.file for cursor in audio.cursors])
    caveats = tuple(audio.caveats())
    return Survey(audio.rate, len(audio.sources), samples, mixer.weights(), hashed, caveats)


def _measure_part(entry: Entry, audio: Channels, settings: AudioSettings) -> Survey:
    """Its digest is of its samples, since a long file is not to be read whole for each row."""
    mixer, hashed = Mixer(len(audio.sources), settings), xxhash.xxh3_128()

    def hashing() -> Iterator[np.ndarray]:
        for block in _part_blocks(entry, audio):
            hashed.update(block.tobytes())
            yield block

    rate, start = audio.rate, entry.offset or 0
    samples = _scan(hashing(), rate, mixer)
    if entry.duration is not None and samples == _samples_to_read(entry, rate):
        samples = sample_at(entry.duration, rate)
    caveats = tuple(audio.caveats(Stretch(start, start + samples / rate)))
    return Survey(rate, len(audio.sources), samples, mixer.weights(), hashed.hexdigest(), caveats)


def _samples_to_read(entry: Entry, rate: int) -> int | None:
    """A duration with no offset is mostly the whole file's, rounded, so the end is sought."""
    if entry.duration is None:
        return None
    return sample_at(entry.duration + (_END_SLACK if entry.offset is None else 0), rate)


def _part_blocks(entry: Entry, audio: Channels) -> Iterator[np.ndarray]:
    first, count = sample_at(entry.offset or 0, audio.rate), _samples_to_read(entry, audio.rate)
    return audio.span(first, None if count is None else first + count)


def _check_within(entry: Entry, found: Survey, audio: Channels) -> None:
    start, duration = entry.offset or 0, entry.duration or 0
    if entry.duration is not None and not sample_at(duration, found.rate):
        raise AudioError("the row is shorter than one sample")
    if not found.samples or duration - found.samples / found.rate > _END_SLACK:
        end = max(cursor.position for cursor in audio.cursors) / found.rate
        until = f" to {start + duration:.3f}" if duration else ""
        raise AudioError(
            f"the row lies past the end of its file: {start:.3f}{until} s, of {end:.3f} s"
        )


def _hash_files(entry: Entry, files: list[AudioFile]) -> str:
    hashed = xxhash.xxh3_128()
    for source, file in zip(entry.sources, files, strict=True):
        for offset in range(0, file.size, _HASHED_AT_ONCE):
            hashed.update(file.at(offset, _HASHED_AT_ONCE))
        hashed.update(bytes(source.channels or ()))
    return hashed.hexdigest()


def _scan(blocks: Iterable[np.ndarray], rate: int, mixer: Mixer) -> int:
    """Count the samples, and check those of the channels that are used."""
    samples = 0
    for block in blocks:
        used = block if mixer.chosen is None else block[:, mixer.chosen]
        if not -LARGEST_SAMPLE <= used.min() <= used.max() <= LARGEST_SAMPLE:
            first = np.argwhere(~(np.abs(used) <= LARGEST_SAMPLE))[0]
            value = used[tuple(first)]
            fault = f"beyond ±{LARGEST_SAMPLE:g}" if np.isfinite(value) else "not finite"
            raise AudioError(
                f"a sample is {fault}: {value:g} at {(samples + first[0]) / rate:.3f} s"
            )
        mixer.add(block)
        samples += len(block)
        _check_length(samples, rate)
    return samples


def _check_length(samples: int, rate: int) -> None:
    if samples > MOST_HOURS * 3600 * rate:
        raise AudioError(f"the recording is longer than the limit of {MOST_HOURS} hours; split it")
