"""Answer SQL over a store with DuckDB."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from gfmdask.errors import InputError, import_extra
from gfmdask.io.store.reader import StoreReader
from gfmdask.results import tables
from gfmdask.results.measures.table import measures
from gfmdask.results.query.scans import LazyTable, RecordingsTable

MEMORY = "1GB"
BATCH_ROWS = 1 << 16  # Of an answer.
# A query sees the store's tables and nothing else: no file, URL, extension or Python variable.
_SEALED = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "enable_progress_bar": False,
    "lock_configuration": True,
}


@contextmanager
def answer(
    reader: StoreReader, sql: str, memory: str | None = None
) -> Iterator[pa.RecordBatchReader]:
    """The result, in batches. Past `memory`, DuckDB sorts and joins in a temporary folder."""
    duckdb = import_extra("duckdb", "sql")
    recordings, large = RecordingsTable(reader), _tables(reader)
    with tempfile.TemporaryDirectory(prefix="gfmdask-") as spill, duckdb.connect() as connection:
        try:
            options = {"temp_directory": spill, "memory_limit": memory or MEMORY, **_SEALED}
            for name, value in options.items():
                connection.execute(f"SET {name} = ?", [value])
            _check_reads_only(connection, sql)
            connection.register("recordings", recordings)
            for name, table in large.items():
                _register_with_size(connection, name, table)
            with _interruptible(connection, sql) as batches:
                yield batches
        except BrokenPipeError:
            raise
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            reader.check_current()  # A run may have deleted what was being read.
            failures = (each.failure for each in (recordings, *large.values()) if each.failure)
            raise next(failures, None) or _explained(str(error), reader) from None
    reader.check_current()


@contextmanager
def _interruptible(connection: Any, sql: str) -> Iterator[pa.RecordBatchReader]:
    """DuckDB sees no Ctrl-C while it streams, so another thread waits on it."""
    with ThreadPoolExecutor(1) as thread:
        try:
            reader = thread.submit(lambda: connection.sql(sql).to_arrow_reader(BATCH_ROWS)).result()
            batches = iter(lambda: thread.submit(next, reader, None).result(), None)
            yield pa.RecordBatchReader.from_batches(reader.schema, batches)
        finally:
            connection.interrupt()


def _tables(reader: StoreReader) -> dict[str, LazyTable]:
    found = {
        "segments": tables.segments(reader, reader.tiers),
        "measures": measures(reader, reader.tiers),
        "parameters": tables.parameters(reader, reader.tiers),
        "boundaries": tables.boundaries(reader, reader.tiers),
    }
    if "gfm" in reader.stages:
        found |= {"frames": tables.frames(reader, "gfm"), "components": tables.Components(reader)}
    found |= {stage: tables.frames(reader, stage) for stage in reader.track_stages}
    return {name: LazyTable(table) for name, table in found.items()}


def _register_with_size(connection: Any, name: str, lazy: LazyTable) -> None:
    """Let DuckDB know a table's true size, so that a join holds the smaller side in memory.

    DuckDB takes every Arrow dataset for one row, and up to 2.0 has no public way to be told more.
    It does add up the two sides of a union, so the other side is a range of that size, cut to no
    rows by a limit that the planner does not evaluate. Only memory depends on this, no answer.
    """
    nulls = ", ".join("NULL" for _ in lazy.schema)
    none = connection.sql(f"SELECT {nulls} FROM range({lazy.table.size()}) LIMIT (SELECT 0)")
    connection.from_arrow(lazy).union(none).create_view(name)


def _check_reads_only(connection: Any, sql: str) -> None:
    kinds = [statement.type.name for statement in connection.extract_statements(sql)]
    if kinds not in (["SELECT"], ["EXPLAIN"]):
        raise InputError("give one statement that only reads, such as SELECT or DESCRIBE")


def _explained(message: str, reader: StoreReader) -> InputError:
    """DuckDB's message, with advice that only gfmdask can give."""
    first, gfm = message.partition("\n")[0], ("frames", "components", *tables.MEANS)
    if 'near "end"' in first.lower():
        message += '\nEND is a word of SQL: write the column as "end", in double quotes.'
    elif "Out of Memory" in first:
        message = f"{first}\nAllow more with --memory, or use approx_quantile."
    elif "gfm" not in reader.stages and any(name in first.lower() for name in gfm):
        message += "\nThis store has no GFM; add it with `gfmdask run --gfm`."
    elif "tracks" not in reader.stages and "tracks" in first.lower():
        message += "\nThis store has no tracks; add them with `gfmdask run --tracks`."
    return InputError(message)
