"""`gfmdask.export`."""

import gzip
import os
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import numpy as np

from gfmdask.errors import InputError, SettingsError
from gfmdask.io.store.reader import StoreReader
from gfmdask.io.urls import Location
from gfmdask.results.choice import (
    Names,
    check_computed,
    choose_recordings,
    choose_tiers,
    unfinished,
)
from gfmdask.results.exports import per_recording
from gfmdask.results.exports.formats import FORMATS
from gfmdask.results.exports.one_file import WRITERS
from gfmdask.results.output import STANDARD_OUTPUT, new_file, new_files
from gfmdask.results.rows import Extents


class Exported(NamedTuple):
    path: str
    recordings: int
    tiers: list[str]
    segments: int
    note: str
    """Says how many recordings were left out for having no results; empty if none was."""


def export(
    store: Location,
    out: Location,
    *,
    format: str | None = None,
    recordings: Names = None,
    tiers: Names = None,
    overwrite: bool = False,
) -> Exported:
    """Write segments as csv, parquet, textgrid, rttm, audacity, lhotse or kaldi.

    `out` is a folder for textgrid and audacity. Otherwise it is a file, whose suffix may stand
    for `format`. `recordings` are ids, or patterns such as "s01/*". By default all tiers are
    written, but only `speech` as rttm, lhotse and kaldi.

    >>> out = getfixture("tmp_path") / "segments.csv"
    >>> export(getfixture("store"), out, recordings="low/*", tiers="phones").recordings
    2
    """
    format = _checked_format(format, out)
    reader = StoreReader(store)
    chosen = _chosen_tiers(reader, tiers, format)
    places = choose_recordings(reader, recordings)
    if not len(places):
        raise InputError(f"there is nothing to export. {unfinished(reader)}".strip())
    check_computed(reader, recordings, tiers)
    if name := FORMATS[format].file_name:
        out = Path(out, name) if _is_folder(out) else out
        count = _write_one(format, Extents.of(reader, chosen, places), out, overwrite)
    else:
        as_stored = places[np.argsort(reader.column("feature_start")[places])]
        count = _write_each(format, Extents.of(reader, chosen, as_stored), out, overwrite)
    return Exported(os.fspath(out), len(places), chosen, count, unfinished(reader, chosen))


def _checked_format(format: str | None, out: Location) -> str:
    name = os.fspath(out).lower().removesuffix(".gz")
    implied = (each for each, kind in FORMATS.items() if name.endswith(kind.suffixes))
    chosen = next(implied, None) if format is None else format.lower()
    if chosen not in FORMATS:
        raise SettingsError(f"--format must be one of {', '.join(FORMATS)}")
    if chosen == "lhotse" and name.endswith((".json", ".yaml", ".yml")):
        raise SettingsError(
            "supervisions are written as JSON lines: end OUT in .jsonl or .jsonl.gz"
        )
    return chosen


def _chosen_tiers(reader: StoreReader, tiers: Names, format: str) -> list[str]:
    if tiers is None and FORMATS[format].speech_only and "speech" in reader.tiers:
        tiers = "speech"
    if not (chosen := choose_tiers(reader, tiers)):
        raise InputError(f"there is no tier to export; {reader.url} has {len(reader.tiers)}")
    return chosen


def _is_folder(out: Location) -> bool:
    return out != STANDARD_OUTPUT and (os.path.isdir(out) or os.fspath(out).endswith(("/", os.sep)))


def _write_one(format: str, extents: Extents, out: Location, overwrite: bool) -> int:
    with new_file(extents.reader, out, overwrite) as file:
        if not os.fspath(out).lower().endswith(".gz"):
            return WRITERS[format](extents, file)
        with gzip.GzipFile("", "wb", 1, file, mtime=0) as packed:
            return WRITERS[format](extents, cast(BinaryIO, packed))


def _write_each(format: str, extents: Extents, out: Location, overwrite: bool) -> int:
    if out == STANDARD_OUTPUT:
        raise SettingsError(f"{format} has files for each recording, so OUT must be a folder")
    names = per_recording.file_names(format, extents)
    with new_files(extents.reader, out, names, overwrite) as drafts:
        for name, text in zip(names, per_recording.contents(format, extents), strict=True):
            # Exclusive, as two ids name one file where the file system ignores case.
            with open(f"{drafts}/{name}", "xb") as file:
                file.write(text.encode())
    return int(extents.count.sum())
