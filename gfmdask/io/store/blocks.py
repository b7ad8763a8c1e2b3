"""Read rows from arrays, a stored block at a time."""

import errno
import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
import zarr

from gfmdask.errors import DamageError, StoreError


class Span(NamedTuple):
    """Rows of an array."""

    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start

    def within(self, other: "Span") -> "Span":
        return Span(max(self.start, other.start), min(self.stop, other.stop))


class RowSource(Protocol):
    dtype: np.dtype

    def read(self, start: int, stop: int) -> np.ndarray: ...

    def take(self, rows: np.ndarray) -> np.ndarray: ...


def split(start: int, stop: int, block: int) -> Iterator[tuple[int, slice]]:
    """The blocks that rows `start` to `stop` touch: each one's number, and the rows within it."""
    for number in range(start // block, -(-stop // block)):
        yield number, slice(max(start - number * block, 0), min(stop - number * block, block))


class BlockCache:
    """Reads an array by blocks and keeps the latest, since neighbouring recordings share them."""

    def __init__(self, array: zarr.Array) -> None:
        self._array, self.dtype = array, array.dtype
        self._size = size = array.chunks[0]
        self._empty = np.empty((0, *array.shape[1:]), array.dtype)
        self._block = functools.lru_cache(3)(lambda n: read_rows(array, n * size, (n + 1) * size))

    def read(self, start: int, stop: int) -> np.ndarray:
        parts = [self._block(n)[within] for n, within in split(start, stop, self._size)]
        return np.concatenate([self._empty, *parts])

    def take(self, rows: np.ndarray) -> np.ndarray:
        """The rows with these numbers. In whatever order they come, no block is read twice."""
        if len(rows) > 2 * self._size and np.ptp(rows) < 2 * len(rows):
            first = int(rows.min())  # Zarr reads many blocks much faster in one call.
            return read_rows(self._array, first, int(rows.max()) + 1)[rows - first]
        taken = np.empty((len(rows), *self._empty.shape[1:]), self.dtype)
        numbers = rows // self._size
        order = np.argsort(numbers, kind="stable")
        edges = np.flatnonzero(np.diff(numbers[order], prepend=-1, append=-1))
        for first, stop in itertools.pairwise(edges.tolist()):
            places = order[first:stop]
            number = int(numbers[places[0]])
            taken[places] = self._block(number)[rows[places] - number * self._size]
        return taken


def read_rows(array: zarr.Array, start: int, stop: int | None) -> np.ndarray:
    url = getattr(array.store, "url", "the store")
    try:
        return np.asarray(array[start:stop])
    except (StoreError, MemoryError):
        raise
    except Exception as error:  # A checksum or a codec may raise any kind.
        # A shard's index is sought from its end, which fails so if the shard is cut short.
        if isinstance(error, OSError) and error.errno != errno.EINVAL:
            raise StoreError(f"cannot read {array.path} in {url}: {error}") from None
        raise DamageError(url, array.path, f"cannot be decoded ({error})") from None


class Window:
    """One recording's rows of a stored array, read as they are sliced."""

    def __init__(self, cache: RowSource, start: int, length: int) -> None:
        self._cache, self._start, self._length = cache, start, length

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(self._length)
        return self._cache.read(self._start + start, self._start + max(start, stop))
