"""`gfmdask.export`."""

import gzip
import os
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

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
from gfmdask.results.exports import kaldi, per_recording
from gfmdask.results.exports.annotated_clips import write_annotated_clips
from gfmdask.results.exports.formats import FORMATS, ExportOptions, Format
from gfmdask.results.exports.one_file import WRITERS
from gfmdask.results.exports.queried import queried_extents
from gfmdask.results.exports.training_sets import write_lhotse_cuts, write_nemo
from gfmdask.results.exports.webdataset import write_webdataset
from gfmdask.results.output import STANDARD_OUTPUT, local_path, new_file, new_files
from gfmdask.results.rows import Extents
from gfmdask.results.spans import places_of, queried_spans, tier_spans

CLIP_WRITERS = {
    "clips": write_annotated_clips,
    "nemo": write_nemo,
    "lhotse-cuts": write_lhotse_cuts,
    "webdataset": write_webdataset,
}
"""Each takes a reader, the spans and the options, and counts the files that it kept."""


class Exported(NamedTuple):
    path: str
    recordings: int
    tiers: list[str]
    segments: int
    note: str
    """Says how many recordings were left out for having no results; empty if none was."""
    kept: int = 0
    """How many files were there already, and were left as they are."""


def export(
    store: Location,
    out: Location,
    *,
    format: str | None = None,
    recordings: Names = None,
    tiers: Names = None,
    query: str | None = None,
    rate: int | None = None,
    overwrite: bool = False,
    skip_existing: bool = False,
    client: Any = None,
) -> Exported:
    """Write segments as csv, parquet, textgrid, eaf, audacity, rttm, lhotse or kaldi, or cut
    their audio as clips, nemo, lhotse-cuts or webdataset.

    `out` is a file, whose suffix may stand for `format`, or a folder for the formats of many files.
    `recordings` are ids, or patterns such as "s01/*". By default all tiers are written, but only
    `speech` as rttm, lhotse and kaldi, and `utterances` as audio. In place of `tiers`, the SQL of
    `query` may give the spans, as the columns `recording`, `start` and `end`.

    Clips have the audio's own rate, or `rate`, and are cut on threads or by the Dask `client`.
    With `skip_existing`, the files that exist are kept, and only the others are written.

    >>> out = getfixture("tmp_path") / "segments.csv"
    >>> export(getfixture("store"), out, recordings="low/*", tiers="phones").recordings
    2
    """
    format = _checked_format(format, out)
    kind = FORMATS[format]
    is_data_folder = format == "kaldi" and kaldi.names_folder(out)
    if kind.file_name and _is_folder(out) and not is_data_folder:
        out = Path(out, kind.file_name)
    options = ExportOptions(out, rate, overwrite, skip_existing, client)
    _check_options(format, options, has_both=query is not None and tiers is not None)
    reader = StoreReader(store)
    places = choose_recordings(reader, recordings)
    if not len(places):
        raise InputError(f"there is nothing to export. {unfinished(reader)}".strip())
    if query is None:
        chosen = _chosen_tiers(reader, tiers, kind)
        check_computed(reader, recordings, tiers and chosen)
        extents = _held(Extents.of(reader, chosen, places))
        spans = tier_spans(reader, chosen[0], places) if kind.cuts_audio else None
    else:
        spans = queried_spans(reader, query)
        spans = spans.filter(np.isin(places_of(reader, spans), places))
        extents = queried_extents(reader, spans)
    if spans is not None and kind.cuts_audio:
        count, kept = len(spans), CLIP_WRITERS[format](reader, spans, options)
    elif is_data_folder:
        count, kept = kaldi.write_folder(extents, options)
    else:
        count, kept = (_write_one if kind.file_name else _write_each)(format, extents, options)
    note = unfinished(reader, [tier for tier in extents.stages if tier in reader.tiers])
    written = len(np.unique(extents.place))
    return Exported(os.fspath(out), written, list(extents.stages), count, note, kept)


def _check_options(format: str, options: ExportOptions, has_both: bool) -> None:
    if has_both:
        raise SettingsError("--query chooses the spans, so it cannot go with --tiers")
    if options.overwrite and options.skip_existing:
        raise SettingsError("give --overwrite or --skip-existing, not both")
    if options.rate is not None and not FORMATS[format].cuts_audio:
        raise SettingsError(f"{format} holds no audio, so --rate does not apply")
    if options.out == STANDARD_OUTPUT and not FORMATS[format].file_name:
        raise SettingsError(f"{format} has many files, so OUT must be a folder")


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


def _chosen_tiers(reader: StoreReader, tiers: Names, kind: Format) -> list[str]:
    usual = ["utterances"] * kind.cuts_audio + ["speech"] * (kind.cuts_audio or kind.speech_only)
    if tiers is None:
        tiers = next((tier for tier in usual if tier in reader.tiers), None)
    if not (chosen := choose_tiers(reader, tiers)):
        raise InputError(f"there is no tier to export; {reader.url} has {len(reader.tiers)}")
    if kind.cuts_audio and chosen[1:]:
        raise SettingsError("clips are cut for one --tier, or for a --query")
    return chosen


def _held(extents: Extents) -> Extents:
    """Without the tiers that a recording lacks, which are not the same as empty ones."""
    held = np.stack([extents.reader.has(tier) for tier in extents.stages])
    return extents[held[extents.stage, extents.place]]


def _is_folder(out: Location) -> bool:
    return out != STANDARD_OUTPUT and (os.path.isdir(out) or os.fspath(out).endswith(("/", os.sep)))


def _write_one(format: str, extents: Extents, options: ExportOptions) -> tuple[int, int]:
    """Counts the segments that it wrote, and the files that it kept."""
    if options.skip_existing and os.path.isfile(options.out):
        return 0, 1
    with new_file(extents.reader, options.out, options.overwrite) as file:
        if not os.fspath(options.out).lower().endswith(".gz"):
            return WRITERS[format](extents, file), 0
        with gzip.GzipFile("", "wb", 1, file, mtime=0) as packed:
            return WRITERS[format](extents, cast(BinaryIO, packed)), 0


def _write_each(format: str, extents: Extents, options: ExportOptions) -> tuple[int, int]:
    """Counts as `_write_one` does."""
    reader = extents.reader
    stored_order = reader.column("feature_start")[extents.place]
    extents = extents[np.lexsort((extents.stage, extents.place, stored_order))]
    names, kept = per_recording.file_names(format, extents), set()
    if options.skip_existing:
        folder = local_path(reader, options.out)
        kept = {name for name in names if os.path.lexists(folder / name)}
        extents = extents[np.array([name not in kept for name in names], bool)]
    names = [name for name in dict.fromkeys(names) if name not in kept]
    with new_files(reader, options.out, names, options.overwrite) as drafts:
        for name, text in zip(names, per_recording.contents(format, extents), strict=True):
            # Exclusive, as two ids name one file where the file system ignores case.
            with open(f"{drafts}/{name}", "xb") as file:
                file.write(text.encode())
    return int(extents.count.sum()), len(kept)
