"""The analysis that a plan still needs, as jobs in the order that they depend on one another."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from gfmdask.io.store import layout
from gfmdask.io.store.blocks import Span, split
from gfmdask.io.store.plan import Plan, Recording, Result
from gfmdask.pipeline.jobs.analyse import Analyse, Results
from gfmdask.pipeline.jobs.job import Target
from gfmdask.pipeline.planning import placement
from gfmdask.pipeline.planning.recipe import Recipe

PART_BLOCKS = 2  # Of a framewise stage, in a job of its own.
LONGEST_JOB_SECONDS = 40  # A kill loses what a job has done, so longer work is divided.
MOST_SHARERS = 8  # A partition of short recordings takes seconds, so only the last few are divided.


@dataclass
class Partition:
    """One that has work left."""

    number: int
    recordings: list[Recording]
    wanted: dict[str, frozenset[str]]
    core_seconds: float
    waiting: list[Analyse] = field(default_factory=list)
    """Jobs whose inputs are not ready."""
    jobs_left: Counter[str] = field(default_factory=Counter)
    """By stage."""
    parts: dict[str, dict[str, Result]] = field(default_factory=dict)
    """What the finished jobs of each stage gave, until its last one ends."""


class Backlog:
    def __init__(self, plan: Plan, recipe: Recipe) -> None:
        self._plan, self._recipe = plan, recipe
        self.partitions: dict[int, Partition] = {}
        self.stage_seconds: dict[str, float] = defaultdict(float)
        """The audio that each stage has yet to go through."""
        self.seconds = 0.0
        """The audio that any stage has."""
        for number, recordings in plan.partitions().items():
            alike = defaultdict(list)
            for recording in recordings:
                alike[recipe.due(recording)].append(recording)
            if any(alike):
                self.partitions[number] = self._partition(number, recordings, alike)
        self.core_seconds = self.effort(self.stage_seconds)

    def effort(self, stage_seconds: dict[str, float]) -> float:
        """In seconds of one core."""
        stages = self._recipe.stages
        return sum(stages[name].core_seconds * each for name, each in stage_seconds.items()) / 3600

    def first_jobs(
        self, target: Target, threads: Callable[[], int], divided: Collection[int]
    ) -> Iterator[Analyse]:
        """One job does a whole partition, unless workers would stand idle or it is `divided`."""
        left = self.core_seconds
        for partition in list(self.partitions.values()):
            is_long = partition.recordings[0].spans["feature"].size > placement.PARTITION_FRAMES
            sharers = threads() if is_long else min(threads(), MOST_SHARERS)
            left -= partition.core_seconds
            # Other workers must have as much to do meanwhile.
            whole = left + 1e-6 >= (sharers - 1) * partition.core_seconds
            whole &= (
                partition.core_seconds < LONGEST_JOB_SECONDS and partition.number not in divided
            )
            steps = [list(partition.wanted)] if whole else self._steps(partition, is_long)
            partition.waiting = [
                job for step in steps for job in self._jobs(target, partition, step)
            ]
            partition.jobs_left.update(name for job in partition.waiting for name in job.wanted)
            yield from self._ready(partition)

    def finish(self, job: Analyse, results: Results) -> tuple[list[Recording], list[Analyse]]:
        """Put a job's results in the plan. Give the recordings that changed, and the next jobs."""
        partition, changed = self.partitions[job.partition], dict[str, Result]()
        partition.jobs_left.subtract(job.wanted.keys())
        for name, found in results.items():
            # A recording that spans several jobs fails if it does in any.
            earlier = partition.parts.pop(name, {})
            found = earlier | found | {key: each for key, each in earlier.items() if each.error}
            if partition.jobs_left[name]:
                partition.parts[name] = found
            else:
                self._plan.record(name, found)
                changed |= found
        if not partition.jobs_left.total():
            del self.partitions[job.partition]
        return [self._plan.recordings[key] for key in changed], self._ready(partition)

    def job_seconds(self, job: Analyse) -> dict[str, float]:
        """The audio that a job takes through each of its stages."""
        share = {
            each.id: each.duration * (self._share_of_part(job, each) if job.part else 1)
            for each in job.recordings
        }
        sums = {ids: sum(map(share.__getitem__, ids)) for ids in set(job.wanted.values())}
        return {name: sums[ids] for name, ids in job.wanted.items()}

    def _partition(
        self,
        number: int,
        recordings: list[Recording],
        alike: dict[tuple[str, ...], list[Recording]],
    ) -> Partition:
        """`alike` has its recordings by the stages that they need."""
        wanted: dict[str, frozenset[str]] = {}
        core_seconds = 0.0
        for stages, group in alike.items():
            ids, seconds = (
                frozenset(each.id for each in group),
                sum(each.duration for each in group),
            )
            self.seconds += seconds * bool(stages)
            core_seconds += self.effort(dict.fromkeys(stages, seconds))
            for name in stages:
                wanted[name] = wanted[name] | ids if name in wanted else ids
                self.stage_seconds[name] += seconds
        in_order = {name: wanted[name] for name in self._recipe.schemas if name in wanted}
        return Partition(number, recordings, in_order, core_seconds)

    def _steps(self, partition: Partition, is_long: bool) -> list[list[str]]:
        """The stages that must share a job, or that gain by it."""
        stages = self._recipe.stages
        steps: dict[object, list[str]] = defaultdict(list)
        in_scratch = not self._recipe.unstored.keys().isdisjoint(partition.wanted)
        # A long recording is decoded twice, so that a framewise stage starts before the rest ends.
        framewise = [name for name in partition.wanted if is_long and stages[name].framewise]
        urgent = {each for name in framewise for each in self._recipe.schemas[name].reads}
        for name in partition.wanted:
            is_shared = in_scratch or (stages[name].stream and name not in urgent)
            steps[None if is_shared else name].append(name)
        return list(steps.values())

    def _jobs(self, target: Target, partition: Partition, step: list[str]) -> Iterator[Analyse]:
        wanted = {name: partition.wanted[name] for name in step}
        frames = self._recipe.schemas[step[0]].frames
        if len(step) > 1 or not (frames and self._recipe.stages[step[0]].framewise):
            yield Analyse(target, partition.recordings, partition.number, wanted)
            return
        size, axis = (
            PART_BLOCKS * layout.block_frames(frames.axis, self._plan.settings),
            frames.axis,
        )
        parts = defaultdict(list)
        for recording in partition.recordings:
            for number, _ in split(*recording.spans[axis], size):
                parts[number].append(recording)
        for number, inside in parts.items():
            if ids := wanted[step[0]].intersection(each.id for each in inside):
                part = Span(number * size, (number + 1) * size)
                yield Analyse(target, inside, partition.number, {step[0]: ids}, part)

    def _ready(self, partition: Partition) -> list[Analyse]:
        """Take the jobs whose inputs are done. The longest go first, so workers finish together."""

        def is_ready(job: Analyse) -> bool:
            reads = (each for name in job.wanted for each in self._recipe.schemas[name].reads)
            return not any(partition.jobs_left[each] for each in reads if each not in job.wanted)

        ready = list(filter(is_ready, partition.waiting))
        partition.waiting = [job for job in partition.waiting if not is_ready(job)]
        return (
            sorted(ready, key=lambda job: -self.effort(self.job_seconds(job)))
            if ready[1:]
            else ready
        )

    def _share_of_part(self, job: Analyse, recording: Recording) -> float:
        frames = self._recipe.schemas[next(iter(job.wanted))].frames
        assert frames is not None
        span = recording.spans[frames.axis]
        return span.within(job.part or span).size / span.size
