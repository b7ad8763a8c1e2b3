"""The channels of an entry's files, side by side."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np

from gfmdask.analysis.framing import HIGHEST_RATE, LOWEST_RATE
from gfmdask.errors import AudioError
from gfmdask.io.audio.caveats import Caveat, Stretch, silenced
from gfmdask.io.audio.cursor import Cursor, open_cursor
from gfmdask.io.audio.decoder import Decoder, Glimpse, full_blocks
from gfmdask.io.audio.keeping import borrow
from gfmdask.io.corpus.entry import Entry, Source
from gfmdask.settings.audio import MOST_CHANNELS

_KEPT_FILES = 4  # Enough for the rows of a call or meeting that has a file for each channel.


class Channels:
    def __init__(self, sources: Sequence[Source], cursors: Sequence[Cursor]) -> None:
        self.cursors = cursors
        self._sources = sources
        self.rate = cursors[0].decoder.rate
        self.sources = [
            replace(source, channels=(channel,), stated_rate=None, stated_channels=None)
            for source, decoder in self._parts
            for channel in source.channels or range(decoder.channels)
        ]
        """Where each channel comes from."""
        for source, decoder in self._parts:
            self._check(source, decoder)

    @property
    def _parts(self) -> list[tuple[Source, Decoder]]:
        return list(zip(self._sources, (each.decoder for each in self.cursors), strict=True))

    def caveats(self, within: Stretch | None = None) -> list[Caveat]:
        """Those of the whole files, once they are read, or the damage within a stretch."""
        found = []
        for _, decoder in self._parts:
            start, end = within or (0, np.inf)
            clipped = (Stretch(max(a, start), min(b, end)) for a, b in decoder.damage)
            found += silenced([each for each in clipped if each.end > each.start])
            found += [] if within else decoder.caveats
        return found

    def skim(self, glimpse: Glimpse | None) -> int | None:
        """In place of `blocks`: how many samples they hold, if that can be proven more cheaply."""
        (source, decoder), *others = self._parts
        return None if others or (glimpse and source.channels) else decoder.skim(glimpse)

    def blocks(self) -> Iterator[np.ndarray]:
        """Float32 over (sample, channel). Silence follows a file that ends before the others."""
        return self._side_by_side([decoder.blocks() for _, decoder in self._parts])

    def span(self, first: int, stop: int | None) -> Iterator[np.ndarray]:
        """In place of `blocks`: those of their samples from `first` up to `stop`."""
        return self._side_by_side([each.read(first, stop) for each in self.cursors])

    def _side_by_side(self, files: list[Iterator[np.ndarray]]) -> Iterator[np.ndarray]:
        streams = list(map(_chosen, self._sources, files))
        if len(streams) == 1:
            yield from streams[0]
            return
        widths = [len(source.channels or range(each.channels)) for source, each in self._parts]
        firsts = list(itertools.accumulate(widths, initial=0))
        for blocks in itertools.zip_longest(*map(full_blocks, streams), fillvalue=np.empty((0, 0))):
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


def _chosen(source: Source, blocks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    return blocks if source.channels is None else (block[:, source.channels] for block in blocks)


@contextmanager
def open_channels(entry: Entry, sound_track: int | None, *, spans: bool) -> Iterator[Channels]:
    """With `spans`, only `Channels.span` may be read, and the files may stay open for more."""
    if entry.problem:
        raise AudioError(entry.problem)
    with ExitStack() as stack:
        cursors = []
        for source in entry.sources:
            file = source.path, source.member, sound_track
            cursor = borrow(open_cursor, *file, most=_KEPT_FILES) if spans else open_cursor(*file)
            cursors.append(stack.enter_context(cursor))
        yield Channels(entry.sources, cursors)
