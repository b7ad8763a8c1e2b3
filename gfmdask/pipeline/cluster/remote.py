"""What a worker is asked to call."""

import functools
import hashlib
import logging
import pickle
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from distributed import get_worker

import gfmdask
from gfmdask.errors import ClusterError, InputError
from gfmdask.io.store.format import RUNNING
from gfmdask.io.store.objects import Objects
from gfmdask.io.urls import locate, remote_errors

NOTICES = "gfmdask"
"""The Dask topic on which workers say what the user should hear."""


@dataclass(frozen=True)
class Requirements:
    """What a worker must share with the client before it may work."""

    build: str
    store: str
    run: str | None
    """What the client has written in that store for this run, unless the run only reads."""
    audio: tuple[str, ...]
    """A sample of the audio that the client can see."""


@functools.cache
def build() -> str:
    """The version, and a digest of the source: other code would give other results."""
    sources = sorted(Path(gfmdask.__file__).parent.rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources))
    return f"{gfmdask.__version__}+{digest.hexdigest()[:8]}"


@functools.lru_cache(16)
def check_requirements(required: Requirements) -> None:
    """Every task calls this, since workers may join at any time."""
    if build() != required.build:
        raise ClusterError(f"it has gfmdask {build()}, and the client has {required.build}")
    try:
        running = required.run and Objects(required.store).read(RUNNING)
        if required.run and not (running and running.startswith(required.run.encode())):
            raise ClusterError(f"it cannot see the store {required.store}")
        if required.audio and not any(map(is_visible, required.audio)):
            raise ClusterError(f"it cannot see the audio, such as {required.audio[0]}")
    except (OSError, InputError) as error:  # It lacks credentials, or the protocol's package.
        raise ClusterError(f"it cannot reach the storage: {error}") from None


@remote_errors()
def is_visible(url: str) -> bool:
    filesystem, path = locate(url)
    filesystem.invalidate_cache()
    return bool(filesystem.exists(path))


def perform(required: Requirements, packed_work: bytes) -> Any:
    """The work is unpacked only once the worker is known to have the same code."""
    try:
        check_requirements(required)
    except ClusterError as error:
        raise ClusterError(f"the worker {get_worker().address} is unfit: {error}") from None
    _forward_notices()
    return pickle.loads(zlib.decompress(packed_work))()


@functools.cache
def _forward_notices() -> None:
    logging.getLogger("gfmdask").addHandler(_Forwarder())


class _Forwarder(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            get_worker().log_event(NOTICES, record.getMessage())
        except ValueError:  # Not in a task: the workers are threads of the user's own process.
            print(record.getMessage(), file=sys.stderr)
