import os
from pathlib import Path

import click

PICTURE_SECONDS = 4


@click.command()
@click.argument("corpus", required=False)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="gfmdask-demo",
    show_default=True,
    metavar="FOLDER",
    help="Where to put it all. If that exists, it gets a number.",
)
def demo(corpus: str | None, out: Path) -> None:
    """Run a small synthetic corpus, or CORPUS, and save a picture of one recording."""
    from gfmdask.cli.running import SOME_FAILED, run_with_display
    from gfmdask.io.names import unused
    from gfmdask.io.synthetic import write_corpus

    out = unused(out)
    store, reference = out / "corpus.zarr", None
    if corpus is None:
        write_corpus(out / "corpus")
        corpus, reference = str(out / "corpus/manifest.csv"), out / "corpus/reference.csv"
    # make passes a leading ~ on as it is.
    summary = run_with_display(os.path.expanduser(corpus), str(store))
    if reference:
        _echo_score(store, reference)
    if summary.ok:
        _draw(store, reference, out / "picture.png")
    if summary.failed:
        raise SystemExit(SOME_FAILED)


def _echo_score(store: Path, reference: Path) -> None:
    from gfmdask.results.scores.evaluate import evaluate

    score = evaluate(store, reference, tier="phones").tiers["phones"].total
    click.echo(
        f"Found {score['hits']} of {score['reference']} phone boundaries within 20 ms, "
        f"and {score['found'] - score['hits']} that are not there (F1 {score['f1']:.2f})."
    )


def _draw(store: Path, reference: Path | None, picture: Path) -> None:
    """The first recording's opening, with the fit of its loudest frame."""
    from gfmdask.io.store.reader import StoreReader
    from gfmdask.results.plots.figures import plot_recording

    reader = StoreReader(store)
    name = reader.recordings.query("status == 'ok'").index[0]
    row, hop = reader.recording(name), reader.spectrogram.hop
    power = row.rows("spectrogram", "power")
    loudest = power[: int(PICTURE_SECONDS / hop)].sum(axis=1).argmax() * hop
    end = min(PICTURE_SECONDS, row["duration"])
    plot_recording(store, name, picture, end=end, frame_time=loudest, reference=reference)
    click.echo(f"Picture of {name!r}: {picture}")
