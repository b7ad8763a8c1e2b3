"""The channels of an entry's files, side by side."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np

from gfmdask.analysis.framing import HIGHEST_RATE, LOWEST_RATE
from gfmdask.errors import AudioError
from gfmdask.io.audio.caveats import Caveat
from gfmdask.io.audio.decoder import Decoder, Glimpse
from gfmdask.io.audio.files import AudioFile, open_file
from gfmdask.io.audio.formats import open_decoder
from gfmdask.io.corpus.entry import Entry, Source
from gfmdask.settings.audio import MOST_CHANNELS


class Channels:
    def __init__(
        self, sources: Sequence[Source], files: list[AudioFile], decoders: Sequence[Decoder]
    ) -> None:
        self.files = files
        self._parts = list(zip(sources, decoders, strict=True))
        self.rate = decoders[0].rate
        self.sources = [
            Source(source.path, (channel,))
            for source, decoder in self._parts
            for channel in source.channels or range(decoder.channels)
        ]
        """Where each channel comes from."""
        for source, decoder in self._parts:
            self._check(source, decoder)

    @property
    def caveats(self) -> list[Caveat]:
        return [caveat for _, decoder in self._parts for caveat in decoder.caveats]

    def skim(self, glimpse: Glimpse | None) -> int | None:
        """In place of `blocks`: how many samples they hold, if that can be proven more cheaply."""
        (source, decoder), *others = self._parts
        return None if others or (glimpse and source.channels) else decoder.skim(glimpse)

    def skip_towards(self, sample: int) -> int:
        """Have `blocks` start at or before `sample`, and return where."""
        return self._parts[0][1].skip_towards(sample) if len(self._parts) == 1 else 0

    def blocks(self) -> Iterator[np.ndarray]:
        """Float32 over (sample, channel). Silence follows a file that ends before the others."""
        streams = [_chosen(source, decoder) for source, decoder in self._parts]
        return streams[0] if len(streams) == 1 else self._side_by_side(streams)

    def _side_by_side(self, streams: list[Iterator[np.ndarray]]) -> Iterator[np.ndarray]:
        widths = [len(source.channels or range(each.channels)) for source, each in self._parts]
        firsts = list(itertools.accumulate(widths, initial=0))
        for blocks in itertools.zip_longest(*streams, fillvalue=np.empty((0, 0))):
            joined = np.zeros((max(map(len, blocks)), len(self.sources)), np.float32)
            for first, block in zip(firsts, blocks, strict=False):
                joined[: len(block), first : first + block.shape[1]] = block
            yield joined

    def _check(self, source: Source, decoder: Decoder) -> None:
        if not LOWEST_RATE <= decoder.rate <= HIGHEST_RATE:
            raise AudioError(
                f"the rate is {decoder.rate:,} Hz; it must be from {LOWEST_RATE} to "
                f"{HIGHEST_RATE:,} Hz"
            )
        if decoder.rate != self.rate:
            raise AudioError(f"its files differ in rate: {self.rate} and {decoder.rate} Hz")
        if (channels := max(decoder.channels, len(self.sources))) > MOST_CHANNELS:
            raise AudioError(f"there are {channels} channels; the limit is {MOST_CHANNELS}")
        if source.channels:
            check_channel(max(source.channels) + 1, decoder.channels)
        _check_stated(source, decoder)


def _check_stated(source: Source, decoder: Decoder) -> None:
    if source.stated_rate not in (None, decoder.rate):
        change = f"resamples from {decoder.rate} to {source.stated_rate} Hz"
    elif source.stated_channels not in (None, decoder.channels, len(source.channels or ())):
        change = f"turns {decoder.channels} channel(s) into {source.stated_channels}"
    else:
        return
    raise AudioError(f"the manifest's command is not run, and it {change}; name the file itself")


def check_channel(number: int, channels: int) -> None:
    if number > channels:
        raise AudioError(f"there is no channel {number}: the audio has only {channels}")


def _chosen(source: Source, decoder: Decoder) -> Iterator[np.ndarray]:
    if source.channels is None:
        return decoder.blocks()
    return (block[:, source.channels] for block in decoder.blocks())


@contextmanager
def open_files(entry: Entry) -> Iterator[list[AudioFile]]:
    if entry.problem:
        raise AudioError(entry.problem)
    with ExitStack() as stack:
        yield [stack.enter_context(open_file(source.path)) for source in entry.sources]


@contextmanager
def open_channels(entry: Entry) -> Iterator[Channels]:
    with open_files(entry) as files, ExitStack() as stack:
        yield Channels(entry.sources, files, [stack.enter_context(open_decoder(f)) for f in files])
