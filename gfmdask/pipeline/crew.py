"""The workers of one run. They are called only once there is work, and see it through."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, performance_report

from gfmdask.errors import AudioError, ClusterError
from gfmdask.io.corpus import Entry
from gfmdask.io.names import unused
from gfmdask.io.store.plan import Recording
from gfmdask.io.store.writer import StoreWriter
from gfmdask.pipeline import cluster
from gfmdask.pipeline.blame import culprits
from gfmdask.pipeline.dispatch import Dispatcher, OnDone
from gfmdask.pipeline.jobs.inspect import Inspection
from gfmdask.pipeline.jobs.job import Job, Target
from gfmdask.pipeline.remote import NOTICES, Site, build, is_visible
from gfmdask.pipeline.watcher import Watcher

FRUITLESS_ROUNDS = {True: 10, False: 3}  # Lost workers get more patience than errors do.
FILES_A_JOB = 500
SECONDS_A_WORKER = 600  # Less audio than this is done before another worker has started.


@dataclass(frozen=True)
class Hire:
    """Where the workers come from."""

    client: Client | str | None
    workers: int | None
    report: Path | None


class Crew(contextlib.ExitStack):
    def __init__(
        self, hire: Hire, store: StoreWriter, entries: Sequence[Entry], watcher: Watcher
    ) -> None:
        super().__init__()
        self._hire, self._store, self._entries, self._watcher = hire, store, entries, watcher

    @property
    def target(self) -> Target:
        return Target.of(self._store)

    def work(
        self,
        jobs: Callable[[], Iterable[Job]],
        on_done: OnDone = lambda job, result: None,
        on_faults: Callable[[dict[str, str]], None] = lambda reasons: None,
    ) -> None:
        """Run what `jobs` says is left until it is all done, or its recordings are at fault."""
        fruitless = 0

        def done(job: Job, result: Any) -> Iterable[Job] | None:
            nonlocal fruitless
            fruitless = 0
            self._store.check_claim()
            return on_done(job, result)

        while (left := list(jobs())) and (troubled := self._dispatcher.run(left, done)):
            self._watcher.note("Some work went wrong. Trying its recordings one at a time.")
            if reasons := culprits(self._dispatcher, troubled):
                on_faults(reasons)
                continue
            fruitless += 1
            job, error = next(iter(troubled.items()))
            if fruitless >= FRUITLESS_ROUNDS[isinstance(error, KilledWorker)]:
                raise ClusterError(f"{job.name} keeps failing, with no recording at fault: {error}")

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
        size = max(1, min(FILES_A_JOB, len(left) // (8 * self._dispatcher.threads)))

        def jobs() -> Iterable[Job]:
            files = list(left.values())
            return (kind(self.target, files[at : at + size]) for at in range(0, len(files), size))

        def found(findings: Iterable[tuple[str, Any]]) -> None:
            for name, finding in findings:
                on_finding(left.pop(name), finding)
                self._watcher.advance(1)

        self._watcher.begin(kind.phase, len(left), "files")
        self.work(
            jobs,
            lambda job, findings: found(findings),
            lambda reasons: found((name, AudioError(why)) for name, why in reasons.items()),
        )

    def expect(self, seconds: float) -> None:
        """A local cluster of no given size grows to suit the audio."""
        if self._hire.client is None and self._hire.workers is None and seconds:
            local = self._dispatcher.client.cluster
            wanted = min(cluster.MOST_LOCAL_WORKERS, math.ceil(seconds / SECONDS_A_WORKER))
            local.scale(max(wanted, len(local.worker_spec)))

    @functools.cached_property
    def _dispatcher(self) -> Dispatcher:
        client = self._client()
        self.enter_context(cluster.loss_reported(client))
        self._watcher.note(f"Dashboard: {client.dashboard_link}")
        if not client.nthreads():
            self._watcher.note("Waiting for a worker to join the cluster.")
            cluster.await_worker(client)
        site = self._site()
        cluster.check_cluster(client, site)
        tell_once = functools.cache(self._watcher.note)
        client.subscribe_topic(NOTICES, lambda event: tell_once(event[1]))
        self.callback(cluster.stop_listening, client, NOTICES)
        if self._hire.report:
            report = unused(self._hire.report)  # A resumed run keeps the earlier report.
            self.enter_context(client.as_current())
            self.callback(self._watcher.note, f"Performance report: {report}")
            self.enter_context(performance_report(str(report), mode="inline"))
        return Dispatcher(client, site)

    def _client(self) -> Client:
        given = self._hire.client
        if isinstance(given, str):
            return self.enter_context(cluster.connect(given))
        if given is not None:
            return given
        workers = self._hire.workers or min(cluster.MOST_LOCAL_WORKERS, len(self._entries) or 1)
        return self.enter_context(cluster.local_cluster(workers))

    def _site(self) -> Site:
        objects, marker = self._store.objects, self._store.marker
        objects.write(marker, b"")
        self.callback(objects.remove, marker)
        spread = self._entries[:: max(1, len(self._entries) // 3)]
        paths = (source.path for entry in spread for source in entry.sources)
        return Site(build(), objects.url, marker, tuple(filter(is_visible, paths)))
