"""A long array that is never held whole."""

import bisect
import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

KEPT_BLOCKS = 4


class Blocks:
    """Rows that `make(number)` computes for each block between `edges`. The latest are kept."""

    def __init__(self, make: Callable[[int], np.ndarray], edges: Sequence[int]) -> None:
        self._make, self.edges = make, edges
        self._kept: dict[int, np.ndarray] = {}

    @classmethod
    def even(cls, read: Callable[[int, int], np.ndarray], rows: int, size: int) -> "Blocks":
        """Blocks of `size` rows, each from `read(start, stop)`."""
        edges = [*range(0, rows, size), rows]
        return cls(lambda number: read(edges[number], edges[number + 1]), edges)

    @classmethod
    def counted(cls, make: Callable[[int], np.ndarray], count: int) -> "Blocks":
        """`count` blocks whose lengths are known only once they are made."""
        blocks = cls(make, [])
        blocks.edges = [0, *itertools.accumulate(len(blocks.block(n)) for n in range(count))]
        return blocks

    def __len__(self) -> int:
        return self.edges[-1]

    def block(self, number: int) -> np.ndarray:
        rows = self._kept.pop(number, None)
        rows = self._kept[number] = self._make(number) if rows is None else rows
        if len(self._kept) > KEPT_BLOCKS:
            del self._kept[next(iter(self._kept))]
        return rows

    def spans(self) -> Iterator[tuple[int, int]]:
        return itertools.pairwise(self.edges)

    def touching(self, start: int, stop: int) -> Iterator[tuple[int, np.ndarray]]:
        """The first row and the rows of each block that has some of `start` to `stop`."""
        first = bisect.bisect_right(self.edges, max(start, 0)) - 1
        for number in range(first, bisect.bisect_left(self.edges, min(stop, len(self)))):
            yield self.edges[number], self.block(number)

    def read(
        self, start: int, stop: int, then: Callable[[np.ndarray], np.ndarray] = np.asarray
    ) -> np.ndarray:
        """Those of the rows that exist, which must be some, each part passed through `then`."""
        parts = [
            then(rows[max(start - first, 0) : stop - first])
            for first, rows in self.touching(start, stop)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
