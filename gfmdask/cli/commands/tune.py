import shlex
import sys
from collections.abc import Iterator
from typing import Any

import click

from gfmdask.cli.scores import echo_json, echo_skipped, echo_table, reference_options


@click.command()
@reference_options
@click.option(
    "--output",
    "-o",
    default="tuned.toml",
    show_default=True,
    metavar="FILE.toml",
    help="The settings file to write.",
)
@click.option("--overwrite", is_flag=True, help="Replace that file if it exists.")
def tune(store: str, reference: str | None, as_json: bool, output: str, **options: Any) -> None:
    """Pick the sensitivities that best fit REFERENCE, and write them to a settings file.

    It reads STORE's features, needs no audio and changes nothing in STORE. REFERENCE is as for
    evaluate. Each recording is scored at the sensitivity that was picked without it.
    """
    from gfmdask.cli.display import plain
    from gfmdask.results.scores.tune import tune as pick

    result = pick(store, reference, output=output, progress=_with_bar, **options)
    if as_json:
        echo_json(result)
        return
    for tier, tuning in result.tiers.items():
        click.echo(plain(f"{tier}, against the reference's {', '.join(tuning.against)}"))
        best = tuning.curve.to_dict("index")[tuning.sensitivity]
        rows: list[tuple[str, Any]] = [
            (f"{tuning.store_sensitivity:g}, the store's", tuning.before),
            (f"{tuning.sensitivity:g}, the best on all", best),
        ]
        if tuning.held_out:
            rows.append((f"tuned, held out in {len(tuning.folds)} folds", tuning.held_out))
        echo_table("sensitivity", rows)
        if not tuning.held_out:
            click.echo("With one recording, none can be held out: expect less on others.")
        click.echo()
    command = f"gfmdask run CORPUS {shlex.join([store, '--config', output])} --overwrite"
    click.echo(plain(f"Wrote {output}. To redo the tiers with it: {command}"))
    echo_skipped(result.skipped)


def _with_bar(ids: list[str], tier: str) -> Iterator[str]:
    hidden = not sys.stderr.isatty()
    with click.progressbar(ids, label=f"Tuning {tier}", file=sys.stderr, hidden=hidden) as bar:
        yield from bar
