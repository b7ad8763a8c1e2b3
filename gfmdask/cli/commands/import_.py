import click

from gfmdask.cli.options import encoding_option


@click.command("import")
@click.argument("store")
@click.argument("labels")
@click.option(
    "--tier",
    "tiers",
    multiple=True,
    metavar="NAME[:NEW_NAME]",
    help="A tier to take, and its name in STORE. May be repeated [default: all].",
)
@encoding_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with all that was left out.")
def import_(
    store: str, labels: str, tiers: tuple[str, ...], encoding: str | None, as_json: bool
) -> None:
    """Keep your own tiers in STORE, to query, measure, plot and export like any other.

    LABELS is a TextGrid, ELAN, .phn, .lab, RTTM, CTM, Audacity or CSV file, or a folder of them.
    Importing a tier again replaces its labels in just the recordings that LABELS names.
    """
    from gfmdask.cli.display import echo_messages, plain
    from gfmdask.cli.running import interruptible
    from gfmdask.cli.scores import echo_json
    from gfmdask.pipeline.import_labels import import_labels

    with interruptible():
        done = import_labels(store, labels, tiers=tiers or None, encoding=encoding)
    if as_json:
        echo_json(done)
        return
    for name, tier in done.tiers.items():
        counts = f"{tier.rows:,} {'point' if tier.points else 'interval'}(s)"
        replaced = f", of which {tier.replaced:,} had it before" if tier.replaced else ""
        click.echo(plain(f"{name}: {counts} in {tier.recordings:,} recording(s){replaced}."))
    echo_messages(f"Not imported ({len(done.skipped):,})", done.skipped, "--json")
