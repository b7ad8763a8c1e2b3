"""A tier's rows as Parquet files in the ledger, from which its tables are joined.

A file holds a partition's rows, or those of one import. Its footer says whose they are.
"""

import contextlib
import functools
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gfmdask.analysis.schema import Schema, Tier, Variable
from gfmdask.errors import ChangedError, DamageError
from gfmdask.io.store.blocks import RowSource, Span, split
from gfmdask.io.store.format import STAGED_ROWS
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.plan import Result
from gfmdask.io.urls import remote_errors
from gfmdask.stages.batches import tier_columns

PIECE_ROWS = 16_384

Columns = Mapping[str, np.ndarray]


def staged_folder(schema: Schema) -> str:
    return f"{STAGED_ROWS}/{schema.key}"


def staged_key(schema: Schema, file: int) -> str:
    return f"{staged_folder(schema)}/{file}.parquet"


def staged_files(objects: Objects, schema: Schema) -> list[int]:
    numbers = (name.removesuffix(".parquet") for name in objects.names(staged_folder(schema)))
    return sorted(int(number) for number in numbers if number.isdecimal())


class RowWriter:
    """Writes rows in groups of PIECE_ROWS, so that a row's number says which group holds it."""

    def __init__(self, path: str, tier: Tier) -> None:
        self._variables, self._sizes = tier_columns(tier), tier.sizes
        schema = pa.schema((each.name, self._type(each)) for each in self._variables)
        self._file = pq.ParquetWriter(
            path, schema, compression="zstd", use_dictionary=["label"], write_page_checksum=True,
            write_statistics=False,
        )  # fmt: skip
        self._held: list[Columns] = []
        self._held_rows = self._rows = self._owned = 0
        self._owners: dict[str, tuple[int, int]] = {}

    def add(self, rows: Columns) -> None:
        """Columns that are not given are blank."""
        if "start" not in rows:
            return
        count = len(rows["start"])
        self._held.append({each.name: self._column(each, rows, count) for each in self._variables})
        self._held_rows += count
        self._rows += count
        while self._held_rows >= PIECE_ROWS:
            self._flush()

    def assign(self, recording: str | None) -> int:
        """Say whose the rows since the last call are, if anyone's, and count them."""
        first, self._owned = self._owned, self._rows
        if recording is not None:
            self._owners[recording] = first, self._rows
        return self._rows - first

    def copy(self, source: "StagedRows", recording: str) -> None:
        start, stop = source.span(recording)
        for first in range(start, stop, PIECE_ROWS):
            self.add(source.read(Span(first, min(first + PIECE_ROWS, stop))))
        self.assign(recording)

    def close(self) -> None:
        self._flush()
        self._file.add_key_value_metadata({"recordings": json.dumps(self._owners)})
        self._file.close()

    def _flush(self) -> None:
        if not self._held_rows:
            return
        rows = concatenate(self._held)
        arrays = [_to_arrow(column[:PIECE_ROWS]) for column in rows.values()]
        self._file.write_batch(pa.record_batch(arrays, self._file.schema))
        self._held = [{name: column[PIECE_ROWS:] for name, column in rows.items()}]
        self._held_rows = max(0, self._held_rows - PIECE_ROWS)

    def _column(self, variable: Variable, rows: Columns, count: int) -> np.ndarray:
        if variable.name in rows:
            return np.asarray(rows[variable.name], variable.dtype)
        shape = (count, *(self._sizes[dim] for dim in variable.dims[1:]))
        return np.full(shape, variable.missing, variable.dtype)

    def _type(self, variable: Variable) -> pa.DataType:
        kind = pa.string() if variable.dtype == "T" else pa.from_numpy_dtype(variable.dtype)
        return pa.list_(kind, self._sizes[variable.dims[1]]) if variable.dims[1:] else kind


@contextlib.contextmanager
def staging(
    objects: Objects, schema: Schema, file: int, check_ownership: Callable[[], None] = lambda: None
) -> Iterator[RowWriter]:
    """Write a staged file anew. It replaces the old one only once it is whole."""
    assert schema.tier is not None
    check_ownership()
    with objects.creating(staged_key(schema, file)) as draft:
        with contextlib.closing(RowWriter(str(draft), schema.tier)) as writer:
            yield writer
        check_ownership()


