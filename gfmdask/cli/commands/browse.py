import sys
from typing import Any

import click


@click.command()
@click.argument("store")
@click.argument("sql")
@click.argument("out")
@click.option(
    "--context",
    default=0.3,
    show_default=True,
    metavar="SECONDS",
    help="How much to show and play on each side of a hit.",
)
@click.option(
    "--max-frequency", default=6000.0, show_default=True, metavar="HZ", help="The pictures' top."
)
@click.option(
    "--tiers", "--tier", multiple=True, metavar="LIST", help="Those to draw [default: all]."
)
@click.option("--overwrite", is_flag=True, help="Replace OUT if it exists.")
def browse(store: str, sql: str, out: str, tiers: tuple[str, ...], **options: Any) -> None:
    """Write one HTML page on which to see and hear each hit of a query.

    SQL is as for query, and must give the columns recording, start and end, in at most 1,000 rows.
    With - it is read from standard input.
    """
    from gfmdask.cli.display import plain
    from gfmdask.results.browse.page import browse as write

    sql = sys.stdin.read() if sql == "-" else sql
    count = write(store, sql, out, tiers=tiers or None, **options)
    if out != "-":
        click.echo(plain(f"{out}: {count:,} hit(s)."), err=True)
