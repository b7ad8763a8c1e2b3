"""The analysis that a plan still needs, as jobs in the order that they depend on one another."""

from collections import defaultdict
from collections.abc import Iterator

from gfmdask.io.store import layout
from gfmdask.io.store.blocks import split
from gfmdask.io.store.plan import Recording, Span
from gfmdask.io.store.writer import StoreWriter
from gfmdask.pipeline.jobs.fit import Fit
from gfmdask.pipeline.jobs.ingest import Ingest
from gfmdask.pipeline.jobs.job import Job, Target
from gfmdask.pipeline.jobs.segment import Segment
from gfmdask.pipeline.placement import PARTITION_FRAMES

FIT_BLOCKS = 2
# Each stage's rough share of the time, so that progress moves evenly.
EFFORT = {"features": 3, "spectrogram": 2, "gfm": 9, "phones": 2, "speech": 1, "changes": 1}


class Backlog:
    def __init__(self, store: StoreWriter) -> None:
        self._plan = plan = store.plan
        self._target = Target.of(store)
        self._done = {stage: store.records(stage).done() for stage in plan.stages}
        self._followers: dict[Job, list[Job]] = {}
        self._partition: dict[Job, int] = {}
        self._left: dict[int, int] = defaultdict(int)
        self._waiting: dict[int, int] = {}
        self._effort: dict[Job, float] = {}

        self.ready: list[Job] = []
        self.stage_seconds: dict[str, float] = defaultdict(float)
        """The audio that each stage has yet to go through."""
        self.analysed = 0
        """Pending recordings that need no more jobs."""
        for number, recordings in plan.partitions().items():
            if pending := sum(each.status == "pending" for each in recordings):
                self._waiting[number] = pending
                self.ready += self._first_jobs(number, recordings)
                self._count_if_analysed(number)
        self.seconds = max(self.stage_seconds.values(), default=0.0)
        self._whole_effort = sum(self._effort.values())

    def share(self, job: Job) -> float:
        """A job's part of `seconds`."""
        return self.seconds * self._effort[job] / self._whole_effort

    def finish(self, job: Job) -> list[Job]:
        """Note that a job is done, and return the jobs that can start now."""
        number = self._partition.pop(job)
        self._left[number] -= 1
        self._count_if_analysed(number)
        return self._followers.pop(job, [])

    def _count_if_analysed(self, number: int) -> None:
        if not self._left[number]:
            self.analysed += self._waiting[number]

    def _first_jobs(self, number: int, recordings: list[Recording]) -> list[Job]:
        readers = {
            "features": list(self._segment_jobs(number, recordings)),
            "spectrogram": list(self._fit_jobs(number, recordings)),
        }
        missing = [stage for stage in readers if self._lacks(stage, str(number))]
        # A long recording is decoded twice, so that two workers share it from the start.
        is_long = recordings[0].spans["feature"].size > PARTITION_FRAMES
        first: list[Job] = []
        for stages in filter(None, [[stage] for stage in missing] if is_long else [missing]):
            ingest = Ingest(self._target, recordings, number, stages)
            first.append(self._add(ingest, number, stages, _duration(recordings)))
            followers = [job for stage in stages for job in readers.pop(stage)]
            # The longest go first, so that workers finish together.
            self._followers[ingest] = sorted(followers, key=lambda job: -self._effort[job])
        return first + [job for jobs in readers.values() for job in jobs]

    def _segment_jobs(self, number: int, recordings: list[Recording]) -> Iterator[Job]:
        for tier in self._plan.tiers:
            if self._lacks(tier, str(number)):
                job = Segment(self._target, recordings, number, tier)
                yield self._add(job, number, [tier], _duration(recordings))

    def _fit_jobs(self, number: int, recordings: list[Recording]) -> Iterator[Job]:
        block = layout.block_frames("frame", self._plan.settings)
        size = FIT_BLOCKS * block
        whole = Span(recordings[0].spans["frame"].start, recordings[-1].spans["frame"].stop)
        for index, within in split(*whole, size):
            if self._lacks("gfm", unit := f"{number}-{index}"):
                frames = Span(index * size + within.start, index * size + within.stop)
                inside = [each for each in recordings if _overlap(each.spans["frame"], frames)]
                seconds = _duration(recordings) * frames.size / whole.size
                yield self._add(Fit(self._target, inside, unit, frames), number, ["gfm"], seconds)

    def _lacks(self, stage: str, unit: str) -> bool:
        return stage in self._done and unit not in self._done[stage]

    def _add(self, job: Job, number: int, stages: list[str], seconds: float) -> Job:
        self._partition[job] = number
        self._left[number] += 1
        for stage in stages:
            self.stage_seconds[stage] += seconds
        self._effort[job] = seconds * sum(EFFORT[stage] for stage in stages)
        return job


def _duration(recordings: list[Recording]) -> float:
    return sum(each.duration for each in recordings)


def _overlap(a: Span, b: Span) -> bool:
    return a.start < b.stop and b.start < a.stop
