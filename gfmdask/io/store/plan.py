"""The plan: what a store is to hold, and where. All of its metadata follows from this."""

import gzip
import io
import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

from pydantic import TypeAdapter

from gfmdask.io.audio import Survey
from gfmdask.io.corpus.entry import Entry
from gfmdask.io.store.format import FORMAT_VERSION, check_format
from gfmdask.settings.model import TIERS, Settings

Axis = Literal["frame", "feature"]
"""The frames of the spectrogram and the GFM, or those of the features."""


class Span(NamedTuple):
    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start


class Rows(NamedTuple):
    """Where a recording's rows lie in a tier's tables. It has one boundary fewer than segments."""

    segment_start: int
    boundary_start: int
    segments: int


@dataclass(slots=True)
class Recording:
    entry: Entry
    status: Literal["ok", "failed", "pending"] = "pending"
    message: str = ""
    survey: Survey | None = None
    partition: int | None = None
    spans: dict[Axis, Span] = field(default_factory=dict)
    rows: dict[str, Rows] = field(default_factory=dict)
    """By tier, once the rows are in the tables."""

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


@dataclass
class Plan:
    settings: Settings = field(default_factory=Settings)
    stages: list[str] = field(default_factory=list)
    recordings: dict[str, Recording] = field(default_factory=dict)
    partition_count: int = 0
    lengths: dict[Axis, int] = field(default_factory=lambda: {"frame": 0, "feature": 0})
    vacated: list[tuple[int, Axis, Span]] = field(default_factory=list)
    """Frames, by partition, that no recording owns any more and that are yet to be blanked."""
    discarded: list[str] = field(default_factory=list)
    """Stages whose old results are yet to be deleted."""

    @property
    def tiers(self) -> list[str]:
        return [tier for tier in TIERS if tier in self.stages]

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

    def withhold(self) -> None:
        """Call no recording ok until the run ends."""
        for recording in self.recordings.values():
            if recording.status == "ok":
                recording.status = "pending"

    def vacate(self, recording: Recording) -> None:
        """Give up a recording's results and its place."""
        if (partition := recording.partition) is not None:
            self.vacated += [(partition, axis, span) for axis, span in recording.spans.items()]
        recording.partition, recording.spans, recording.rows = None, {}, {}

    def fail(self, recording: Recording, reason: str) -> None:
        self.vacate(recording)
        recording.status, recording.message = "failed", reason

    def to_bytes(self) -> bytes:
        """Gzipped JSON lines: the plan itself, and then a line for each recording."""
        head = _PLAN.dump_python(self, exclude={"recordings"})
        buffer = io.BytesIO()
        with io.BufferedWriter(gzip.GzipFile("", "wb", 1, buffer, mtime=0)) as lines:
            # Python's JSON, as pydantic's would turn a manifest's NaN into null.
            lines.write(f"{json.dumps({'format_version': FORMAT_VERSION, **head})}\n".encode())
            for recording in self.recordings.values():
                lines.write(f"{json.dumps(_RECORDING.dump_python(recording))}\n".encode())
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, url: str, only: str | None = None) -> Self:
        """With `only`, an id, the lines that do not hold it are not parsed."""
        mark = b"" if only is None else json.dumps(only).encode()
        with gzip.open(io.BytesIO(content)) as lines:
            head = json.loads(next(lines))
            check_format(head.pop("format_version"), url)
            plan = TypeAdapter(cls).validate_python(head)
            wanted = (json.loads(line) for line in lines if mark in line)
            recordings = map(_RECORDING.validate_python, wanted)
            plan.recordings = {each.id: each for each in recordings}
        return plan


_PLAN = TypeAdapter(Plan)
_RECORDING = TypeAdapter(Recording)
