"""What a worker is asked to call."""

import copyreg
import functools
import hashlib
import io
import logging
import operator
import pickle
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from distributed import get_worker

import gfmdask
from gfmdask.errors import ClusterError, InputError
from gfmdask.io.audio import Survey
from gfmdask.io.corpus.entry import Entry, Member, Source
from gfmdask.io.store.format import RUNNING
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.plan import Recording
from gfmdask.io.urls import locate, remote_errors

NOTICES = "gfmdask"
"""The Dask topic on which workers say what the user should hear."""


def _by_fields(kind: Any) -> Callable[[Any], tuple[Any, ...]]:
    values = operator.attrgetter(*(each.name for each in fields(kind)))
    return lambda instance: (kind, values(instance))


# Pickling these in Python's own way would be most of what a run costs the client.
_BY_FIELDS = {kind: _by_fields(kind) for kind in (Recording, Entry, Source, Member, Survey)}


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


def pack(work: Callable[[], Any]) -> bytes:
    pickler = pickle.Pickler(buffer := io.BytesIO())
    pickler.dispatch_table = copyreg.dispatch_table | _BY_FIELDS
    pickler.dump(work)
    return zlib.compress(buffer.getvalue(), 1)  # Dask keeps its last thousand messages.


def perform(required: Requirements, packed_work: bytes) -> bytes:
    """The work is unpacked only once the worker is known to have the same code."""
    try:
        check_requirements(required)
    except ClusterError as error:
        raise ClusterError(f"the worker {get_worker().address} is unfit: {error}") from None
    _forward_notices()
    result = pickle.loads(zlib.decompress(packed_work))()
    return zlib.compress(pickle.dumps(result), 1)  # Or Dask would walk through all that it holds.


def unpack(packed_result: bytes) -> Any:
    return pickle.loads(zlib.decompress(packed_result))


@functools.cache
def _forward_notices() -> None:
    logging.getLogger("gfmdask").addHandler(_Forwarder())


class _Forwarder(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            get_worker().log_event(NOTICES, record.getMessage())
        except ValueError:  # Not in a task: the workers are threads of the user's own process.
            print(record.getMessage(), file=sys.stderr)
