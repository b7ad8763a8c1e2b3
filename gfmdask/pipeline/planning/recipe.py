"""What one run can compute: the stages whose code it has, for the recordings whose audio it has."""

import functools
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from gfmdask.analysis.schema import Schema
from gfmdask.io.store.plan import Recording
from gfmdask.stages.stage import Stage, reads_audio, stages_read


@dataclass(eq=False)
class Recipe:
    stages: dict[str, Stage] = field(default_factory=dict)
    schemas: dict[str, Schema] = field(default_factory=dict)
    """Those of `stages`, each after those that it reads."""
    unstored: dict[str, Schema] = field(default_factory=dict)
    """Features that the store does not keep, which are computed whenever they are read."""
    own_settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    own_code: dict[str, bytes] = field(default_factory=dict)
    with_audio: set[str] = field(default_factory=set)
    """The ids whose audio the corpus has."""

    def __post_init__(self) -> None:
        self._due = functools.cache(self._find_due)

    def due(self, recording: Recording, ignored: Collection[str] = ()) -> tuple[str, ...]:
        """The stages that are missing and can be computed. `ignored` results count as missing."""
        done = frozenset(recording.results).difference(ignored)
        return self._due(done, recording.id in self.with_audio)

    def dependents(self, stages: Collection[str], schemas: dict[str, Schema]) -> list[str]:
        """These stages, and all that read them or read those."""
        found = list(stages)
        for name, schema in (self.unstored | schemas).items():
            if name not in found and any(each in found for each in schema.reads):
                found.append(name)
        return found

    def _find_due(self, done: frozenset[str], has_audio: bool) -> tuple[str, ...]:
        possible: list[str] = []
        for name, schema in self.schemas.items():
            has_inputs = all(each in done or each in possible for each in stages_read(schema))
            if name not in done and has_inputs and (has_audio or not reads_audio(schema)):
                possible.append(name)
        read = {each for name in possible for each in self.schemas[name].reads}
        return tuple(name for name in possible if name in read or name not in self.unstored)
