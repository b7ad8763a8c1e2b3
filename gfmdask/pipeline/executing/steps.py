"""Work off the backlog."""

import gc
import time
from collections.abc import Iterable
from typing import Any

from gfmdask.io.store.plan import Recording, Result
from gfmdask.io.store.writer import StoreWriter
from gfmdask.pipeline.cluster.blame import Fault
from gfmdask.pipeline.cluster.workers import Workers
from gfmdask.pipeline.executing.backlog import Backlog
from gfmdask.pipeline.executing.showing import Showing
from gfmdask.pipeline.jobs.analyse import Analyse
from gfmdask.pipeline.jobs.job import Job, Target
from gfmdask.pipeline.jobs.warm_up import WarmUp, warm_mark
from gfmdask.pipeline.planning.recipe import Recipe
from gfmdask.pipeline.watcher import Watcher

JOURNAL_SECONDS = 1  # A kill loses the jobs that ended within this time, besides those that run.
REPORT_SECONDS = 5  # Between two updates of the dashboard, which a shorter run is spared.
COLLECT_AFTER = 100_000  # New objects. Each collection looks through a large plan again.


class Execution:
    """After any trouble, it starts again from what the plan lacks."""

    def __init__(
        self, store: StoreWriter, workers: Workers, recipe: Recipe, watcher: Watcher
    ) -> None:
        self._store, self._workers, self._recipe, self._watcher = store, workers, recipe, watcher
        self._target = Target.of(store, recipe)
        self._divided: set[int] = set()
        """Partitions whose stages run one by one, to learn which of them goes wrong."""
        self._unnoted: dict[str, Recording] = {}
        self._noted_at = 0.0

    def run(self, backlog: Backlog) -> None:
        self._warm_up(backlog)
        self._stage_totals, self._reported_at = dict(backlog.stage_seconds), time.monotonic()
        self._first: Backlog | None = backlog
        thresholds = gc.get_threshold()
        gc.set_threshold(COLLECT_AFTER)
        try:
            self._workers.work(self._jobs, self._finish, self._fail, self._tick, self._divide)
        finally:
            gc.set_threshold(*thresholds)
            self._note()

    def _warm_up(self, backlog: Backlog) -> None:
        built_in = (self._recipe.stages[name] for name in backlog.stage_seconds)
        cold = [
            each
            for each in built_in
            if each.origin == "built-in" and not warm_mark(each.name).exists()
        ]
        if len(cold) > 1 and self._workers.threads > 1:
            cold.sort(key=lambda each: -each.core_seconds)  # The costliest have the most code.
            self._workers.run_all(
                "Compiling", [WarmUp(self._target, [], each.name) for each in cold]
            )
            for stage in cold:
                warm_mark(stage.name).touch()

    def _jobs(self) -> Iterable[Job]:
        self._backlog, self._first = self._first or Backlog(self._store.plan, self._recipe), None
        self._showing = Showing(self._store, self._target, self._backlog)
        if self._backlog.partitions:
            self._watcher.begin("Analysing", self._backlog.seconds, "seconds")
        return self._backlog.first_jobs(self._target, lambda: self._workers.threads, self._divided)

    def _finish(self, job: Job, results: Any) -> Iterable[Job]:
        if not isinstance(job, Analyse):
            self._showing.finish(job)
            return ()
        backlog = self._backlog
        changed, followers = backlog.finish(job, results)
        self._unnoted |= {each.id: each for each in changed}
        seconds = backlog.job_seconds(job)
        for name, done in seconds.items():
            backlog.stage_seconds[name] -= done
        self._watcher.advance(backlog.seconds * backlog.effort(seconds) / backlog.core_seconds)
        return followers

    def _tick(self) -> Iterable[Job]:
        if time.monotonic() - self._noted_at > JOURNAL_SECONDS:
            self._note()
        if time.monotonic() - self._reported_at > REPORT_SECONDS:
            left, totals = self._backlog.stage_seconds, self._stage_totals.items()
            self._workers.report({name: 1 - left.get(name, 0) / total for name, total in totals})
            self._reported_at = time.monotonic()
        return self._showing.start() if self._backlog.partitions else ()

    def _note(self) -> None:
        if changed := list(self._unnoted.values()):
            self._unnoted = {}
            self._store.note(changed)
        self._noted_at = time.monotonic()

    def _divide(self, job: Job) -> bool:
        """Whether a job that went wrong is to be tried again, a stage at a time."""
        if not isinstance(job, Analyse) or job.name != "analyse" or job.partition in self._divided:
            return False
        self._divided.add(job.partition)
        return True

    def _fail(self, faults: list[Fault]) -> None:
        """A recording that cannot be decoded fails whole, unless it has results to lose."""
        plan = self._store.plan
        for job, recording, reason in faults:
            assert isinstance(job, Analyse)
            stages = [name for name, ids in job.wanted.items() if recording.id in ids]
            decodes = any(self._recipe.stages[name].stream for name in stages)
            if decodes and not any(map(recording.has, plan.computed(recording))):
                plan.fail(recording, reason)
            elif recording.partition is not None:
                for name in plan.stages.keys() & stages:
                    plan.record(name, {recording.id: Result(plan.stages[name].version, reason)})
        self._store.commit()
