"""Share a reading command's work among threads or the workers of a Dask cluster."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from dask.system import CPU_COUNT

MOST_THREADS = 4  # More would wait on Python's lock, and each holds a task's memory.

Task = TypeVar("Task")
Result = TypeVar("Result")


def in_order(
    work: Callable[[Task], Result], tasks: Iterable[Task], client: Any = None
) -> Iterator[Result]:
    """Each task's result. Only a few are begun ahead, so that results never pile up.

    >>> list(in_order(abs, [-1, 2, -3]))
    [1, 2, 3]
    """
    if client is None:
        threads = min(CPU_COUNT, MOST_THREADS)
        executor = ThreadPoolExecutor(threads)
    else:
        threads = 2 * max(1, sum(client.nthreads().values()))
        executor = client.get_executor(pure=False)
    futures = (executor.submit(work, task) for task in tasks)
    begun = deque(itertools.islice(futures, threads))
    with executor:
        try:
            while begun:
                result = begun.popleft().result()
                begun.extend(itertools.islice(futures, 1))
                yield result
        finally:
            for future in begun:
                future.cancel()
