"""Parquet with a column of audio files, as Hugging Face's datasets writes it."""

import bisect
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from gfmdask.errors import AudioError, InputError
from gfmdask.io.corpus.archives import check_expansion

_BUFFER = 1 << 20  # Bytes. With a buffer, Arrow reads page by page, and not a whole row group.
_BATCH_BYTES = 1 << 20
_DAMAGED = "the shard is cut short or damaged"


def parquet_rows(file: IO[bytes], size: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row's file name and plain values. The audio is not read, and without it is no row."""
    with _parquet_errors(InputError):
        table = _open(file)
        if (audio := _audio_column(table)) is None:
            return
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        check_expansion(sum(group.total_byte_size for group in groups), size)
        plain = [field.name for field in table.schema_arrow if _is_plain(field.type)]
        for batch in table.iter_batches(columns=[f"{audio}.path", *plain], use_threads=False):
            for row in batch.to_pylist():
                yield (row.pop(audio, None) or {}).get("path") or "", row


class AudioColumn:
    """Gives the audio of rows, and reads each page once if they are asked for in order."""

    def __init__(self, file: IO[bytes]) -> None:
        with _parquet_errors(AudioError):
            self._table = _open(file)
        self._name, metadata = _audio_column(self._table), self._table.metadata
        self._groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
        self._firsts = list(itertools.accumulate((g.num_rows for g in self._groups), initial=0))
        self._group, self._first = -1, 0
        self._batches: Iterator[pa.RecordBatch] = iter(())
        self._batch: pa.Array | tuple[()] = ()

    def read(self, row: int) -> bytes:
        if self._name is None or row >= self._firsts[-1]:
            raise AudioError("the shard has changed since it was listed")
        group = bisect.bisect(self._firsts, row) - 1
        with _parquet_errors(AudioError):
            if group != self._group or row < self._first:
                self._start(group)
            while row >= self._first + len(self._batch):
                self._first += len(self._batch)
                self._batch = next(self._batches).column(0)
        content = (self._batch[row - self._first].as_py() or {}).get("bytes")
        if content is None:
            raise AudioError("the row holds no audio; if it only names a file, give that file")
        return content

    def _start(self, group: int) -> None:
        rows, size = self._groups[group].num_rows, self._groups[group].total_byte_size
        self._group, self._first, self._batch = group, self._firsts[group], ()
        self._batches = self._table.iter_batches(
            min(max(_BATCH_BYTES * rows // max(size, 1), 1), 64),
            [group],
            [f"{self._name}.bytes"],
            use_threads=False,
        )


def _open(file: IO[bytes]) -> pq.ParquetFile:
    return pq.ParquetFile(file, buffer_size=_BUFFER, pre_buffer=False)


def _audio_column(table: pq.ParquetFile) -> str | None:
    """Pictures are stored in the same form, so a name that says audio goes first."""
    names = [
        field.name
        for field in table.schema_arrow
        if pa.types.is_struct(field.type) and {"bytes", "path"} <= set(field.type.names)
    ]
    names = [name for name in names if "image" not in name.lower()]
    return max(names, key=lambda name: "audio" in name.lower(), default=None)


def _is_plain(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    is_text = pa.types.is_string(kind) or pa.types.is_large_string(kind)
    return is_text or pa.types.is_string_view(kind) or pa.types.is_primitive(kind)


@contextmanager
def _parquet_errors(kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, StopIteration) as error:
        raise kind(f"{_DAMAGED}: {error}") from None
