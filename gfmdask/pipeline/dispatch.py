"""Run jobs on a cluster, a bounded number at a time."""

import functools
import itertools
import pickle
import queue
import time
import uuid
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from typing import Any

from distributed import Client, Future, KilledWorker

from gfmdask.errors import ClusterError, StoreError
from gfmdask.pipeline.jobs.job import Job
from gfmdask.pipeline.remote import Site, perform

JOBS_A_THREAD = 2  # One runs while the next is on its way.
DEATHS_BEFORE_SUSPICION = 3

OnDone = Callable[[Job, Any], Iterable[Job] | None]
"""Takes a job's result, and may give jobs that can start now."""


class Dispatcher:
    def __init__(self, client: Client, site: Site) -> None:
        self.client, self._site = client, site
        self._token, self._numbers = uuid.uuid4().hex[:16], itertools.count()
        self._threads, self._counted_at = 1, -1.0

    @property
    def threads(self) -> int:
        """Counted again every second, since workers come and go."""
        if time.monotonic() - self._counted_at > 1:
            self._threads = max(1, sum(self.client.nthreads().values()))
            self._counted_at = time.monotonic()
        return self._threads

    def run(self, jobs: Iterable[Job], on_done: OnDone) -> dict[Job, Exception]:
        """Run the jobs and their followers. Return those that went wrong, with the cause."""
        waiting, deaths = deque(jobs), Counter[Job]()
        running: dict[Future, Job] = {}
        ended: queue.SimpleQueue[Future] = queue.SimpleQueue()
        troubled: dict[Job, Exception] = {}
        try:
            while waiting or running:
                while waiting and len(running) < JOBS_A_THREAD * self.threads:
                    job = waiting.popleft()
                    running[future := self.submit(job.name, job.run)] = job
                    future.add_done_callback(ended.put)
                try:
                    future = ended.get(timeout=1)
                except queue.Empty:
                    continue
                job, result = running.pop(future), outcome(future)
                if isinstance(result, KilledWorker):
                    deaths[job] += result.allowed_failures + 1
                if isinstance(result, KilledWorker) and deaths[job] < DEATHS_BEFORE_SUSPICION:
                    waiting.append(job)
                elif isinstance(result, Exception):
                    troubled[job] = result
                else:
                    # Followers go first, while what they read is still in the system's cache.
                    waiting.extendleft(reversed(list(on_done(job, result) or ())))
        finally:
            for future in running:
                future.release()
        return troubled

    def submit(self, name: str, work: Callable[[], Any]) -> Future:
        key = f"{name}-{self._token}{next(self._numbers):016x}"
        packed = zlib.compress(pickle.dumps(work), 1)  # Dask keeps its last thousand messages.
        call = pickle.dumps(functools.partial(perform, self._site, packed))
        # Bytes and a lambda load anywhere: the scheduler needs no gfmdask, and a worker that
        # lacks it reports an ImportError, where it would otherwise drop its connection.
        return self.client.submit(lambda call: pickle.loads(call)(), call, key=key, retries=1)


def outcome(future: Future) -> Any:
    """A job's result, or the exception for which a recording may be to blame. Others are raised."""
    try:
        return future.result()
    except ImportError as error:
        raise ClusterError(f"a worker lacks a package: {error}") from None
    except OSError as error:
        raise StoreError(
            f"cannot use the store: {error}. Mend that, and run the same command to go on."
        ) from None
    except (CancelledError, ClusterError, StoreError):
        raise
    except Exception as error:
        return error
    finally:
        future.release()
