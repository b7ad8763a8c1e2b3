"""Dask loads this into each worker of a local cluster."""

import atexit
import gc
import signal

import zarr
from distributed import Worker


def dask_setup(worker: Worker) -> None:
    # Ctrl-C reaches the whole process group. The client closes its workers in good order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A worker has one core, whatever the machine has.
    zarr.config.set({"threading.max_workers": 1})
    atexit.register(gc.freeze)  # The client waits for this process, whose last collection is slow.
