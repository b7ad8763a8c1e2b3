"""A partition's segments, kept in the ledger, from which the tables are joined."""

import functools
import io
from collections.abc import Callable, Mapping

import numpy as np
from numcodecs import Zstd

from gfmdask.errors import StoreError
from gfmdask.io.store.blocks import split
from gfmdask.io.store.ledger import Records
from gfmdask.io.store.objects import Objects

PIECE_ROWS = 16_384
CODEC = Zstd(level=1, checksum=True)

Columns = Mapping[str, np.ndarray]


class RowStager:
    """Writes rows in pieces of PIECE_ROWS, so that a row's number says which piece holds it."""

    def __init__(
        self, objects: Objects, records: Records, partition: int, check: Callable[[], None]
    ) -> None:
        self._objects, self._records, self._partition = objects, records, partition
        self._check_ownership = check
        self._held: list[Columns] = []
        self._held_rows = self._pieces = 0

    def add(self, rows: Columns) -> None:
        self._held.append(rows)
        self._held_rows += len(rows["start"])
        while self._held_rows >= PIECE_ROWS:
            self.flush()

    def flush(self) -> None:
        if not self._held_rows:
            return
        rows = concatenate(self._held)
        piece = {name: column[:PIECE_ROWS] for name, column in rows.items()}
        piece["label"] = np.array(piece["label"].tolist())  # .npy holds only fixed-width text.
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **piece)
        key = _key(self._records, self._partition, self._pieces)
        self._check_ownership()
        self._objects.write(key, CODEC.encode(buffer.getvalue()))
        self._held = [{name: column[PIECE_ROWS:] for name, column in rows.items()}]
        self._held_rows, self._pieces = max(0, self._held_rows - PIECE_ROWS), self._pieces + 1


class StagedRows:
    def __init__(self, objects: Objects, records: Records) -> None:
        self._objects, self._records = objects, records
        self._piece = functools.lru_cache(1)(self._load)

    def read(self, partition: int, start: int, stop: int) -> Columns:
        return concatenate(
            [
                {name: column[within] for name, column in self._piece(partition, number).items()}
                for number, within in split(start, stop, PIECE_ROWS)
            ]
        )

    def _load(self, partition: int, number: int) -> Columns:
        key = _key(self._records, partition, number)
        if (content := self._objects.read(key)) is None:
            raise StoreError(f"{self._objects.url} is damaged: {key} is missing")
        return dict(np.load(io.BytesIO(CODEC.decode(content))))


def concatenate(batches: list[Columns]) -> Columns:
    if len(batches) == 1:
        return batches[0]
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def _key(records: Records, partition: int, piece: int) -> str:
    return f"{records.folder}/rows/{partition}-{piece}.npz.zst"
