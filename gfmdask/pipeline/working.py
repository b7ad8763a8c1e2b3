"""The second half of a run: analyse what has a place, and join the tables."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

from gfmdask.errors import StoreError
from gfmdask.io.store import layout
from gfmdask.io.store.objects import PROGRESS
from gfmdask.io.store.plan import Recording
from gfmdask.io.store.writer import StoreWriter
from gfmdask.pipeline.backlog import Backlog
from gfmdask.pipeline.crew import Crew
from gfmdask.pipeline.jobs.erase import Erase
from gfmdask.pipeline.jobs.job import Job
from gfmdask.pipeline.tables import TableLayout
from gfmdask.pipeline.watcher import Watcher

PROGRESS_SECONDS = 1


class Analysis:
    """Works off the backlog. After a recording fails, it starts again from the records."""

    def __init__(
        self, store: StoreWriter, crew: Crew, listed: Sequence[Recording], watcher: Watcher
    ) -> None:
        self._store, self._crew, self._watcher = store, crew, watcher
        self._listed = listed
        self._reported_at = 0.0

    def run(self) -> None:
        self._crew.work(self._jobs, self._finish, self._fail)
        self._report()

    def _jobs(self) -> list[Job]:
        erase_vacated(self._store, self._crew)
        self._backlog = Backlog(self._store)
        self._report()
        if self._backlog.ready:
            self._watcher.begin("Analysing", self._backlog.seconds, "seconds")
        return self._backlog.ready

    def _finish(self, job: Job, _: None) -> list[Job]:
        followers = self._backlog.finish(job)
        self._watcher.advance(self._backlog.share(job))
        if time.monotonic() - self._reported_at > PROGRESS_SECONDS:
            self._report()
        return followers

    def _report(self) -> None:
        self._store.objects.write(PROGRESS, b"%d" % self._backlog.analysed)
        self._reported_at = time.monotonic()

    def _fail(self, reasons: dict[str, str]) -> None:
        self._require_replaceable(reasons)
        for name, reason in reasons.items():
            self._store.plan.fail(self._store.plan.recordings[name], reason)
        self._store.commit()

    def _require_replaceable(self, reasons: dict[str, str]) -> None:
        """Failing erases a recording's frames, which only its audio could bring back."""
        gone = reasons.keys() - {each.id for each in self._listed}
        unread = self._store.unread(self._store.plan.recordings[name] for name in gone)
        if name := min(gone - {each.id for each in unread}, default=None):
            raise StoreError(
                f"{name!r}: {reasons[name]}. Its audio is not in the corpus, so the run stops and "
                "keeps what the store holds of it. Mend the cause, or put the audio back."
            )


def erase_vacated(store: StoreWriter, crew: Crew) -> None:
    spans = defaultdict(list)
    for partition, axis, span in store.plan.vacated:
        for stage in store.plan.stages:
            if layout.AXES.get(stage) == axis:
                spans[partition, stage].append(span)
    crew.work(lambda: (Erase(crew.target, [], stage, each) for (_, stage), each in spans.items()))
    store.plan.vacated = []


def finalise(store: StoreWriter, crew: Crew, watcher: Watcher) -> None:
    """Join the tables, and only then call the recordings ok."""
    plan = store.plan
    tables = [TableLayout(store, tier) for tier in plan.tiers]
    if sum(table.withdraw() for table in tables):
        store.commit()

    def jobs() -> Iterator[Job]:
        joins = [job for table in tables for job in table.jobs()]
        if joins:
            watcher.begin("Joining tables", len(joins), "jobs")
        yield from joins

    crew.work(jobs, lambda job, result: watcher.advance(1))
    for table in tables:
        table.adopt()
    for recording in plan.pending():
        recording.status = "ok"
    store.objects.remove_unfinished()
    store.objects.remove(PROGRESS)
    store.commit()
