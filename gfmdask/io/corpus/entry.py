"""What a corpus says of a recording, before any audio is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Source:
    path: str
    """An absolute path or a URL. A name that is not UTF-8 is given as a file:// URL."""
    channels: tuple[int, ...] | None = None
    """The file's channels to take, counted from 0; None takes them all."""
    stated_rate: int | None = None
    stated_channels: int | None = None
    """What a manifest's command converts to. The file stands for it only if it is so already."""


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    sources: tuple[Source, ...]
    """Their channels, side by side, are the recording's. Empty where a manifest names no file."""
    stamp: str
    """A cheap mark that changes when the files do."""
    long_id: str = ""
    """The id with the file's suffix; empty where a manifest gave the id."""
    problem: str = ""
    """Why the recording will fail, where that is already known."""
    extras: Mapping[str, str | float | int] = field(default_factory=dict)
    """A manifest's other columns. Each has one type in a corpus; an empty number is NaN."""