class StagedRows:
    """Reads one staged file. With `names`, only those columns."""

    def __init__(
        self, objects: Objects, schema: Schema, file: int, names: Sequence[str] | None = None
    ) -> None:
        self._objects, self._key, self._names = objects, staged_key(schema, file), names
        self._piece = functools.lru_cache(1)(self._load)

    @functools.cached_property
    def owners(self) -> dict[str, list[int]]:
        return json.loads(self._footer)

    @functools.cached_property
    def _footer(self) -> bytes:
        with self._open() as file:
            return file.metadata.metadata[b"recordings"]

    def span(self, recording: str) -> Span:
        if recording not in self.owners:
            raise DamageError(self._objects.url, self._key, f"lacks the rows of {recording!r}")
        return Span(*self.owners[recording])

    def read(self, span: Span) -> Columns:
        """The span must hold at least one row."""
        return concatenate(
            [
                {name: column[within] for name, column in self._piece(number).items()}
                for number, within in split(*span, PIECE_ROWS)
            ]
        )

    def holds_only(self, recordings: Collection[str]) -> bool:
        """Whether every row is one of theirs. A stage that failed may have left rows unowned."""
        with self._open() as file:
            rows = file.metadata.num_rows
        owned = sum(self.span(each).size for each in recordings)
        return self.owners.keys() == set(recordings) and rows == owned

    def check(self) -> None:
        """Raise a DamageError unless all of the file can be read."""
        rows = max((stop for _, stop in self.owners.values()), default=0)
        for number, _ in split(0, rows, PIECE_ROWS):
            self._load(number)

    def _load(self, number: int) -> Columns:
        with self._open() as file:
            if file.metadata.metadata[b"recordings"] != self._footer:
                raise ChangedError(f"another job replaced {self._key} while it was being read")
            names = self._names and [
                each for each in self._names if each in file.schema_arrow.names
            ]
            table = file.read_row_group(number, names, use_threads=False)
        return {name: _to_numpy(table[name].combine_chunks()) for name in table.column_names}

    @contextlib.contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        objects = self._objects
        try:
            with remote_errors(), objects.filesystem.open(objects.path(self._key)) as file:
                yield pq.ParquetFile(file, page_checksum_verification=True, pre_buffer=False)
        except PermissionError:
            raise
        except OSError as error:  # In an outage, asking whether it exists fails too.
            fault = f"cannot be decoded ({error})" if objects.exists(self._key) else "is missing"
            raise DamageError(objects.url, self._key, fault) from None


def stage_from_tables(
    objects: Objects,
    schema: Schema,
    file: int,
    results: Mapping[str, Result],
    tables: Mapping[str, RowSource],
) -> None:
    """Make a staged file from the joined tables' arrays, by path, for these recordings."""
    assert schema.tier is not None
    of_starts = {each.name for each in schema.tier.boundaries}

    def column(name: str, result: Result, first: int, stop: int) -> np.ndarray:
        if name not in of_starts:
            start = result.segment_start
            return tables[f"segments/{schema.key}/{name}"].read(start + first, start + stop)
        start = result.boundary_start - 1  # The first span has no boundary before it.
        read = tables[f"boundaries/{schema.key}/{name}"].read(start + max(first, 1), start + stop)
        return read if first else np.concatenate([[np.nan], read])

    names = [each.name for each in tier_columns(schema.tier)]
    with staging(objects, schema, file) as writer:
        for recording, result in results.items():
            for first in range(0, result.rows, PIECE_ROWS):
                stop = min(first + PIECE_ROWS, result.rows)
                writer.add({name: column(name, result, first, stop) for name in names})
            writer.assign(recording)


def concatenate(batches: Sequence[Columns]) -> Columns:
    if len(batches) == 1:
        return batches[0]
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def _to_arrow(values: np.ndarray) -> pa.Array:
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    return pa.array(values.astype(object), pa.string()) if values.dtype.kind == "T" else values


def _to_numpy(values: Any) -> np.ndarray:
    if pa.types.is_fixed_size_list(values.type):
        return values.flatten().to_numpy().reshape(len(values), -1)
    plain = values.to_numpy(zero_copy_only=False)
    return plain.astype("T") if plain.dtype == object else plain
