"""Read a recording in two steps: survey it, so that its place can be planned, then decode it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import xxhash

from gfmdask.analysis.framing import LARGEST_SAMPLE
from gfmdask.errors import AudioError
from gfmdask.io.audio.caveats import Caveat
from gfmdask.io.audio.channels import Channels, check_channel, open_channels, open_files
from gfmdask.io.audio.files import AudioFile
from gfmdask.io.audio.mixing import Balance, mix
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

    @property
    def message(self) -> str:
        return "; ".join(caveat.text for caveat in self.caveats)


def survey(entry: Entry, settings: AudioSettings) -> Survey:
    """Measure a recording, or raise an AudioError that says why it cannot be analysed."""
    with open_channels(entry) as audio:
        channels = len(audio.sources)
        weights, balance = _mixing(channels, settings)
        samples = audio.skim(balance.add if balance else None)
        if samples is None:
            weights, balance = _mixing(channels, settings)
            samples = _scan(audio, weights, balance)
        _check_length(samples, audio.rate)
        hashed = _hash(entry, audio.files)
    caveats = audio.caveats
    if samples == 0:
        raise AudioError("the file has a header but no samples")
    if balance:
        weights = balance.weights()
    if inverted := [str(number) for number, weight in enumerate(weights, 1) if weight < 0]:
        text = f"the channels cancel: mixed with channel {', '.join(inverted)} inverted"
        caveats.append(Caveat("channels_cancel", text))
    return Survey(audio.rate, channels, samples, weights, hashed, tuple(caveats), VERSION)


def is_outdated(entry: Entry, survey: Survey) -> bool:
    """Whether today's decoding may give other samples than those that were surveyed."""
    return survey.version < VERSION and any(
        suffix(source.path) not in _PLAIN for source in entry.sources
    )


def decode(entry: Entry, survey: Survey) -> Iterator[np.ndarray]:
    """Mono float32 pieces at the recording's own rate, with full scale at ±1."""
    return (mix(block, survey.weights) for block in decode_channels(entry, survey))


def decode_channels(entry: Entry, survey: Survey) -> Iterator[np.ndarray]:
    """Float32 blocks over (sample, channel), none empty, which `mix` makes into `decode`'s."""
    left = survey.samples
    with open_channels(entry) as audio:
        if (audio.rate, len(audio.sources)) == (survey.rate, survey.channels):
            for block in audio.blocks():
                left -= len(block)
                if left < 0:
                    break
                yield block
    # A survey that only counted packets has not seen damage inside them.
    unforeseen = {each.kind for each in audio.caveats} - {each.kind for each in survey.caveats}
    if "damaged" in unforeseen and survey.version == VERSION:
        raise AudioError("the file is damaged")
    if left:
        raise AudioError("the file changed while it was being read")


def excerpt(
    entry: Entry, settings: AudioSettings, start: float, end: float
) -> tuple[np.ndarray, int]:
    """The mono samples between two times, and their rate, without reading all that precedes.

    For pictures: a lossy codec may be off by milliseconds, and only the excerpt decides the mix.
    """
    with open_channels(entry) as audio:
        weights, balance = _mixing(len(audio.sources), settings)
        first, last = (round(max(time, 0) * audio.rate) for time in (start, end))
        position, parts = audio.skip_towards(first), [np.empty((0, len(weights)), np.float32)]
        for block in audio.blocks():
            if position >= last:
                break
            parts.append(block[max(first - position, 0) : last - position].copy())
            position += len(block)
    samples = np.concatenate(parts)
    if balance and len(samples):
        balance.add(samples)
        weights = balance.weights()
    return mix(samples, weights), audio.rate


def digest(entry: Entry) -> str:
    """A hash of the bytes of the entry's files, and of the channels that it takes from them."""
    with open_files(entry) as files:
        return _hash(entry, files)


def split_channels(entry: Entry) -> list[Entry]:
    """An entry per channel, named like `take-ch1`; or the entry itself if it is unreadable."""
    try:
        with open_channels(entry) as audio:
            channels = audio.sources
    except AudioError:
        return [entry]
    return [
        replace(
            entry,
            id=f"{entry.id}-ch{number}",
            long_id=entry.long_id and f"{entry.long_id}-ch{number}",
            sources=(source,),
        )
        for number, source in enumerate(channels, 1)
    ]


def _hash(entry: Entry, files: list[AudioFile]) -> str:
    hashed = xxhash.xxh3_128()
    for source, file in zip(entry.sources, files, strict=True):
        for offset in range(0, file.size, _HASHED_AT_ONCE):
            hashed.update(file.at(offset, min(_HASHED_AT_ONCE, file.size - offset)))
        hashed.update(bytes(source.channels or ()))
    return hashed.hexdigest()


def _mixing(channels: int, settings: AudioSettings) -> tuple[tuple[float, ...], Balance | None]:
    """Weights that are 1 for each channel in use, and a Balance if there are several of those."""
    if isinstance(settings.channels, int):
        check_channel(settings.channels, channels)
        return tuple(float(each + 1 == settings.channels) for each in range(channels)), None
    return (1.0,) * channels, Balance(channels) if channels > 1 else None


def _scan(audio: Channels, weights: tuple[float, ...], balance: Balance | None) -> int:
    """Count the samples, and check those of the channels that are used."""
    samples = 0
    for block in audio.blocks():
        used = block if all(weights) else block[:, weights.index(1)]
        if not -LARGEST_SAMPLE <= used.min() <= used.max() <= LARGEST_SAMPLE:
            first = np.argwhere(~(np.abs(used) <= LARGEST_SAMPLE))[0]
            value = used[tuple(first)]
            fault = f"beyond ±{LARGEST_SAMPLE:g}" if np.isfinite(value) else "not finite"
            time = (samples + first[0]) / audio.rate
            raise AudioError(f"a sample is {fault}: {value:g} at {time:.3f} s")
        if balance:
            balance.add(block)
        samples += len(block)
        _check_length(samples, audio.rate)
    return samples


def _check_length(samples: int, rate: int) -> None:
    if samples > MOST_HOURS * 3600 * rate:
        raise AudioError(f"the recording is longer than the limit of {MOST_HOURS} hours; split it")
