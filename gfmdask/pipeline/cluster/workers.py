"""The workers of one run. They are called only once there is work, and see it through."""

import contextlib
import functools
import itertools
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from distributed import Client, KilledWorker, performance_report

from gfmdask.errors import AudioError, ClusterError, DamageError, SettingsError
from gfmdask.io.corpus import Entry
from gfmdask.io.names import unused
from gfmdask.io.store.plan import Recording
from gfmdask.io.store.writer import DryWriter, StoreWriter
from gfmdask.io.urls import Location
from gfmdask.pipeline.cluster import connection
from gfmdask.pipeline.cluster.blame import Fault, culprits
from gfmdask.pipeline.cluster.dashboard import Dashboard
from gfmdask.pipeline.cluster.dispatch import Dispatcher, OnDone, OnTick
from gfmdask.pipeline.cluster.remote import NOTICES, Requirements, build, is_visible
from gfmdask.pipeline.cluster.stalls import StallWatch
from gfmdask.pipeline.jobs.inspect import Inspection, in_batches
from gfmdask.pipeline.jobs.job import Job, Target
from gfmdask.pipeline.watcher import Watcher

FRUITLESS_ROUNDS = {True: 10, False: 3}  # Lost workers get more patience than errors do.
FILES_A_JOB = 500
SECONDS_A_WORKER = 600  # Less audio than this is done before another worker has started.
MOST_WORKERS = 1024


@dataclass(frozen=True)
class Cluster:
    """Where the workers come from: a client, a scheduler's address, or else this machine."""

    client: Client | str | None = None
    workers: int | None = None
    report: Path | None = None
    in_process: bool = False
    """Whether jobs run one after another in this process, with no workers."""

    @classmethod
    def checked(
        cls, client: Client | str | None, workers: int | None, report: Location | None = None
    ) -> Self:
        usable = (
            isinstance(client, Client) and client.status == "running" and not client.asynchronous
        )
        if not (usable or client is None or (isinstance(client, str) and client)):
            raise SettingsError(
                f"client = {client!r}: must be a scheduler's address, or a Dask Client that is "
                "open and not asynchronous, such as cluster.get_client()"
            )
        if workers is not None and client is not None:
            raise SettingsError(
                "workers is the size of a local cluster, so it cannot go with another"
            )
        if not (
            workers is None or (isinstance(workers, Integral) and 1 <= workers <= MOST_WORKERS)
        ):
            raise SettingsError(
                f"workers = {workers!r}: must be an integer from 1 to {MOST_WORKERS}"
            )
        if report is not None and not os.access(f"{Path(report).parent}/", os.W_OK):
            raise SettingsError(f"cannot write the performance report in {Path(report).parent}")
        return cls(client, workers, None if report is None else Path(report))

    def unless_small(self, is_small: bool) -> "Cluster":
        return IN_PROCESS if is_small and self == Cluster() else self


IN_PROCESS = Cluster(in_process=True)


