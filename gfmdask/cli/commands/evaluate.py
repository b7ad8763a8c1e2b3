from typing import Any

import click

from gfmdask.cli.scores import echo_json, echo_skipped, echo_table, reference_options


@click.command()
@reference_options
def evaluate(store: str, reference: str | None, as_json: bool, **options: Any) -> None:
    """Score STORE's segments against REFERENCE, per recording and in all.

    REFERENCE is a TextGrid, ELAN, .phn, .lab, RTTM, Audacity or CSV file, or a folder of them, such
    as the corpus itself. Without it, STORE's imported tiers are used. Only the time that the
    reference covers is scored.
    """
    from gfmdask.cli.display import plain
    from gfmdask.results.scores.evaluate import evaluate as score

    result = score(store, reference, **options)
    if as_json:
        echo_json(result)
        return
    for index, (tier, scores) in enumerate(result.tiers.items()):
        within = "" if scores.tolerance is None else f", within {scores.tolerance:g} s"
        title = f"{tier}, against the reference's {', '.join(scores.against)}{within}"
        click.echo(plain(f"\n{title}" if index else title))
        rows = [(str(id_), row) for id_, row in scores.recordings.to_dict("index").items()]
        echo_table("recording", [*rows, (f"all {len(rows):,}", scores.total)])
        if scores.unlabelled:
            click.echo(f"Recordings that the reference does not label: {scores.unlabelled:,}")
    echo_skipped(result.skipped)
