"""Write rows to arrays, a stored block at a time."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from zarr.abc.store import Store

from gfmdask.io.store.arrays import ArraySpec
from gfmdask.io.store.blocks import split


class BlockWriter:
    """Gathers rows, given in rising order, and writes each block once. It must own the blocks."""

    def __init__(self, store: Store, specs: Sequence[ArraySpec], check: Callable[[], None]) -> None:
        self._check_ownership = check
        self._arrays = {spec: spec.open(store) for spec in specs}
        self._block = specs[0].block
        self._number = -1
        self._held: dict[ArraySpec, np.ndarray] = {}

    def write(self, start: int, columns: Mapping[str, np.ndarray]) -> int:
        """Put rows at `start`, and return where they stop."""
        stop = start + len(next(iter(columns.values())))
        for number, within in split(start, stop, self._block):
            if number != self._number:
                self.flush()
                self._number = number
                self._held = {spec: spec.blank(self._block) for spec in self._arrays}
            skipped = number * self._block + within.start - start
            for spec, held in self._held.items():
                rows = columns[spec.name][skipped : skipped + within.stop - within.start]
                held[within] = spec.rounded(rows)
        return stop

    def flush(self) -> None:
        start = self._number * self._block
        if self._held:
            self._check_ownership()
        for spec, held in self._held.items():
            self._arrays[spec][start : start + self._block] = held
        self._held = {}
