from typing import Any

import click

from gfmdask.cli.options import cluster_options

MOST_IDS = 10


@click.command()
@click.argument("store")
@cluster_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with all that is hit.")
def verify(store: str, as_json: bool, **options: Any) -> None:
    """Read every chunk of STORE, and name the recordings and stages that any damage hits.

    The exit status is 0 if it is whole, and 1 if not. The next run redoes just what is hit.
    """
    import json
    from dataclasses import asdict

    from gfmdask.cli.display import ProgressDisplay, echo_messages, plain
    from gfmdask.cli.running import interruptible
    from gfmdask.pipeline.verify import verify as check

    with interruptible(), ProgressDisplay() as display:
        verdict = check(store, watcher=display, **options)
    if as_json:
        click.echo(json.dumps(asdict(verdict), indent=2))
    elif verdict.is_whole:
        click.echo(plain(f"{store} is whole: {verdict.objects:,} objects were read."))
    for url, damage in verdict.damage.items() if not as_json else ():
        lines = {each.key: each.fault + _hit(each.stage, each.recordings) for each in damage}
        echo_messages(plain(f"{url} is damaged"), lines, "--json")
        click.echo("The next `gfmdask run` on it redoes what is hit.")
    if not verdict.is_whole:
        raise SystemExit(1)


def _hit(stage: str, recordings: list[str]) -> str:
    if not stage:
        return ". No results are lost."
    others = f" and {len(recordings) - MOST_IDS:,} more" if recordings[MOST_IDS:] else ""
    return f". It hits {stage} of {', '.join(recordings[:MOST_IDS])}{others}."
