"""The formats `nemo` and `lhotse-cuts`: a folder of clips, and a manifest that describes them."""

import gzip
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from gfmdask.errors import InputError
from gfmdask.io.store.reader import StoreReader
from gfmdask.results.exports.clips import Clip, write_clips
from gfmdask.results.exports.examples import Examples, as_json
from gfmdask.results.exports.folder import resumable_folder, whole_file
from gfmdask.results.exports.formats import ExportOptions

CLIPS = "clips"

Entry = Callable[[Clip, dict[str, Any], Path], dict[str, Any]]
"""A line of a manifest, from a clip, its fields and the export's folder."""


def write_nemo(reader: StoreReader, spans: pa.Table, options: ExportOptions) -> int:
    return _write(reader, spans, options, "manifest.jsonl", _nemo_entry)


def write_lhotse_cuts(reader: StoreReader, spans: pa.Table, options: ExportOptions) -> int:
    return _write(reader, spans, options, "cuts.jsonl.gz", _cut)


def _nemo_entry(clip: Clip, fields: dict[str, Any], _: Path) -> dict[str, Any]:
    return {"audio_filepath": _file_name(clip), **fields}


def _cut(clip: Clip, fields: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Lhotse reads a relative path from the current folder, so this one is absolute."""
    whole = {"id": clip.name, "start": 0, "duration": clip.duration, "channel": 0}
    said = {name: fields[name] for name in ("speaker", "text") if fields.get(name) is not None}
    source = {"type": "file", "channels": [0], "source": str(folder.absolute() / _file_name(clip))}
    # A cut's own attributes would hide custom ones of the same names.
    renamed = {"recording": "source_recording", "channel": "source_channel"}
    return {
        **whole,
        "supervisions": [{**whole, "recording_id": clip.name, **said}],
        "recording": {
            "id": clip.name,
            "sources": [source],
            "sampling_rate": clip.rate,
            "num_samples": clip.samples,
            "duration": clip.duration,
            "channel_ids": [0],
        },
        "custom": {renamed.get(k, k): value for k, value in fields.items() if k != "duration"},
        "type": "MonoCut",
    }


def _file_name(clip: Clip) -> str:
    return f"{CLIPS}/{clip.name}.wav"


def _write(
    reader: StoreReader, spans: pa.Table, options: ExportOptions, manifest: str, entry: Entry
) -> int:
    """Returns how many of the files were there already. The manifest comes last."""
    examples = Examples(reader, spans, options.rate)
    names = {manifest, *map(_file_name, examples.clips)}

    with resumable_folder(reader, names, options) as (folder, left):
        lines = (as_json(entry(*each, folder)) + b"\n" for each in examples.described())
        if manifest not in left:
            _check_same(folder / manifest, lines)
        unwritten = [clip for clip in examples.clips if _file_name(clip) in left]
        write_clips(unwritten, folder / CLIPS, options.client)
        if manifest in left:
            _write_lines(folder / manifest, lines)
    return len(names) - len(left)


def _write_lines(path: Path, lines: Iterator[bytes]) -> None:
    with whole_file(path) as file:
        if path.suffix != ".gz":
            file.writelines(lines)
            return
        with gzip.GzipFile("", "wb", 1, file, mtime=0) as packed:
            packed.writelines(lines)


def _check_same(path: Path, lines: Iterator[bytes]) -> None:
    """A manifest that is kept must list the clips of this export."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        if any(old != new for old, new in itertools.zip_longest(file, lines)):
            raise InputError(f"{path} is of another export; remove it, or give --overwrite")
