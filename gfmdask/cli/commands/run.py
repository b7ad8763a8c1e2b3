import contextlib
import tomllib
from typing import Any

import click


@click.command()
@click.argument("corpus")
@click.argument("store")
@click.option("--workers", type=int, metavar="N", help="Local workers [default: up to one a core].")
@click.option("--scheduler", metavar="ADDRESS", help="Join this Dask cluster instead.")
@click.option("--config", metavar="FILE.toml", help="A settings file. Flags win over it.")
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="TABLE.KEY=VALUE",
    help="One setting, such as gfm.components=20. May be repeated.",
)
@click.option("--channels", metavar="mix|split|N", help="N counts from 1 [default: mix].")
@click.option("--tiers", metavar="LIST", help="[default: phones,speech,changes]")
@click.option("--gfm/--no-gfm", default=None, help="Fit the mixtures [default: yes].")
@click.option(
    "--spectrogram/--no-spectrogram",
    default=None,
    help="Without it, only features and segments are kept [default: yes, or as the store is].",
)
@click.option("--overwrite", is_flag=True, help="Redo the stages that changed settings affect.")
@click.option("--performance-report", metavar="FILE.html", help="Save the dashboard's record.")
def run(
    corpus: str,
    store: str,
    scheduler: str | None,
    assignments: tuple[str, ...],
    channels: str | None,
    tiers: str | None,
    gfm: bool | None,
    spectrogram: bool | None,
    **arguments: Any,
) -> None:
    """Analyse CORPUS into STORE, or finish or extend an earlier run.

    CORPUS is a folder, an audio file, a list of paths, a CSV, a Lhotse manifest or a Kaldi
    folder. Either may be a URL, such as s3://bucket/audio. A rerun keeps the store's settings.
    """
    from gfmdask.cli.running import SOME_FAILED, run_with_display
    from gfmdask.settings.model import Request

    flags = {
        "audio.channels": channels,
        "outputs.tiers": None if tiers is None else tiers.replace(",", " ").split(),
        "outputs.gfm": gfm,
        "outputs.spectrogram": spectrogram,
    }
    given = dict(map(_assignment, assignments))
    given |= {key: value for key, value in flags.items() if value is not None}
    tables: dict[str, dict[str, Any]] = {}
    for key, value in given.items():
        table, _, name = key.partition(".")
        tables.setdefault(table, {})[name] = value
    Request.checked(tables)  # Before a table's name could be taken for one of run's arguments.
    if run_with_display(corpus, store, client=scheduler, **arguments, **tables).failed:
        raise SystemExit(SOME_FAILED)


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = map(str.strip, text.partition("="))
    if not equals or "." not in key:
        raise click.BadParameter(f"{text!r} is not like gfm.components=20", param_hint="--set")
    with contextlib.suppress(tomllib.TOMLDecodeError):  # A word needs no quotes here.
        return key, tomllib.loads(f"value = {value}")["value"]
    return key, value
