"""The plan: what a store is to hold, where, and how far each recording has come in each stage.

It is the one owner of status. All metadata, and the group `recordings`, follow from it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from gfmdask.analysis.schema import Axis, Schema
from gfmdask.io.audio import Survey
from gfmdask.io.corpus.entry import Entry
from gfmdask.io.store.blocks import Span
from gfmdask.stages.settings import Settings


class Result(NamedTuple):
    """What came of one stage on one recording."""

    version: int
    error: str = ""
    rows: int = 0
    file: int = -1
    """The number of the staged file that holds those rows."""
    segment_start: int = -1
    """The first of those rows in the tier's table, once they are there."""
    boundary_start: int = -1
    measures: dict[str, Any] | None = None
    digest: str = ""
    """For imported labels, that of the audio at the time."""


@dataclass(slots=True)
class Recording:
    entry: Entry
    error: str = ""
    """Why its audio cannot be analysed at all."""
    survey: Survey | None = None
    partition: int | None = None
    spans: dict[Axis, Span] = field(default_factory=dict)
    results: dict[str, Result] = field(default_factory=dict)
    """By stage. A stage that is not here is yet to be computed."""
    shown: bool = False
    """Whether readers see its results. They first do when all its stages are finished."""
    redoing: bool = False
    """Whether results that readers once saw are being replaced."""
    moving: bool = False
    """Whether rows that readers once saw are out of a table, until they are joined again."""

    @property
    def id(self) -> str:
        return self.entry.id

    @property
    def surveyed(self) -> Survey:
        assert self.survey is not None, "only surveyed recordings are analysed"
        return self.survey

    @property
    def duration(self) -> float:
        return self.surveyed.samples / self.surveyed.rate

    @property
    def status(self) -> Literal["ok", "failed", "pending"]:
        if self.error:
            return "failed"
        if self.redoing or self.moving or not self.shown:
            return "pending"
        return "failed" if any(each.error for each in self.results.values()) else "ok"

    @property
    def failure(self) -> str:
        """Why it failed, if it did. Stages that failed for one reason are named together."""
        stages = defaultdict(list)
        for name, result in self.results.items():
            if result.error:
                stages[result.error].append(name)
        reasons = (f"{', '.join(sorted(names))}: {error}" for error, names in stages.items())
        return self.error or "; ".join(sorted(reasons))

    def show(self) -> None:
        """All its stages are finished, and their rows are joined."""
        self.shown, self.redoing, self.moving = True, False, False

    def has(self, stage: str) -> bool:
        """Whether a stage has been computed for it, with no error."""
        return (result := self.results.get(stage)) is not None and not result.error


@dataclass
class Plan:
    settings: Settings = field(default_factory=Settings)
    own_settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Those of the user's own stages."""
    stages: dict[str, Schema] = field(default_factory=dict)
    """Each comes after those that it reads."""
    keeps_features: bool = True
    shard: tuple[int, int] | None = None
    """Which part of a corpus the store takes, from 1, and of how many."""
    recordings: dict[str, Recording] = field(default_factory=dict)
    partition_count: int = 0
    lengths: dict[Axis, int] = field(default_factory=lambda: {"frame": 0, "feature": 0})
    page: int = 8192
    """Rows in a chunk of `recordings`."""
    arrays: dict[str, str] = field(default_factory=dict)
    """The type of each array that is gfmdask's, by path. Any other array is the user's."""

    # The rest is what an interrupted run has left to do.
    journal: str = ""
    """The folder of the journal that continues this plan; empty once a run has ended."""
    vacated: list[tuple[int, dict[Axis, Span]]] = field(default_factory=list)
    """Frames, by partition, that no recording owns any more and that are yet to be erased."""
    untidy: list[str] = field(default_factory=list)
    """Tiers whose tables may hold rows that no recording owns."""
    obsolete: list[str] = field(default_factory=list)
    """Arrays and folders of staged rows that are yet to be deleted."""
    shifted: bool = False
    """Whether rows of `recordings` were dropped, and the user's columns are yet to follow."""
    removing: list[str] = field(default_factory=list)
    """Recordings whose results are being erased, and whose rows then go too."""

    @property
    def tiers(self) -> list[str]:
        return [name for name, schema in self.stages.items() if schema.tier]

    @property
    def all_settings(self) -> dict[str, dict[str, Any]]:
        return self.settings.model_dump(mode="json") | self.own_settings

    def pending(self) -> list[Recording]:
        return [each for each in self.recordings.values() if each.status == "pending"]

    def partitions(self) -> dict[int, list[Recording]]:
        """The recordings that have a place, in the order of their frames."""
        placed = [each for each in self.recordings.values() if each.partition is not None]
        partitions = defaultdict(list)
        for recording in sorted(placed, key=lambda each: each.spans["feature"]):
            assert recording.partition is not None
            partitions[recording.partition].append(recording)
        return dict(partitions)

    def computed(self, recording: Recording) -> list[str]:
        """The stages of which a recording has a result, but for the tiers that were imported."""
        return [name for name in recording.results if self.stages[name].origin != "import"]

    def is_unfinished(self) -> bool:
        return bool(self.journal or self.vacated or self.untidy or self.pending())

    def record(self, stage: str, results: Mapping[str, Result]) -> None:
        """Note a stage's results, by id. One that failed may have left frames to be erased."""
        for name, result in results.items():
            recording = self.recordings[name]
            recording.results[stage] = result
            if result.error and recording.partition is not None:
                self.vacated.append((recording.partition, dict(recording.spans)))

    def unjoin(self, recording: Recording, tier: str) -> None:
        """Take a recording's rows out of a tier's tables, until they are joined again."""
        result = recording.results[tier]
        recording.results[tier] = result._replace(segment_start=-1, boundary_start=-1)
        recording.moving = recording.shown
        self.mark_untidy(tier)

    def withdraw(self, recording: Recording, stages: Iterable[str]) -> None:
        """Give up some of a recording's results."""
        for name in list(stages):
            if recording.results.pop(name, None) and self.stages[name].tier:
                self.mark_untidy(name)

    def mark_untidy(self, tier: str) -> None:
        if tier not in self.untidy:
            self.untidy.append(tier)

    def vacate(self, recording: Recording) -> None:
        """Give up a recording's place, and all that was computed from its audio."""
        if recording.partition is not None:
            self.vacated.append((recording.partition, recording.spans))
        self.withdraw(recording, self.computed(recording))
        recording.partition, recording.spans = None, {}
        recording.shown = recording.redoing = recording.moving = False

    def fail(self, recording: Recording, reason: str) -> None:
        self.vacate(recording)
        recording.error = reason

    def remove(self, recording: Recording) -> None:
        """Its row stays until its results are erased, so that a kill cannot leave them behind."""
        self.fail(recording, "it is being removed")
        self.withdraw(recording, recording.results)
        self.removing.append(recording.id)

    def last_file(self, tier: str) -> int:
        """The highest number among the staged files that hold a tier's rows, or -1."""
        results = (each.results.get(tier) for each in self.recordings.values())
        return max((each.file for each in results if each), default=-1)

    def table_lengths(self, tier: str) -> dict[str, int]:
        results = (each.results.get(tier) for each in self.recordings.values())
        joined = (each for each in results if each and each.rows and each.segment_start >= 0)
        if (last := max(joined, key=lambda each: each.segment_start, default=None)) is None:
            return {"segments": 0, "boundaries": 0}
        return {
            "segments": last.segment_start + last.rows,
            "boundaries": last.boundary_start + last.rows - 1,
        }
