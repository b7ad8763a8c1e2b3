"""What the commands evaluate and tune share: their options, tables and JSON."""

import dataclasses
import json
import math
from collections.abc import Callable, Mapping
from typing import Any

import click

from gfmdask.cli.options import encoding_option

_HEADINGS = {"der": "DER", "f1": "F1", "r_value": "R-value", "false_alarm": "false alarm"}


def reference_options(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.argument("store"),
        click.argument("reference", required=False),
        click.option(
            "--tier",
            multiple=True,
            metavar="NAME",
            help="The store's tier; may be repeated [default: those that REFERENCE labels].",
        ),
        click.option(
            "--reference-tier",
            multiple=True,
            metavar="NAME",
            help="The reference's tier; repeat it where each speaker has one.",
        ),
        click.option(
            "--tolerance",
            type=float,
            metavar="SECONDS",
            help="How near a boundary must be [default: 0.5 for changes and speakers, else 0.02].",
        ),
        encoding_option,
        click.option("--json", "as_json", is_flag=True, help="Print JSON, with nothing rounded."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def echo_table(corner: str, rows: list[tuple[str, Mapping[Any, float]]]) -> None:
    """A row of scores for each name."""
    from gfmdask.cli import table

    keys = list(rows[0][1])
    header = [corner, *(_HEADINGS.get(key, key.replace("_", " ")) for key in keys)]
    lines = ([name, *(_cell(key, scores[key]) for key in keys)] for name, scores in rows)
    table.echo_table([header, *lines], [False, *[True] * len(keys)])


def _cell(key: str, value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:.{0 if isinstance(value, int) else 1 if key.endswith('seconds') else 3}f}"


def echo_skipped(skipped: Mapping[str, str]) -> None:
    from gfmdask.cli.display import echo_messages

    echo_messages(f"\nIn the reference, but not scored ({len(skipped):,})", skipped, "--json")


def echo_json(result: object) -> None:
    click.echo(json.dumps(_jsonable(result), indent=2, allow_nan=False))


def _jsonable(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        value = vars(value)
    elif hasattr(value, "to_dict"):
        value = value.to_dict("index")
    if isinstance(value, dict):
        return {key: _jsonable(each) for key, each in value.items()}
    return None if isinstance(value, float) and math.isnan(value) else value
