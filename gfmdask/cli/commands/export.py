from typing import Any

import click

from gfmdask.cli.options import asked_cluster, asked_cluster_options, recordings_option
from gfmdask.results.exports.formats import FORMATS


@click.command()
@click.argument("store")
@click.argument("out")
@click.option(
    "--format",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    help="[default: by OUT's suffix]",
)
@recordings_option
@click.option(
    "--tiers",
    "--tier",
    multiple=True,
    metavar="LIST",
    help="Such as phones,speech [default: all; speech for rttm, lhotse and kaldi; utterances for "
    "formats with audio].",
)
@click.option(
    "--query", metavar="SQL", help="Write the spans that it gives as recording, start and end."
)
@click.option("--rate", type=int, metavar="HZ", help="That of clips [default: the audio's own].")
@asked_cluster_options
@click.option("--overwrite", is_flag=True, help="Replace files that exist.")
@click.option("--skip-existing", is_flag=True, help="Keep files that exist, and write the others.")
def export(
    store: str,
    out: str,
    recordings: tuple[str, ...],
    tiers: tuple[str, ...],
    scheduler: str | None,
    workers: int | None,
    **options: Any,
) -> None:
    """Write STORE's segments for other tools.

    OUT is a folder for textgrid, eaf, audacity, kaldi and the formats with audio. For the others
    it is a file, or - for standard output; a name that ends in .gz is compressed.
    """
    from gfmdask.cli.display import plain
    from gfmdask.results.exports import writing

    with asked_cluster(scheduler, workers) as client:
        done = writing.export(
            store, out, recordings=recordings or None, tiers=tiers or None, client=client, **options
        )
    summary = f"{done.segments:,} segment(s) in {', '.join(done.tiers) or 'no tier'}"
    summary += f" of {done.recordings:,} recording(s)"
    if out != "-":
        click.echo(plain(f"{done.path}: {summary}."), err=True)
    if done.kept:
        click.echo(f"Kept {done.kept:,} file(s) that were there already.", err=True)
    if done.note:
        click.echo(plain(done.note), err=True)
