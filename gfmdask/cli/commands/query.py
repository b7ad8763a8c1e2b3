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
            _echo_answer(batches)
        else:
            write = answers.write_csv if format == "csv" else answers.write_json
            write(batches, sys.stdout.buffer)
    if note := unfinished(reader, reader.stages_read()):
        click.echo(note, err=True)


def _echo_answer(batches: Any) -> None:
    from gfmdask.cli.table import echo_table
    from gfmdask.results.query.answers import python_rows

    rows: list[tuple[Any, ...]] = []
    for batch in batches:
        rows += python_rows(batch.slice(0, MOST_ROWS + 1 - len(rows)))
        if len(rows) > MOST_ROWS:
            break
    names, shown = batches.schema.names, rows[:MOST_ROWS]
    numeric = [any(type(row[at]) in (int, float) for row in shown) for at in range(len(names))]
    echo_table([names, *([_cell(value) for value in row] for row in shown)], numeric, ruled=True)
    if len(rows) > MOST_ROWS:
        click.echo(f"These are the first {MOST_ROWS:,} rows; --format csv gives all.", err=True)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1 else str(round(value, 6))
    if isinstance(value, list):
        return f"[{', '.join(map(_cell, value))}]"
    return "NULL" if value is None else str(value)
