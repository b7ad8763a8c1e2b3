from typing import Any

import click

from gfmdask.cli.options import asked_cluster, asked_cluster_options, listed, recordings_option


@click.command()
@click.argument("store")
@click.argument("out")
@click.option("--tier", required=True, metavar="NAME", help="The tier whose spans are measured.")
@click.option(
    "--label",
    multiple=True,
    metavar="PATTERN",
    help="A label, or a pattern such as 'a*' or '[aeiou]'. May be repeated [default: all].",
)
@click.option(
    "--at",
    multiple=True,
    metavar="LIST",
    help="Also read the tracks at these percentages of each span, such as 20,50,80.",
)
@recordings_option
@asked_cluster_options
@click.option("--overwrite", is_flag=True, help="Replace OUT if it exists.")
def measure(
    store: str,
    out: str,
    at: tuple[str, ...],
    recordings: tuple[str, ...],
    scheduler: str | None,
    workers: int | None,
    **options: Any,
) -> None:
    """Write a row for each span of a tier, with its f0, formants and other measures.

    OUT ends in .csv or .parquet, or is - for CSV on standard output.
    """
    from gfmdask.cli.display import plain
    from gfmdask.results.measures.measure import measure as write

    points: Any = listed(at) or ()
    with asked_cluster(scheduler, workers) as cluster:
        count = write(
            store, out, at=points, recordings=recordings or None, client=cluster, **options
        )
    if out != "-":
        click.echo(plain(f"{out}: {count:,} span(s) of {options['tier']}."), err=True)
