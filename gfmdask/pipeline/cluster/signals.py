"""When a run may be interrupted."""

import contextlib
import multiprocessing.resource_tracker
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any


@contextlib.contextmanager
def handled(number: int, handler: Callable[[int, Any], Any]) -> Iterator[None]:
    """Only the main thread is ever interrupted, so elsewhere this does nothing."""
    with contextlib.ExitStack() as stack:
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and signal.getsignal(number) is not None:
            stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Put Ctrl-C and SIGTERM off until the end. What starts in here never hears Ctrl-C."""
    heard: list[int] = []

    def note(number: int, _: Any) -> None:
        heard.append(number)

    with handled(signal.SIGINT, note), handled(signal.SIGTERM, note), contextlib.ExitStack() as end:
        if sys.platform != "win32":
            multiprocessing.resource_tracker.ensure_running()  # Starting it would lift the mask.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            end.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield
    if heard:
        signal.raise_signal(heard[0])
