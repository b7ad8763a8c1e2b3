"""The declaration of a stage."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias, TypeVar

import numpy as np

from gfmdask.analysis.features.stream import Features
from gfmdask.analysis.schema import Frames, Schema, Tier, Variable
from gfmdask.errors import SettingsError
from gfmdask.settings.section import Section

AUDIO, CHANNELS = "audio", "channels"
"""What a stage reads besides other stages: the mixed samples, or those over (sample, channel)."""
BLANKS = {"", "na", "n/a", "#n/a", "nan"}
"""How R, spreadsheets and pandas write a cell that has no value."""

Batch = Mapping[str, Any]
"""By variable: the next frames or rows as arrays, or a recording's measures as numbers."""

T = TypeVar("T")
OfSettings: TypeAlias = T | Callable[[Any], T]
"""A value, or a function that gives it for the stage's section of the settings."""


@dataclass(frozen=True)
class Inputs(Features):
    """What a stage is given of one recording. `arrays` has the frames of the stages it reads."""

    tiers: Mapping[str, Mapping[str, np.ndarray]] = field(default_factory=dict)
    """For each tier that it reads, the columns that hold one value a row."""
    measures: Mapping[str, Any] = field(default_factory=dict)
    sections: Mapping[str, Any] = field(default_factory=dict)
    """The settings of every stage, by name."""
    recording: str = ""
    samples: Callable[[], Iterator[np.ndarray]] = lambda: iter(())
    """Decodes the mixed audio, in pieces, for a stage that reads AUDIO and has no stream."""


class Stream(Protocol):
    def feed(self, samples: np.ndarray, *, last: bool) -> Iterator[Batch]:
        """Take the next samples of a recording, and give the frames that they complete."""


@dataclass(frozen=True, kw_only=True)
class Stage:
    name: str
    version: int
    """Raise it when the same audio and settings give other results."""
    reads: OfSettings[tuple[str, ...]]
    """AUDIO, CHANNELS, or the names of stages that are registered before this one."""
    settings: type[Section] | None = None
    """The table of the settings that has the stage's name."""
    by_recording: Mapping[str, str] = field(default_factory=dict)
    """For each column of a manifest that may override a setting, that setting's key."""

    frames: OfSettings[Frames] | None = None
    tier: OfSettings[Tier] | None = None
    measures: tuple[Variable, ...] = ()

    stream: Callable[[float, Any, list[str]], Stream] | None = None
    """For a stage that reads only the audio: a stream, from the recording's rate, the settings
    and the names of the variables that are wanted. All streams share one decoding, and stages
    with the same `stream` share the stream."""
    compute: Callable[[Inputs, Any], Iterator[Batch]] | None = None
    """For any other stage: its batches, from its inputs and its settings."""
    framewise: bool = False
    """Whether each frame needs only the same frame of its inputs, so that workers can share one
    long recording."""

    switch: str | None = None
    """The key of `[outputs]` that turns the stage on or off; tiers are chosen by `tiers`."""
    task: str = ""
    """What the dashboard calls its tasks, if not by its name."""
    core_seconds: float = 1.0
    """What an hour of audio takes on one core, roughly."""
    rows_a_second: float = 1.0
    """Of a tier, in speech, for the estimate of a store's size."""
    curve: Callable[[Features, Any, float, float], tuple[np.ndarray, np.ndarray]] | None = None
    """For `plot`: the times and values, between two times, of the curve that a tier searches."""
    origin: Literal["built-in", "user"] = "built-in"

    def schema(self, section: Section | None) -> Schema:
        reads = self.reads(section) if callable(self.reads) else self.reads
        frames = self.frames(section) if callable(self.frames) else self.frames
        tier = self.tier(section) if callable(self.tier) else self.tier
        return Schema(self.name, self.version, self.origin, reads, frames, tier, self.measures)

    def section(self, values: Mapping[str, Any]) -> Section:
        """Its settings, with `values` over the defaults."""
        try:
            return (self.settings or Section).checked(values)
        except SettingsError as error:
            raise SettingsError(f"[{self.name}] {error}") from None

    def overrides(self, cells: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that a recording's row of the manifest gives. A blank cell gives none."""
        given = ((key, cells.get(column, "")) for column, key in self.by_recording.items())
        return {key: cell for key, cell in given if str(cell).strip().lower() not in BLANKS}

    def for_recording(self, section: Section | None, cells: Mapping[str, Any]) -> Section | None:
        if section is not None and (overrides := self.overrides(cells)):
            return self.section(dict(section) | overrides)
        return section


def reads_audio(schema: Schema) -> bool:
    return AUDIO in schema.reads or CHANNELS in schema.reads


def stages_read(schema: Schema) -> list[str]:
    return [name for name in schema.reads if name not in (AUDIO, CHANNELS)]
