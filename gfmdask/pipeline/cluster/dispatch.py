"""Run jobs on a cluster, a bounded number at a time."""

import contextlib
import functools
import itertools
import pickle
import queue
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any

from distributed import Client, Future, KilledWorker

from gfmdask.errors import ClusterError, DamageError, StoreError
from gfmdask.pipeline.cluster.remote import Requirements, pack, perform, unpack
from gfmdask.pipeline.cluster.stalls import StallWatch
from gfmdask.pipeline.jobs.job import Job

JOBS_A_THREAD = 2  # One runs while the next is on its way.
SPARE_JOBS = 32
DEATHS_BEFORE_SUSPICION = 3

OnDone = Callable[[Job, Any], Iterable[Job] | None]
"""Takes a job's result, and may give jobs that can start now."""
OnTick = Callable[[], Iterable[Job]]
"""Is called after each job and at least once a second, and may give jobs that are to go first."""


class Dispatcher:
    def __init__(
        self, client: Client, required: Requirements, stalls: StallWatch, may_grow: bool
    ) -> None:
        self.client, self._required, self._stalls, self._may_grow = (
            client,
            required,
            stalls,
            may_grow,
        )
        self._token, self._numbers = uuid.uuid4().hex[:16], itertools.count()
        self._threads, self._counted_at = 1, -1.0

    @property
    def threads(self) -> int:
        """Counted again every second, since workers come and go."""
        if time.monotonic() - self._counted_at > 1:
            self._threads = max(1, sum(self.client.nthreads().values()))
            self._counted_at = time.monotonic()
        return self._threads

    def run(self, jobs: Iterator[Job], on_done: OnDone, on_tick: OnTick) -> dict[Job, Exception]:
        """Run the jobs and their followers. Return those that went wrong, with the cause."""
        urgent, deaths = deque[Job](), Counter[Job]()
        running: dict[Future, Job] = {}
        ended: queue.SimpleQueue[Future] = queue.SimpleQueue()
        troubled: dict[Job, Exception] = {}
        self._stalls.progressed()
        try:
            while self._fill(running, urgent, jobs, ended.put):
                self._stalls.look(running.values())
                with contextlib.suppress(queue.Empty):
                    future = ended.get(timeout=1)
                    job, result = running.pop(future), outcome(future)
                    self._stalls.progressed()
                    if isinstance(result, KilledWorker):
                        deaths[job] += result.allowed_failures + 1
                    if isinstance(result, KilledWorker) and deaths[job] < DEATHS_BEFORE_SUSPICION:
                        urgent.append(job)
                    elif isinstance(result, Exception):
                        troubled[job] = result
                    else:  # Followers go first, while what they read is in the system's cache.
                        urgent.extend(on_done(job, result) or ())
                urgent.extendleft(on_tick())
        finally:
            for future in running:
                future.release()
        return troubled

    def _fill(
        self,
        running: dict[Future, Job],
        urgent: deque[Job],
        others: Iterator[Job],
        on_end: Callable[[Future], None],
    ) -> bool:
        """Submit jobs while there is room for them, and say whether any are running."""
        room = JOBS_A_THREAD * self.threads
        # An adaptive cluster grows by the work that its scheduler can see.
        room = 2 * room + SPARE_JOBS if self._may_grow else room
        while len(running) < room and (job := urgent.popleft() if urgent else next(others, None)):
            running[future := self.submit(job.name, job.run, job.priority)] = job
            future.add_done_callback(on_end)
        return bool(running)

    def submit(self, name: str, work: Callable[[], Any], priority: int = 0) -> Future:
        key = f"{name}-{self._token}{next(self._numbers):016x}"
        call = pickle.dumps(functools.partial(perform, self._required, pack(work)))
        # Bytes and a lambda load anywhere: the scheduler needs no gfmdask, and a worker that
        # lacks it reports an ImportError, where it would otherwise drop its connection.
        return self.client.submit(
            lambda call: pickle.loads(call)(), call, key=key, retries=1, priority=priority
        )


def outcome(future: Future) -> Any:
    """A job's result, or the exception for which a recording may be to blame. Others are raised."""
    try:
        return unpack(future.result())
    except ImportError as error:
        raise ClusterError(f"a worker lacks a package: {error}") from None
    except OSError as error:
        raise StoreError(
            f"cannot use the store: {error}. Mend that, and run the same command to go on."
        ) from None
    except DamageError as error:  # The other jobs end first, and then the run repairs it.
        return error
    except (CancelledError, ClusterError, StoreError):
        raise
    except Exception as error:
        return error
    finally:
        future.release()
