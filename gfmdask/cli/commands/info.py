import json

import click


@click.command()
@click.argument("store")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every failure.")
def info(store: str, as_json: bool) -> None:
    """Show what STORE holds, and what is done, failed and pending. Works during a run."""
    from gfmdask.cli.display import clock, echo_incomplete, echo_messages, plain
    from gfmdask.results.overview import overview

    facts = overview(store)
    if as_json:
        click.echo(json.dumps(facts, indent=2))
        return
    click.echo(plain(f"{facts['store']} (format {facts['format_version']})"))
    click.echo(
        f"Recordings: {facts['done']:,} done, {len(facts['failed']):,} failed, "
        f"{facts['pending']:,} pending"
    )
    if facts["pending"]:
        click.echo(f"  The run has not finished; {facts['ok']:,} are ok and can be read so far.")
    click.echo(f"Audio: {clock(facts['seconds'])}")
    click.echo(plain(f"Stages: {', '.join(facts['stages'])}"))
    for tier, count in facts["segments"].items():
        click.echo(plain(f"Segments in {tier}: {count:,}"))
    echo_incomplete(facts["older"], facts["lacking"])
    click.echo("Settings:")
    for table, values in facts["settings"].items():
        click.echo(f"  {table}: {', '.join(f'{key}={value}' for key, value in values.items())}")
    echo_messages("Failed", facts["failed"], "--json")