class Workers(contextlib.ExitStack):
    def __init__(
        self, cluster: Cluster, store: StoreWriter, watcher: Watcher, entries: Sequence[Entry] = ()
    ) -> None:
        super().__init__()
        self._cluster, self._store, self._watcher, self._entries = cluster, store, watcher, entries
        self._may_write, self._expected = False, 1
        self._barred: list[str] = []

    @property
    def threads(self) -> int:
        """With those of local workers that are still starting."""
        return 1 if self._cluster.in_process else max(self._dispatcher.threads, self._expected)

    def work(
        self,
        jobs: Callable[[], Iterable[Job]],
        on_done: OnDone,
        on_faults: Callable[[list[Fault]], None] = lambda faults: None,
        on_tick: OnTick = lambda: (),
        is_retried: Callable[[Job], bool] = lambda job: False,
    ) -> None:
        """Run what `jobs` says is left until it is all done, or its recordings are at fault."""
        fruitless = 0

        def done(job: Job, result: Any) -> Iterable[Job] | None:
            nonlocal fruitless
            fruitless = 0
            return on_done(job, result)

        while troubled := self._run(jobs(), done, on_tick):
            for error in troubled.values():
                if isinstance(error, DamageError):
                    raise error
            if not (suspects := [job for job in troubled if not is_retried(job)]):
                continue
            self._watcher.note("Some work went wrong. Trying its recordings one at a time.")
            if faults := culprits(self._dispatcher, suspects):
                on_faults(faults)
                continue
            fruitless += 1
            job, error = suspects[0], troubled[suspects[0]]
            if fruitless >= FRUITLESS_ROUNDS[isinstance(error, KilledWorker)]:
                raise ClusterError(f"{job.name} keeps failing, with no recording at fault: {error}")

    def run_all(
        self,
        phase: str,
        jobs: Sequence[Job],
        on_result: Callable[[Any], None] = lambda result: None,
    ) -> None:
        """Run jobs that depend on no other."""
        left = dict.fromkeys(jobs)

        def done(job: Job, result: Any) -> None:
            del left[job]
            on_result(result)
            self._watcher.advance(1)

        if left:
            self._watcher.begin(phase, len(left), "jobs")
            self.work(lambda: list(left), done)

    def inspect(
        self,
        kind: type[Inspection],
        recordings: Iterable[Recording],
        on_finding: Callable[[Recording, Any], None],
    ) -> None:
        """Look at files on the workers. A finding may be an AudioError."""
        left = {each.id: each for each in recordings}
        if not left:
            return
        size, target = (
            max(1, min(FILES_A_JOB, len(left) // (8 * self.threads))),
            Target.of(self._store),
        )

        def jobs() -> Iterable[Job]:
            return (kind(target, batch) for batch in in_batches(list(left.values()), size))

        def found(findings: Iterable[tuple[str, Any]]) -> None:
            for name, finding in findings:
                on_finding(left.pop(name), finding)
                self._watcher.advance(1)

        self._watcher.begin(kind.phase, len(left), "files")
        self.work(
            jobs,
            lambda job, findings: found(findings),
            lambda faults: found((each.recording.id, AudioError(each.reason)) for each in faults),
        )

    def expect(self, seconds: float) -> None:
        """A local cluster of no given size grows to suit the audio."""
        if self._cluster.client is None and self._cluster.workers is None and seconds:
            local = self._dispatcher.client.cluster
            wanted = min(connection.MOST_LOCAL_WORKERS, math.ceil(seconds / SECONDS_A_WORKER))
            self._expected = max(wanted, len(local.worker_spec))
            local.scale(self._expected)

    def report(self, shares: Mapping[str, float]) -> None:
        """Show on the dashboard how much of each stage is done, from 0 to 1."""
        self._dashboard.update(shares)

    def _run(self, jobs: Iterable[Job], on_done: OnDone, on_tick: OnTick) -> dict[Job, Exception]:
        jobs = iter(jobs)
        if (first := next(jobs, None)) is None:
            return {}
        jobs = itertools.chain([first], jobs)
        if not self._cluster.in_process:
            return self._dispatcher.run(jobs, on_done, on_tick)
        self._allow_writing()
        for job in jobs:
            on_done(job, job.run())
        return {}

    def _allow_writing(self) -> None:
        if not (self._may_write or isinstance(self._store, DryWriter)):
            self._store.allow_workers()
            self.callback(self._store.stop_workers)
            self._may_write = True

    @functools.cached_property
    def _dispatcher(self) -> Dispatcher:
        client = self._client()
        self.enter_context(connection.loss_reported(client))
        self._watcher.note(f"Dashboard: {client.dashboard_link}")
        if not client.nthreads():
            self._watcher.note("Waiting for a worker to join the cluster.")
            connection.await_worker(client)
        self._allow_writing()
        required = self._requirements()
        connection.check_cluster(client, required)
        tell_once = functools.cache(self._watcher.note)
        client.subscribe_topic(NOTICES, lambda event: tell_once(event[1]))
        self.callback(connection.stop_listening, client, NOTICES)
        if self._cluster.report:
            report = unused(self._cluster.report)  # A resumed run keeps the earlier report.
            self.enter_context(client.as_current())
            self.callback(self._watcher.note, f"Performance report: {report}")
            self.enter_context(performance_report(str(report), mode="inline"))
        stalls = StallWatch(client, self._watcher, self._bar)
        return Dispatcher(client, required, stalls, may_grow=self._cluster.client is not None)

    @functools.cached_property
    def _dashboard(self) -> Dashboard:
        return self.enter_context(contextlib.closing(Dashboard(self._dispatcher.client)))

    def _bar(self, worker: str) -> None:
        """A worker that was given up may wake, and must then write nothing."""
        self._barred.append(worker)
        if self._may_write:
            self._store.allow_workers(*self._barred)

    def _client(self) -> Client:
        given = self._cluster.client
        if isinstance(given, str):
            return self.enter_context(connection.connect(given))
        if given is not None:
            return given
        workers = min(
            connection.MOST_LOCAL_WORKERS, len(self._entries) or connection.MOST_LOCAL_WORKERS
        )
        return self.enter_context(connection.local_cluster(self._cluster.workers or workers))

    def _requirements(self) -> Requirements:
        spread = self._entries[:: max(1, len(self._entries) // 3)]
        paths = tuple(filter(is_visible, (each.path for entry in spread for each in entry.sources)))
        store, run = self._store.objects.url, self._store.run
        return Requirements(build(), store, run if self._may_write else None, paths)
