from typing import Any

import click

from gfmdask.cli.options import cluster_options


@click.command()
@click.argument("store")
@click.argument("recordings", metavar="ID...", nargs=-1, required=True)
@cluster_options
def remove(store: str, recordings: tuple[str, ...], **options: Any) -> None:
    """Erase recordings from STORE: their results, imported labels, ids and paths.

    Their audio is left alone. If it is interrupted, run the same command again.
    """
    from gfmdask.cli.display import ProgressDisplay, echo_messages
    from gfmdask.cli.running import interruptible
    from gfmdask.pipeline.remove import remove as erase

    with interruptible(), ProgressDisplay() as display:
        removed = erase(store, recordings, watcher=display, **options)
    click.echo(f"Removed {len(removed.recordings):,} recording(s).")
    title = "Still in the corpus, so that a run on it would add them again"
    echo_messages(title, removed.still_there, "`gfmdask.remove` in Python")
