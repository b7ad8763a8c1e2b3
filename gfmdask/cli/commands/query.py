import sys
from typing import Any

import click

MOST_ROWS = 1000


@click.command()
@click.argument("store")
@click.argument("sql")
@click.option(
    "--format",
    type=click.Choice(["table", "csv", "json"], case_sensitive=False),
    default="table",
    help=f"A table shows up to {MOST_ROWS:,} rows; the others stream them all [default: table].",
)
@click.option("--memory", metavar="SIZE", help="What DuckDB may hold [default: 1GB].")
def query(store: str, sql: str, format: str, memory: str | None) -> None:
    """Answer SQL over STORE, with DuckDB. SQL may be - for standard input.

    The tables are recordings, segments, boundaries, tracks, frames, components and parameters;
    "DESCRIBE segments" lists one's columns. A query cannot change the store or read other files.
    """
    from gfmdask.io.store.reader import StoreReader
    from gfmdask.results.choice import unfinished
    from gfmdask.results.query import answers
    from gfmdask.results.query.sql import answer

    reader = StoreReader(store)
    sql = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if sql == "-" else sql
    with answer(reader, sql, memory) as batches:
        if format == "table":
            _echo_table(batches)
        else:
            write = answers.write_csv if format == "csv" else answers.write_json
            write(batches, sys.stdout.buffer)
    if note := unfinished(reader, reader.stages_read()):
        click.echo(note, err=True)


def _echo_table(batches: Any) -> None:
    from rich.cells import cell_len

    from gfmdask.results.query.answers import python_rows

    rows: list[tuple[Any, ...]] = []
    for batch in batches:
        rows += python_rows(batch.slice(0, MOST_ROWS + 1 - len(rows)))
        if len(rows) > MOST_ROWS:
            break
    columns = []
    for name, *values in zip(batches.schema.names, *rows[:MOST_ROWS], strict=True):
        cells = [_cell(value) for value in (name, *values)]
        width = max(map(cell_len, cells))
        cells.insert(1, "-" * width)
        justify = str.rjust if any(type(value) in (int, float) for value in values) else str.ljust
        columns.append([justify(cell, width + len(cell) - cell_len(cell)) for cell in cells])
    click.echo("\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True)))
    if len(rows) > MOST_ROWS:
        click.echo(f"These are the first {MOST_ROWS:,} rows; --format csv gives all.", err=True)


def _cell(value: Any) -> str:
    from gfmdask.cli.display import plain

    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1 else str(round(value, 6))
    if isinstance(value, list):
        return f"[{', '.join(map(_cell, value))}]"
    return "NULL" if value is None else plain(str(value)).replace("\n", "\\n")
