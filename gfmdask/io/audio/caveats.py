"""What the user should know of a recording that was analysed all the same."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["cut_short", "damaged", "wrong_length", "gaps", "channels_cancel", "other_tracks"]


@dataclass(frozen=True, slots=True)
class Caveat:
    kind: Kind
    text: str


def cut_short(present: float, promised: float | None = None) -> Caveat:
    """For a file that ends early; both are in seconds."""
    whole = "" if promised is None else f" of the {promised:.3f} s that its header gives"
    return Caveat("cut_short", f"the file is cut short: analysed the first {present:.3f} s{whole}")


def damaged(consequence: str) -> Caveat:
    return Caveat("damaged", f"the file is damaged: {consequence}")
