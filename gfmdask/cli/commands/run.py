import contextlib
import inspect
import tomllib
from typing import Any

import click

from gfmdask.cli.options import cluster_options, encoding_option

# The setting for which each of these flags stands.
FLAGS = {
    "channels": "audio.channels",
    "sound_track": "audio.sound_track",
    "speakers": "speakers.count",
    "tiers": "outputs.tiers",
    "gfm": "outputs.gfm",
    "spectrogram": "outputs.spectrogram",
    "tracks": "outputs.tracks",
    "features": "outputs.features",
}


def switch(name: str, help: str) -> Any:
    return click.option(f"--{name}/--no-{name}", default=None, help=help)


@click.command()
@click.argument("corpus")
@click.argument("store")
@cluster_options
@click.option("--config", metavar="FILE.toml", help="A settings file. Flags win over it.")
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="TABLE.KEY=VALUE",
    help="One setting, such as gfm.components=20. May be repeated.",
)
@click.option("--channels", metavar="mix|split|N", help="N counts from 1 [default: mix].")
@click.option("--sound-track", metavar="N", help="A video's Nth [default: the one a player takes].")
@click.option("--id-prefix", default="", metavar="TEXT", help="Put before each id, as day1/ is.")
@encoding_option
@click.option(
    "--tiers",
    metavar="LIST",
    callback=lambda _, __, text: None if text is None else text.replace(",", " ").split(),
    help="Such as phones,speech [default: all].",
)
@click.option(
    "--speakers", type=int, metavar="N", help="How many speak in each recording [default: found]."
)
@switch("spectrogram", "Keep the spectrogram. Without it, there are no mixtures or tracks either.")
@switch("gfm", "Fit the mixtures.")
@switch("tracks", "Measure pitch, formants and the other tracks.")
@switch("features", "Keep what the tiers read, so that they can be redone with no audio.")
@click.option(
    "--stage",
    "stages",
    multiple=True,
    metavar="MODULE:NAME",
    help="Also run this stage of your own. May be repeated.",
)
@click.option("--shard", metavar="I/N", help="Take only the Ith of N fixed parts of the corpus.")
@click.option(
    "--overwrite", is_flag=True, help="Redo the results of other settings and of older versions."
)
@click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print progress and the end as JSON lines.")
@click.option("--performance-report", metavar="FILE.html", help="Save the dashboard's record.")
def run(
    corpus: str, store: str, assignments: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Analyse CORPUS into STORE, or finish or extend an earlier run.

    CORPUS is a folder, an audio file, a tar, zip or Parquet shard, a pattern such as
    'shard-{000..999}.tar', a list of paths, a CSV, a NeMo or Lhotse manifest, or a Kaldi folder.
    Either may be a URL, such as s3://bucket/audio. A new store gets every stage that is not
    turned off, and a rerun keeps the store's stages and settings.
    """
    from gfmdask.cli import running

    flags = {key: options.pop(flag) for flag, key in FLAGS.items()}
    with running.errors_as_json() if as_json else contextlib.nullcontext():
        given = dict(map(_assignment, assignments))
        tables = _tables(given | {key: value for key, value in flags.items() if value is not None})
        start = running.run_with_json if as_json else running.run_with_display
        if start(corpus, store, **options, **tables).failed:
            raise SystemExit(running.SOME_FAILED)


def _tables(values: dict[str, Any]) -> dict[str, dict[str, Any]]:
    from gfmdask.errors import SettingsError
    from gfmdask.pipeline import runner

    tables: dict[str, dict[str, Any]] = {}
    for key, value in values.items():
        table, _, name = key.partition(".")
        if table in inspect.signature(runner.run).parameters:  # It would be taken for that.
            raise SettingsError(f"unknown setting {table}")
        tables.setdefault(table, {})[name] = value
    return tables


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = map(str.strip, text.partition("="))
    if not equals or "." not in key:
        raise click.BadParameter(f"{text!r} is not like gfm.components=20", param_hint="--set")
    with contextlib.suppress(tomllib.TOMLDecodeError):  # A word needs no quotes here.
        return key, tomllib.loads(f"value = {value}")["value"]
    return key, value
