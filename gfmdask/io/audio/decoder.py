"""What the decoders have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from gfmdask.io.audio.caveats import Caveat, Stretch

BLOCK = 1 << 17

Glimpse = Callable[[np.ndarray], None]


class Decoder(ABC):
    rate: int
    channels: int
    sound_track = sound_tracks = 1
    """The one that is read, counted from 1, and how many the file has."""
    seeks_exactly = False
    """Whether a reading that starts late gives the very samples that a whole one does."""

    def __init__(self) -> None:
        self.caveats: list[Caveat] = []
        """Complete once `blocks` has ended."""
        self.damage: list[Stretch] = []
        """What became silence in the blocks so far. It is not among the caveats."""

    @abstractmethod
    def blocks(self) -> Iterator[np.ndarray]:
        """The audio, once, as float32 (sample, channel), in blocks of 1 to BLOCK samples."""

    def skim(self, glimpse: Glimpse | None) -> int | None:
        """In place of `blocks`: how many samples they hold, if that can be proven more cheaply.

        `glimpse` is given blocks from all over the audio. After None, `blocks` may be called.
        """
        return None

    def skip_towards(self, sample: int) -> int:
        """Have `blocks` start at or before `sample`, and say where. It needs `seeks_exactly`."""
        return 0

    @abstractmethod
    def close(self) -> None: ...


def full_blocks(pieces: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The same samples, with BLOCK of them in each block but the last."""
    held: list[np.ndarray] = []
    for piece in pieces:
        held.append(piece)
        while sum(map(len, held)) >= BLOCK:
            joined = np.concatenate(held)
            yield joined[:BLOCK]
            held = [joined[BLOCK:]]
    if sum(map(len, held)):
        yield np.concatenate(held)
