"""Options that several commands have, and their values."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import click

recordings_option = click.option(
    "--recording",
    "recordings",
    multiple=True,
    metavar="ID",
    help="An id, or a pattern such as 's01/*'. May be repeated [default: all].",
)
encoding_option = click.option(
    "--encoding", metavar="NAME", help="That of text that is not in Unicode, such as cp1251."
)


def cluster_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """They arrive as `client` and `workers`."""
    workers = "Local workers [default: up to one a core]."
    join = "Join this Dask cluster instead."
    command = click.option("--scheduler", "client", metavar="ADDRESS", help=join)(command)
    return click.option("--workers", type=int, metavar="N", help=workers)(command)


def asked_cluster_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """For a command that needs no cluster. They arrive as `scheduler` and `workers`."""
    workers = "Start a local Dask cluster of so many workers [default: use threads]."
    command = click.option("--scheduler", metavar="ADDRESS", help="Join this Dask cluster.")(
        command
    )
    return click.option("--workers", type=int, metavar="N", help=workers)(command)


@contextlib.contextmanager
def asked_cluster(scheduler: str | None, workers: int | None) -> Iterator[Any]:
    """The client that those options ask for, if they do."""
    if scheduler is None and workers is None:
        yield None
        return
    from gfmdask.pipeline.cluster import connection
    from gfmdask.pipeline.cluster.workers import Cluster

    Cluster.checked(scheduler, workers)
    opened = connection.connect(scheduler) if scheduler else connection.local_cluster(workers or 1)
    with opened as client, connection.loss_reported(client):
        yield client


def listed(values: tuple[str, ...]) -> list[str] | None:
    """The words of an option that may be repeated or hold commas; None if it was not given.

    >>> listed(("phones, speech", "changes"))
    ['phones', 'speech', 'changes']
    """
    return ",".join(values).replace(",", " ").split() if values else None
