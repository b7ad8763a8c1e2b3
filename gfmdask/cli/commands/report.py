import click


@click.command()
@click.argument("store")
@click.argument("out", metavar="OUT.html")
@click.option(
    "--samples",
    type=click.IntRange(0, 100),
    default=3,
    metavar="N",
    help="How many recordings to draw [default: 3].",
)
@click.option("--overwrite", is_flag=True, help="Replace OUT if it exists.")
def report(store: str, out: str, samples: int, overwrite: bool) -> None:
    """Write one page about STORE that works offline.

    It has totals, distributions, failures with their causes, the worst fits and sample plots.
    """
    from gfmdask.results.report import write_report

    write_report(store, out, samples=samples, overwrite=overwrite)
