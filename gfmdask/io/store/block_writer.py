"""Write rows to arrays, a stored block at a time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from gfmdask.io.store.arrays import ArraySpec
from gfmdask.io.store.blocks import Span, read_rows, split
from gfmdask.io.store.chunks import chunk_store
from gfmdask.io.store.objects import Objects

_SYNCER = ThreadPoolExecutor(4, "gfmdask-sync")  # The disk catches up while the job computes.


class BlockWriter:
    """Gathers rows, given in rising order, and writes each block once. It must own the blocks.

    In a block that it writes, the `kept` rows stay as they are, and all others start blank.
    """

    def __init__(
        self,
        objects: Objects,
        specs: Sequence[ArraySpec],
        check_ownership: Callable[[], None],
        kept: Iterable[Span] = (),
        synced: bool = True,
    ) -> None:
        self._objects, self._check_ownership, self._synced = objects, check_ownership, synced
        store = chunk_store(objects)
        self._arrays = {spec: spec.open(store) for spec in specs}
        self._block = specs[0].block
        self._kept: dict[int, list[slice]] = {}
        for span in kept:
            for number, within in split(*span, self._block):
                self._kept.setdefault(number, []).append(within)
        self._number = -1
        self._held: dict[ArraySpec, np.ndarray] = {}
        self._syncing: list[Future] = []

    def write(self, start: int, columns: Mapping[str, np.ndarray]) -> int:
        """Put rows at `start`, and return where they stop. Columns that are not given are blank."""
        given = [spec for spec in self._arrays if spec.name in columns]
        stop = start + (len(columns[given[0].name]) if given else 0)
        for number, within in split(start, stop, self._block):
            self._hold(number)
            skipped = number * self._block + within.start - start
            for spec in given:
                rows = columns[spec.name][skipped : skipped + within.stop - within.start]
                self._held[spec][within] = spec.rounded(rows)
        return stop

    def erase(self, span: Span) -> None:
        for number, within in split(*span, self._block):
            self._hold(number)
            for spec, held in self._held.items():
                held[within] = spec.variable.missing

    def close(self) -> None:
        """Write the last block, and wait until all are on the disk."""
        self._flush()
        for future in self._syncing:
            future.result()

    def _hold(self, number: int) -> None:
        if number == self._number:
            return
        self._flush()
        self._number = number
        self._held = {spec: spec.blank(self._block) for spec in self._arrays}
        for spec, held in self._held.items() if number in self._kept else ():
            first = number * self._block
            stored = read_rows(self._arrays[spec], first, first + self._block)
            for within in self._kept[number]:
                held[within] = stored[within]

    def _flush(self) -> None:
        contents = {
            spec.chunk_key(self._number): spec.encode(held) for spec, held in self._held.items()
        }
        if contents:
            self._check_ownership()
            self._objects.write_all(contents)
        for key in contents if self._synced else ():
            self._syncing.append(_SYNCER.submit(self._objects.sync, key))
        self._held, self._number = {}, -1
