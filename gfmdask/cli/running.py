"""A run, as a terminal or another program sees it."""

import contextlib
import json
import signal
import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import click
from rich.filesize import decimal

from gfmdask.cli.display import ProgressDisplay, clock, echo_incomplete, echo_messages, plain
from gfmdask.errors import GfmdaskError
from gfmdask.pipeline.cluster.signals import handled
from gfmdask.pipeline.runner import run
from gfmdask.pipeline.watcher import Summary, Watcher

SOME_FAILED = 3
JSON_SECONDS = 1  # Between two lines of progress.


class InterruptedRunError(GfmdaskError):
    """Ctrl-C or SIGTERM."""


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    try:
        with handled(signal.SIGTERM, signal.default_int_handler):
            yield
    except KeyboardInterrupt:
        raise InterruptedRunError("interrupted. Run the same command to go on.") from None


def run_with_display(corpus: str, store: str, **arguments: Any) -> Summary:
    started = time.monotonic()
    with interruptible(), ProgressDisplay() as display:
        summary = run(corpus, store, watcher=display, **arguments)
    elapsed = time.monotonic() - started
    echo_messages("Analysed with a caveat", summary.caveats, "`gfmdask report`")
    echo_messages("Failed", summary.failed, "`gfmdask info --json`")
    echo_incomplete(summary.older, summary.lacking)
    if arguments.get("dry_run"):
        _echo_forecast(summary)
        return summary
    totals = (
        f"{summary.ok:,} ok ({clock(summary.seconds)} of audio), {len(summary.failed):,} failed"
    )
    click.echo(plain(f"{summary.store}: {totals}."))
    if summary.analysed_seconds:
        click.echo(f"Analysed {clock(summary.analysed_seconds)} of audio in {elapsed:,.1f} s.")
    elif not summary.failed:
        click.echo("There was nothing new to analyse.")
    return summary


def _echo_forecast(summary: Summary) -> None:
    if summary.discarded:
        click.echo(f"It would discard the present results of: {', '.join(summary.discarded)}.")
    click.echo(f"It would analyse {clock(summary.analysed_seconds)} of audio.")
    for stage, seconds in summary.stage_seconds.items():
        click.echo(f"  {stage}: {clock(seconds)}")
    size, hours = decimal(summary.added_bytes), summary.core_hours
    click.echo(f"That adds about {size} to the store, and takes about {hours:.2g} core-hours.")
    click.echo("This was a dry run, so nothing was changed.")


class JsonLines(Watcher):
    """An object on each line of standard output, whose `event` says what it is."""

    def note(self, text: str) -> None:
        echo_event("note", text=text)

    def begin(self, phase: str, total: float, unit: str) -> None:
        self._progress: dict[str, Any] = {"phase": phase, "done": 0, "total": total, "unit": unit}
        self._tell()

    def advance(self, amount: float) -> None:
        self._progress["done"] += amount
        is_done = self._progress["done"] >= self._progress["total"] * (1 - 1e-9)
        if is_done or time.monotonic() - self._told_at > JSON_SECONDS:
            self._tell()

    def _tell(self) -> None:
        echo_event("progress", **self._progress)
        self._told_at = time.monotonic()


@contextlib.contextmanager
def errors_as_json() -> Iterator[None]:
    try:
        yield
    except (GfmdaskError, OSError, click.UsageError) as error:
        echo_event("error", kind=type(error).__name__, message=str(error))
        raise


def run_with_json(corpus: str, store: str, **arguments: Any) -> Summary:
    with interruptible():
        summary = run(corpus, store, watcher=JsonLines(), **arguments)
    echo_event("summary", **asdict(summary))
    return summary


def echo_event(event: str, **facts: Any) -> None:
    click.echo(json.dumps({"event": event, **facts}))
