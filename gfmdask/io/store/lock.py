"""One run at a time in a store. A killed run's claim ends by itself."""

import contextlib
import errno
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
LEASE_SECONDS = 30.0  # A lease that is not renewed for so long belongs to a run that was killed.
ENDED = b"ended"
NO_LOCKS = (errno.ENOLCK, errno.ENOTSUP, 524)  # The last is Linux's own, which some clusters give.

ClaimCheck = Callable[[], None]
"""Raises if the claim has been lost."""


@contextlib.contextmanager
def claim(objects: Objects) -> Iterator[ClaimCheck]:
    """A lock where the file system has them, and a lease on object storage and elsewhere."""
    with contextlib.ExitStack() as stack:
        yield _lock(objects, stack) or stack.enter_context(_lease(objects))


def _lock(objects: Objects, stack: contextlib.ExitStack) -> ClaimCheck | None:
    if not objects.is_local:
        return None
    path = objects.path(f"{LEDGER}/lock")
    try:
        stack.enter_context(filelock.FileLock(path, blocking=False))
    except filelock.Timeout:
        raise StoreError(f"{_busy(objects)}. If you are sure that none is, delete {path}") from None
    except OSError as error:
        if error.errno not in NO_LOCKS:
            raise
        return None
    return lambda: None


@contextlib.contextmanager
def _lease(objects: Objects) -> Iterator[ClaimCheck]:
    """Leases are numbered, and the highest holds the store for as long as it is renewed.

    The highest is never deleted, or a suspended run would find its number given out again.
    """
    number = _take_lease(objects)
    key = f"{LEASES}/{number}"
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


def _take_lease(objects: Objects) -> int:
    number = _latest(objects)
    if number and _is_renewed(objects, f"{LEASES}/{number}"):
        raise _busy(objects)
    number += 1
    key = f"{LEASES}/{number}"
    if objects.is_local:
        objects.filesystem.makedirs(objects.path(LEASES), exist_ok=True)
    try:
        objects.filesystem.pipe_file(objects.path(key), uuid.uuid4().bytes, mode="create")
    except FileExistsError:
        raise _busy(objects) from None
    if _latest(objects) != number:  # This run was suspended while others came and went.
        raise _busy(objects)
    objects.tidy_away(f"{LEASES}/{number - 1}")
    return number


def _latest(objects: Objects) -> int:
    return max(map(int, filter(str.isdecimal, objects.names(LEASES))), default=0)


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
