"""A run, as a terminal shows it."""

import signal
import time
from typing import Any

import click

from gfmdask.cli.display import ProgressDisplay, clock, echo_messages, plain
from gfmdask.pipeline.runner import run
from gfmdask.pipeline.signals import handled
from gfmdask.pipeline.watcher import Summary

SOME_FAILED = 3


def run_with_display(corpus: str, store: str, **arguments: Any) -> Summary:
    started = time.monotonic()
    try:
        with handled(signal.SIGTERM, signal.default_int_handler), ProgressDisplay() as display:
            summary = run(corpus, store, watcher=display, **arguments)
    except KeyboardInterrupt:
        raise click.ClickException("interrupted. Run the same command to go on.") from None
    elapsed = time.monotonic() - started
    echo_messages("Analysed with a caveat", summary.caveats, "`gfmdask report`")
    echo_messages("Failed", summary.failed, "`gfmdask info --json`")
    totals = (
        f"{summary.ok:,} ok ({clock(summary.seconds)} of audio), {len(summary.failed):,} failed"
    )
    click.echo(plain(f"{summary.store}: {totals}."))
    if summary.analysed_seconds:
        click.echo(f"Analysed {clock(summary.analysed_seconds)} of audio in {elapsed:,.1f} s.")
    else:
        click.echo("There was nothing new to analyse.")
    return summary
