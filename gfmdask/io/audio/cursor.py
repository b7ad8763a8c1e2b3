"""Read any span of a file's samples, going on from the last span where that is cheaper."""

from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np

from gfmdask.io.audio.decoder import BLOCK
from gfmdask.io.audio.files import AudioFile
from gfmdask.io.audio.formats import decoding_errors, open_decoder
from gfmdask.io.audio.members import open_audio
from gfmdask.io.corpus.entry import Member

_HELD_BLOCKS = 16  # So that spans may overlap by 40 s at 48 kHz without a new start.


class Cursor:
    def __init__(self, file: AudioFile, sound_track: int | None) -> None:
        self.file, self._sound_track = file, sound_track
        self.decoder = open_decoder(file, sound_track)
        self._blocks: Iterator[np.ndarray] | None = None
        self._held = deque[np.ndarray]()
        self._start = self.position = 0
        """The samples at which the held blocks start and end."""

    def read(self, first: int, stop: int | None) -> Iterator[np.ndarray]:
        """Blocks from sample `first` up to `stop`, or to the file's end if that comes sooner."""
        may_skip = self.decoder.seeks_exactly
        is_far = may_skip and first > self.position + 2 * BLOCK
        if self._blocks is None or first < self._start or is_far:
            self._restart(first if may_skip else 0)
        at = self._start
        for block in self._onwards(first):
            if len(wanted := block[max(first - at, 0) : None if stop is None else stop - at]):
                yield wanted.copy()
            at += len(block)
            if stop is not None and at >= stop:
                return

    def close(self) -> None:
        self.decoder.close()

    def _restart(self, sample: int) -> None:
        if self._blocks is not None:
            used, self.decoder = self.decoder, open_decoder(self.file, self._sound_track)
            used.close()
        self._start = self.position = self.decoder.skip_towards(sample) if sample else 0
        self._blocks, self._held = self.decoder.blocks(), deque()

    def _onwards(self, first: int) -> Iterator[np.ndarray]:
        """The held blocks and then new ones, of which those from `first` on are held too."""
        yield from list(self._held)
        for block in self._blocks or ():
            self._held.append(block)
            self.position += len(block)
            while len(self._held) > _HELD_BLOCKS or (
                len(self._held) > 1 and self._start + len(self._held[0]) <= first
            ):
                self._start += len(self._held.popleft())
            yield block


@contextmanager
def open_cursor(path: str, member: Member | None, sound_track: int | None) -> Iterator[Cursor]:
    with (
        open_audio(path, member) as file,
        decoding_errors(file),
        closing(Cursor(file, sound_track)) as cursor,
    ):
        yield cursor
