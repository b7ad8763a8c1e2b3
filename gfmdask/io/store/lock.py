"""One run at a time in a store. A killed run's claim ends by itself."""

import contextlib
import threading
import time
import uuid
from collections.abc import Callable, Iterator

import filelock

from gfmdask.errors import StoreError
from gfmdask.io.store.format import LEDGER
from gfmdask.io.store.objects import Objects

LEASES = f"{LEDGER}/leases"
RENEW_SECONDS = 3.0
LEASE_SECONDS = 30.0
ENDED = b"ended"

Check = Callable[[], None]
"""Raises if the claim has been lost."""


def claim(objects: Objects) -> contextlib.AbstractContextManager[Check]:
    return _file_lock(objects) if objects.is_local else _lease(objects)


@contextlib.contextmanager
def _file_lock(objects: Objects) -> Iterator[Check]:
    lock = filelock.FileLock(objects.path(f"{LEDGER}/lock"), blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise _busy(objects) from None
    try:
        yield lambda: None
    finally:
        lock.release()


@contextlib.contextmanager
def _lease(objects: Objects) -> Iterator[Check]:
    """Leases are numbered, and the highest holds the store for as long as it is renewed.

    The highest is never deleted, or a suspended run would find its number given out again.
    """
    number = _latest(objects)
    if number and _is_renewed(objects, f"{LEASES}/{number}"):
        raise _busy(objects)
    number += 1
    key = f"{LEASES}/{number}"
    try:
        objects.filesystem.pipe_file(objects.path(key), uuid.uuid4().bytes, mode="create")
    except FileExistsError:
        raise _busy(objects) from None
    if _latest(objects) != number:  # This run was suspended while others came and went.
        raise _busy(objects)
    objects.tidy_away(f"{LEASES}/{number - 1}")
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(RENEW_SECONDS):
            with contextlib.suppress(Exception):  # The next renewal may get through.
                if _latest(objects) != number:
                    return
                objects.write(key, uuid.uuid4().bytes)

    def check() -> None:
        if _latest(objects) != number:
            raise StoreError(f"this run's lease on {objects.url} ran out, and another took over")

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield check
    finally:
        ended.set()
        renewer.join()
        if _latest(objects) == number:
            objects.write(key, ENDED)


def _latest(objects: Objects) -> int:
    return max(map(int, objects.names(LEASES)), default=0)


def _is_renewed(objects: Objects, key: str) -> bool:
    """Watching, rather than reading a time, needs no two clocks to agree."""
    first, deadline = objects.read(key), time.monotonic() + LEASE_SECONDS
    while first not in (None, ENDED) and time.monotonic() < deadline:
        time.sleep(RENEW_SECONDS / 3)
        if objects.read(key) != first:
            return True
    return False


def _busy(objects: Objects) -> StoreError:
    return StoreError(f"{objects.url} is busy: another run is writing to it")
