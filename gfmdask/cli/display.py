"""Progress, tables and times on a terminal."""

import time
from collections.abc import Mapping

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from gfmdask.pipeline.watcher import Watcher

MOST_LISTED = 20
LOG_SECONDS = 15  # Where there is no terminal, progress is a line this often.


class ProgressDisplay(Watcher):
    """A bar on standard error for the present phase."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._bar = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            TextColumn("{task.fields[count]}"),
            TimeRemainingColumn(),
            "left",
            console=self._console,
            transient=True,
            refresh_per_second=2,
            speed_estimate_period=600,
            disable=not self._console.is_interactive,
        )
        self._task = self._bar.add_task("Starting", total=None, count="")
        self._unit, self._logged_at = "", time.monotonic()

    def __enter__(self) -> "ProgressDisplay":
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def note(self, text: str) -> None:
        self._console.print(plain(text))

    def begin(self, phase: str, total: float, unit: str) -> None:
        self._unit = unit
        self._bar.reset(self._task, description=phase, total=total, count=self._count(0, total))
        if self._bar.disable:
            self.note(f"{phase}: {self._count(0, total)}")

    def advance(self, amount: float) -> None:
        (task,) = self._bar.tasks
        count = self._count(task.completed + amount, task.total or 0)
        self._bar.update(self._task, advance=amount, count=count)
        if self._bar.disable and time.monotonic() - self._logged_at > LOG_SECONDS:
            self._logged_at = time.monotonic()
            left = "" if task.time_remaining is None else f", {clock(task.time_remaining)} left"
            self.note(f"{task.description}: {count}{left}")

    def _count(self, done: float, total: float) -> str:
        if self._unit == "seconds":
            return f"{clock(done)} of {clock(total)} of audio"
        return f"{done:,.0f} of {total:,.0f} {self._unit}"


def clock(seconds: float) -> str:
    """
    >>> clock(90061.2)
    '25:01:01'
    """
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"


def plain(text: str) -> str:
    """Users' text, with nothing in it that a terminal would obey."""
    return "".join(
        each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text
    )


def echo_messages(title: str, messages: Mapping[str, str], listed_by: str) -> None:
    if messages:
        click.echo(f"{title}:")
    for name, message in list(messages.items())[:MOST_LISTED]:
        click.echo(plain(f"  {name}: {message}"))
    if len(messages) > MOST_LISTED:
        click.echo(f"  and {len(messages) - MOST_LISTED:,} more, which {listed_by} lists")


def echo_incomplete(older: Mapping[str, int], lacking: Mapping[str, int]) -> None:
    """Both count recordings, by stage."""
    if older:
        counts = ", ".join(f"{name} of {count:,} recording(s)" for name, count in older.items())
        click.echo(f"From an older version: {counts}. A run with --overwrite redoes them.")
    if lacking:
        counts = ", ".join(f"{name} of {count:,} recording(s)" for name, count in lacking.items())
        click.echo(
            f"Not computed yet: {counts}. A run needs their audio for that, and --stage for a "
            "stage of your own."
        )
