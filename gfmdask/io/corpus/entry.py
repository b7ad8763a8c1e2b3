"""What a corpus says of a recording, before any audio is read.

These are stored in the plan, so a new field needs a default.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from gfmdask.io.urls import printable


@dataclass(frozen=True, slots=True)
class Member:
    """Where a recording lies in a shard."""

    name: str
    start: int
    """The byte at which its data starts in a tar and its header in a zip, or its Parquet row."""
    size: int = 0
    """In bytes, unpacked. A Parquet file does not say."""
    deflated: int | None = None
    """Its size in a zip that compresses it."""
    checksum: int = 0
    """A zip's CRC of it."""


@dataclass(frozen=True, slots=True)
class Source:
    path: str
    """An absolute path or a URL. A name that is not UTF-8 is given as a file:// URL."""
    channels: tuple[int, ...] | None = None
    """The file's channels to take, counted from 0; None takes them all."""
    stated_rate: int | None = None
    stated_channels: int | None = None
    """What a manifest's command converts to. The file stands for it only if it is so already."""
    member: Member | None = None
    """The audio within the file, if that is a shard."""

    @property
    def name(self) -> str:
        """For people. A member is shown as if its shard were a folder."""
        return printable(f"{self.path}/{self.member.name}" if self.member else self.path)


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
    offset: float | None = None
    duration: float | None = None
    """The part of the files that is the recording, in seconds, where a manifest gives one."""
    source_id: str = ""
    """What the corpus calls the audio that this is a part or a channel of, if not `id`."""
    channel_ids: tuple[int, ...] = ()
    """What the corpus calls the channels, if not 0, 1 and so on."""
    is_channel: bool = False
    """Whether the source has channels that this recording leaves out."""

    @property
    def is_part(self) -> bool:
        return self.offset is not None or self.duration is not None

    def channel(self, index: int, source: Source) -> Self:
        """One of the channels, counted from 0, as a recording of its own."""
        ending = f"-ch{index + 1}"
        return replace(
            self,
            id=self.id + ending,
            long_id=self.long_id and self.long_id + ending,
            sources=(source,),
            source_id=self.source_id or self.id,
            channel_ids=self.channel_ids[index : index + 1] or (index,),
            is_channel=True,
        )
