"""What a run tells whoever is watching."""

from dataclasses import dataclass


class Watcher:
    """Hears of a run's progress, and does nothing. Subclasses show it."""

    def note(self, text: str) -> None:
        """Something worth a line."""

    def begin(self, phase: str, total: float, unit: str) -> None:
        """A phase starts, of `total` "files", "jobs" or "seconds" of audio."""

    def advance(self, amount: float) -> None:
        """So much more of the present phase is done."""


@dataclass(frozen=True)
class Summary:
    """How the corpus that was given stands at the end of a run."""

    store: str
    ok: int
    failed: dict[str, str]
    """The reason, by id."""
    caveats: dict[str, str]
    """For recordings that are ok but have a message, such as a file that was cut short."""
    seconds: float
    """Of audio that is ok."""
    analysed_seconds: float
    """Of audio that this run worked on."""
