"""Keep a shard or a long file open from one recording to the next."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, TypeVar

T = TypeVar("T")


class _Thread(threading.local):
    idle: dict[Callable[..., Any], dict[Hashable, tuple[Any, ExitStack]]] | None = None
    """What is open and not in use, by what opened it and then by its arguments, oldest first."""


_thread = _Thread()


@contextmanager
def keep_open() -> Iterator[None]:
    """Around a loop over recordings, so that those of one shard or file are read in one pass."""
    if _thread.idle is not None:
        yield
        return
    idle = _thread.idle = defaultdict(dict)
    try:
        yield
    finally:
        _thread.idle = None
        with ExitStack() as closing:
            for kept in idle.values():
                for _, stack in kept.values():
                    closing.push(stack)


@contextmanager
def borrow(
    opener: Callable[..., AbstractContextManager[T]], *arguments: Hashable, most: int
) -> Iterator[T]:
    """What `opener(*arguments)` opens. Within `keep_open`, the last `most` of them stay open."""
    idle = _thread.idle
    kept = {} if idle is None else idle[opener]
    opened, stack = kept.pop(arguments, None) or (None, ExitStack())
    with stack:
        if opened is None:
            opened = stack.enter_context(opener(*arguments))
        yield opened
        if idle is not None and idle is _thread.idle and arguments not in kept:
            kept[arguments] = opened, stack.pop_all()
    if len(kept) > most:
        kept.pop(next(iter(kept)))[1].close()
