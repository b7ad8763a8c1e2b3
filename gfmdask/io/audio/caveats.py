"""What the user should know of a recording that was analysed all the same."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

Kind = Literal[
    "cut_short", "damaged", "wrong_length", "gaps", "timestamps", "channels_cancel", "other_tracks"
]


@dataclass(frozen=True, slots=True)
class Caveat:
    kind: Kind
    text: str


class Stretch(NamedTuple):
    """Seconds from a file's start."""

    start: float
    end: float


def cut_short(present: float, promised: float | None = None) -> Caveat:
    """For a file that ends early; both are in seconds."""
    whole = "" if promised is None else f" of the {promised:.3f} s that its header gives"
    return Caveat("cut_short", f"the file is cut short: analysed the first {present:.3f} s{whole}")


def damaged(consequence: str) -> Caveat:
    return Caveat("damaged", f"the file is damaged: {consequence}")


def silenced(damage: Sequence[Stretch]) -> list[Caveat]:
    """For the stretches that could not be decoded, if there are any."""
    if not damage:
        return []
    total = sum(end - start for start, end in damage)
    return [damaged(f"{total:.3f} s became silence, first at {damage[0].start:.3f} s")]
