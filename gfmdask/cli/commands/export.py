import click

from gfmdask.results.exports.formats import FORMATS


@click.command()
@click.argument("store")
@click.argument("out")
@click.option(
    "--format",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    help="[default: by OUT's suffix]",
)
@click.option(
    "--recording",
    "recordings",
    multiple=True,
    metavar="ID",
    help="An id, or a pattern such as 's01/*'. May be repeated [default: all].",
)
@click.option(
    "--tiers",
    "--tier",
    multiple=True,
    metavar="LIST",
    help="Such as phones,speech [default: all; speech for rttm, lhotse and kaldi].",
)
@click.option("--overwrite", is_flag=True, help="Replace files that exist.")
def export(
    store: str,
    out: str,
    format: str | None,
    recordings: tuple[str, ...],
    tiers: tuple[str, ...],
    overwrite: bool,
) -> None:
    """Write STORE's segments for other tools.

    OUT is a folder for textgrid and audacity. For the others it is a file, or - for standard
    output; a name that ends in .gz is compressed.
    """
    from gfmdask.cli.display import plain
    from gfmdask.cli.options import listed
    from gfmdask.results.exports import writing

    done = writing.export(
        store,
        out,
        format=format,
        recordings=recordings or None,
        tiers=listed(tiers),
        overwrite=overwrite,
    )
    summary = f"{done.segments:,} segment(s) in {', '.join(done.tiers)}"
    summary += f" of {done.recordings:,} recording(s)"
    if out != "-":
        click.echo(plain(f"{done.path}: {summary}."), err=True)
    if done.note:
        click.echo(done.note, err=True)
