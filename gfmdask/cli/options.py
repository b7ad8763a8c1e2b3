"""Options that several commands have, and their values."""

from collections.abc import Callable
from typing import Any

import click


def cluster_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """They arrive as `client` and `workers`."""
    workers = "Local workers [default: up to one a core]."
    join = "Join this Dask cluster instead."
    command = click.option("--scheduler", "client", metavar="ADDRESS", help=join)(command)
    return click.option("--workers", type=int, metavar="N", help=workers)(command)


def listed(values: tuple[str, ...]) -> list[str] | None:
    """The words of an option that may be repeated or hold commas; None if it was not given.

    >>> listed(("phones, speech", "changes"))
    ['phones', 'speech', 'changes']
    """
    return ",".join(values).replace(",", " ").split() if values else None
