"""Start a local cluster or join one, and make sure that its workers can do the work."""

import contextlib
import importlib.machinery
import logging
import pkgutil
import sys
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError

import dask.config
import psutil
from dask.system import CPU_COUNT
from distributed import Client, Nanny, Scheduler, Security, SpecCluster, Status, wait
from distributed.comm import CommClosedError
from distributed.system import MEMORY_LIMIT
from distributed.utils import silence_logging_cmgr

from gfmdask.errors import ClusterError
from gfmdask.pipeline.cluster.remote import Requirements, check_requirements
from gfmdask.pipeline.cluster.signals import uninterrupted

MOST_LOCAL_WORKERS = max(1, min(CPU_COUNT, MEMORY_LIMIT // 2**30))
FIRST_STARTS = 10
LEAST_SPACE = 1_500_000_000  # Bytes of address space for a process.
LOCAL_CONFIG = {
    # The run itself decides whether a worker's death was a recording's fault.
    "distributed.scheduler.allowed-failures": 0,
    "distributed.scheduler.work-stealing-interval": "100ms",
    "distributed.worker.profile.interval": "100ms",
    "distributed.deploy.lost-worker-timeout": "30 days",  # However slow a restart, await it.
    # Dask has workers return freed memory at once, and then fault it in again for each block.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 64 << 20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 << 20,
}


class _PatientNanny(Nanny):
    """Dask restarts a worker that is killed, unless it was starting for the first time."""

    async def instantiate(self) -> Status:
        for _ in range(FIRST_STARTS):
            status = await super().instantiate()
            if status == Status.running or self.status not in (Status.init, Status.starting):
                break
        return status


@contextlib.contextmanager
def local_cluster(workers: int) -> Iterator[Client]:
    """Processes of one thread each, so that a crash takes one job with it. Loopback only."""
    # Loopback is open to the machine's other users; a fresh key is not.
    security = Security.temporary()
    private = {
        "host": "127.0.0.1",
        "protocol": "tls://",
        "security": security,
        "dashboard_address": "127.0.0.1:0",
    }
    worker = {
        "nthreads": 1,
        "memory_limit": 0,
        "dashboard": False,  # LocalCluster would load Bokeh in each worker.
        "silence_logs": logging.CRITICAL,
        "preload": "gfmdask.pipeline.cluster.local_worker",
    }
    nanny = {"cls": _PatientNanny, "options": private | worker}
    with dask.config.set(LOCAL_CONFIG), _script_hidden(), contextlib.ExitStack() as stack:
        # Dask cannot close a cluster that is half started or half closed.
        with uninterrupted(), _start_reported():
            cluster = SpecCluster(
                scheduler={"cls": Scheduler, "options": private | {"port": 0, "dashboard": True}},
                workers=dict.fromkeys(range(workers), nanny),
                worker=nanny,
                security=security,
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
            client = stack.enter_context(Client(cluster, set_as_default=False))
        try:
            yield client
        finally:
            with uninterrupted():
                stack.close()


@contextlib.contextmanager
def _start_reported() -> Iterator[None]:
    try:
        # With less, Dask may fail to start a thread, and then wait for it for ever.
        if (
            sys.platform == "linux"
            and 0 <= psutil.Process().rlimit(psutil.RLIMIT_AS)[0] < LEAST_SPACE
        ):
            raise MemoryError("the address space is limited")
        yield
    except Exception as error:
        cause = error.__cause__ or error
        raise ClusterError(
            f"the local workers cannot start ({type(cause).__name__}: {cause}). Each needs about "
            "2 GB of address space; see `ulimit -v` and `ulimit -u`, or try --workers 1."
        ) from None


@contextlib.contextmanager
def connect(address: str) -> Iterator[Client]:
    with silence_logging_cmgr(logging.CRITICAL):  # Dask logs tracebacks if it loses the scheduler.
        try:
            client = Client(address, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise ClusterError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        with client:
            yield client


@contextlib.contextmanager
def loss_reported(client: Client) -> Iterator[None]:
    """Without its scheduler, each call of a client fails in a way of its own."""
    try:
        yield
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise ClusterError("the Dask scheduler was lost; run the same command to go on") from None


def await_worker(client: Client) -> None:
    """By way of a task, since an adaptive cluster starts no worker until it has one."""
    with client.as_current():
        wait(client.submit(time.time, pure=False))


def stop_listening(client: Client, topic: str) -> None:
    if client.status == "running":
        client.unsubscribe_topic(topic)


def check_cluster(client: Client, required: Requirements) -> None:
    """Report every unfit worker at once, before any work starts."""
    # A function of the standard library, since a process that lacks gfmdask can run no other.
    name = "gfmdask:__version__"
    faults = {}
    for worker, version in client.run(pkgutil.resolve_name, name, on_error="return").items():
        if isinstance(version, ImportError | AttributeError):
            faults[worker] = "gfmdask is not installed there"
        elif isinstance(version, str) and version != required.build.partition("+")[0]:
            faults[worker] = f"it has gfmdask {version}, and the client has {required.build}"
    for worker, fault in client.run(check_requirements, required, on_error="return").items():
        if isinstance(fault, Exception) and not isinstance(fault, OSError):  # That one has left.
            faults.setdefault(worker, str(fault))
    if faults:
        lines = [f"  {worker}: {fault}" for worker, fault in sorted(faults.items())]
        raise ClusterError("\n".join(["some workers cannot do this work:", *lines[:20]]))


@contextlib.contextmanager
def _script_hidden() -> Iterator[None]:
    """A new process would run the caller's script again, unless that looks like a package's."""
    script = sys.modules["__main__"]
    spec = getattr(script, "__spec__", None)
    script.__spec__ = importlib.machinery.ModuleSpec("gfmdask.__main__", None)
    try:
        yield
    finally:
        script.__spec__ = spec
