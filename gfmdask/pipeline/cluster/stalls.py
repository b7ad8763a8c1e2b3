"""Notice that a run is waiting, say for what, and give up a worker that has frozen."""

import time
from collections import Counter
from collections.abc import Callable, Collection

from distributed import Client

from gfmdask.pipeline.jobs.job import Job
from gfmdask.pipeline.watcher import Watcher

LOOK_SECONDS = 5
# A worker's heartbeat comes every few seconds, even while it computes.
FROZEN_SECONDS = 40
TELL_SECONDS = 60
RESTART_SECONDS = 10


class StallWatch:
    def __init__(self, client: Client, watcher: Watcher, bar: Callable[[str], None]) -> None:
        self._client, self._watcher, self._bar = client, watcher, bar
        self._looked_at = self._quiet_since = time.monotonic()
        self._heard: dict[str, tuple[float, float]] = {}
        """For each worker, the time of its last heartbeat: the scheduler's, and ours."""

    def progressed(self) -> None:
        self._quiet_since = time.monotonic()

    def look(self, running: Collection[Job]) -> None:
        if (now := time.monotonic()) - self._looked_at < LOOK_SECONDS:
            return
        self._looked_at = now
        workers = self._client.scheduler_info(n_workers=-1)["workers"]
        for address, worker in workers.items():
            if self._heard.get(address, (None,))[0] != worker["last_seen"]:
                self._heard[address] = worker["last_seen"], now
            elif now - self._heard[address][1] > FROZEN_SECONDS:
                self._give_up(address, has_nanny=bool(worker["nanny"]))
        if now - self._quiet_since > TELL_SECONDS:
            self._watcher.note(_waiting_for(running, len(workers)))
            self._quiet_since = now

    def _give_up(self, address: str, has_nanny: bool) -> None:
        self._watcher.note(
            f"The worker {address} has been silent for {FROZEN_SECONDS} s. Its jobs go to others."
        )
        self._bar(address)
        client = self._client
        if has_nanny:
            client.restart_workers([address], timeout=RESTART_SECONDS, raise_for_error=False)
        removal = {"address": address, "expected": True, "stimulus_id": "gfmdask-frozen"}
        client.sync(client.scheduler.unregister, **removal)


def _waiting_for(running: Collection[Job], workers: int) -> str:
    if not workers:
        return "Waiting for a worker to join the cluster."
    jobs = ", ".join(
        f"{count} {name}" for name, count in Counter(job.name for job in running).items()
    )
    oldest = next((job.recordings[0].id for job in running if job.recordings), None)
    example = f" The oldest job starts with {oldest!r}." if oldest else ""
    return f"Still waiting for these jobs, on {workers} worker(s): {jobs}.{example}"
