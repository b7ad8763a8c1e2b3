"""What a run tells whoever is watching."""

from dataclasses import dataclass, field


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
    """How the corpus that was given stands at the end of a run, or before a dry one."""

    store: str
    ok: int
    """How many recordings are done."""
    failed: dict[str, str]
    """The reason, by id. Where only some stages failed, it names them, and the rest can be read."""
    caveats: dict[str, str]
    """For recordings that are ok but have a message, such as a file that was cut short."""
    seconds: float
    """The length of those that are ok."""
    analysed_seconds: float
    """The length of the audio that this run worked on, or that a dry run would."""
    stage_seconds: dict[str, float] = field(default_factory=dict)
    """The same for each stage."""
    added_bytes: int = 0
    """An estimate of what that work adds to the store."""
    core_hours: float = 0.0
    """An estimate of the processor time that the work takes."""
    discarded: list[str] = field(default_factory=list)
    """The stages whose earlier results were given up."""
    older: dict[str, int] = field(default_factory=dict)
    """For each stage, and for "decoding": the store's recordings that an older version did."""
    lacking: dict[str, int] = field(default_factory=dict)
    """For each stage: the store's recordings for which this run lacked the audio or the code."""
