"""Decode the links of a chain one after another, at the rate and channels of the first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import soxr

from gfmdask.analysis.framing import LOWEST_RATE
from gfmdask.errors import AudioError
from gfmdask.io.audio.caveats import Stretch, damaged
from gfmdask.io.audio.decoder import Decoder, full_blocks


class ChainDecoder(Decoder):
    def __init__(self, links: Sequence[Callable[[], Decoder]]) -> None:
        """Each link is opened when its turn comes."""
        super().__init__()
        self._link, self._later = links[0](), links[1:]
        self.rate, self.channels = self._link.rate, self._link.channels
        self._samples = 0

    def blocks(self) -> Iterator[np.ndarray]:
        return full_blocks(self._pieces())

    def close(self) -> None:
        self._link.close()

    def _pieces(self) -> Iterator[np.ndarray]:
        yield from self._read_link()
        for open_link in self._later:
            try:
                link = open_link()
            except AudioError:
                time = self._samples / self.rate
                self.caveats.append(damaged(f"a part at {time:.3f} s has no sound to decode"))
                continue
            self._link.close()
            self._link = link
            yield from self._read_link()

    def _read_link(self) -> Iterator[np.ndarray]:
        link, offset, known = self._link, self._samples / self.rate, len(self.damage)
        for block in self._resampled(map(self._with_our_channels, link.blocks())):
            self.damage[known:] = [Stretch(offset + a, offset + b) for a, b in link.damage]
            self._samples += len(block)
            yield block
        where = f" (in the part from {offset:.3f} s)"
        self.caveats += [replace(each, text=each.text + where) for each in link.caveats]

    def _with_our_channels(self, block: np.ndarray) -> np.ndarray:
        if block.shape[1] == self.channels:
            return block
        return np.repeat(block.mean(axis=1, keepdims=True), self.channels, axis=1)

    def _resampled(self, blocks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        if self._link.rate == self.rate:
            yield from blocks
            return
        if self._link.rate < LOWEST_RATE:
            raise AudioError(f"a part of the file has a rate of {self._link.rate} Hz")
        resampler = soxr.ResampleStream(self._link.rate, self.rate, self.channels)
        yield from map(resampler.resample_chunk, blocks)
        yield resampler.resample_chunk(np.empty((0, self.channels), np.float32), last=True)
