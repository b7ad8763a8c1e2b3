"""Let readers see the recordings that a run has finished, while it goes on."""

import time

from gfmdask.io.store.writer import StoreWriter
from gfmdask.pipeline.executing.backlog import Backlog
from gfmdask.pipeline.finalising.tables import TierLayout
from gfmdask.pipeline.jobs.job import Job, Target
from gfmdask.pipeline.jobs.join import Join

SHOW_SECONDS = 15
SHOWING_SHARE = 0.04  # Of the client's time, at most. A very large store is shown less often.


class Showing:
    """Every so often, joins the rows of finished partitions to the tables, and then shows them."""

    def __init__(self, store: StoreWriter, target: Target, backlog: Backlog) -> None:
        self._store, self._target, self._backlog = store, target, backlog
        self._unshown = {
            number: recordings
            for number, recordings in store.plan.partitions().items()
            if number in backlog.partitions or any(each.status == "pending" for each in recordings)
        }
        self._held_back: set[int] = set()
        self._due_at = time.monotonic() + SHOW_SECONDS
        self._joins: set[Job] = set()

    def start(self) -> list[Join]:
        """The jobs that must come first, if it is time to show more."""
        if self._joins or (started := time.monotonic()) < self._due_at:
            return []
        self._recordings = [each for number in self._next() for each in self._unshown.pop(number)]
        self._due_at = started + SHOW_SECONDS
        if not self._recordings:
            return []
        self._tables = [TierLayout(self._store.plan, tier) for tier in self._store.plan.tiers]
        for table in self._tables:
            table.append(self._recordings)
        joins = [job for table in self._tables for job in table.jobs(self._target)]
        self._joins, self._spent = set(joins), time.monotonic() - started
        if not joins:
            self._show()
        return joins

    def finish(self, job: Job) -> None:
        self._joins.remove(job)
        if not self._joins:
            self._show()

    def _next(self) -> list[int]:
        """Rows that are joined in order need never move, so those out of order wait one turn."""
        unfinished = self._backlog.partitions
        finished = [number for number in self._unshown if number not in unfinished]
        slow = min(unfinished, default=self._store.plan.partition_count)
        is_stuck = any(number > slow for number in self._held_back)
        chosen = [number for number in finished if number < slow or is_stuck]
        self._held_back = set(finished).difference(chosen)
        return chosen

    def _show(self) -> None:
        started = time.monotonic()
        for table in self._tables:
            table.adopt()
        for recording in self._recordings:
            recording.show()
        self._store.show(self._recordings)
        spent = self._spent + time.monotonic() - started
        self._due_at = max(self._due_at, started + spent / SHOWING_SHARE)
