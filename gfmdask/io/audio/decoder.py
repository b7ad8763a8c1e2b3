"""What the two decoders have in common."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from gfmdask.io.audio.caveats import Caveat

BLOCK = 1 << 17

Glimpse = Callable[[np.ndarray], None]


class Decoder(Protocol):
    rate: int
    channels: int
    caveats: list[Caveat]
    """What the user should know of the file; complete once `blocks` has ended."""

    def blocks(self) -> Iterator[np.ndarray]:
        """The audio, once, as float32 (sample, channel). All but the last have BLOCK samples."""

    def skim(self, glimpse: Glimpse | None) -> int | None:
        """In place of `blocks`: how many samples they hold, if that can be proven more cheaply.

        `glimpse` is given blocks from all over the audio. After None, `blocks` may be called.
        """

    def skip_towards(self, sample: int) -> int:
        """Have `blocks` start at or before `sample`; returns where, to a few milliseconds."""

    def close(self) -> None: ...
