"""What the two decoders have in common."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

BLOCK = 1 << 17

Glimpse = Callable[[np.ndarray], None]


class Decoder(Protocol):
    rate: int
    channels: int
    notes: list[str]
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


def cut_short(present: float, promised: float | None = None) -> str:
    """The note for a file that ends early; both are in seconds."""
    whole = "" if promised is None else f" of the {promised:.3f} s that its header gives"
    return f"the file is cut short: analysed the first {present:.3f} s{whole}"
