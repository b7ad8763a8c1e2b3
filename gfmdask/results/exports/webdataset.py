"""The format `webdataset`: tar files, with a WAV file and a JSON file for each clip."""

import io
import re
import tarfile
from pathlib import Path
from typing import Any

import pyarrow as pa

from gfmdask.errors import InputError
from gfmdask.io.store.reader import StoreReader
from gfmdask.results.exports.clips import Clip, tasks, wav_files
from gfmdask.results.exports.examples import Examples, as_json
from gfmdask.results.exports.folder import resumable_folder, whole_file
from gfmdask.results.exports.formats import ExportOptions
from gfmdask.results.working import in_order

SHARD_SECONDS = 3600  # A shard takes whole recordings until it holds this much: 115 MB at 16 kHz.

Shard = tuple[Path, list[tuple[Clip, dict[str, Any]]]]


def write_webdataset(reader: StoreReader, spans: pa.Table, options: ExportOptions) -> int:
    """Returns how many of the shards were there already."""
    examples = Examples(reader, spans, options.rate)
    numbered = enumerate(tasks(examples.clips, SHARD_SECONDS))
    shards = {f"shard-{number:06}.tar": clips for number, clips in numbered}
    recipe = [clip.name for clip in examples.clips]
    with resumable_folder(reader, shards, options, recipe) as (folder, left):
        for path in folder.glob("shard-*.tar"):
            if re.fullmatch(r"shard-\d+\.tar", path.name) and path.name not in left:
                _check_belongs(path, shards.get(path.name, []), options.overwrite)
        work = (
            (folder.absolute() / name, list(examples.described(clips)))
            for name, clips in shards.items()
            if name in left
        )
        for path in in_order(_write_shard, work, options.client):
            if not path.exists():
                raise InputError(f"the cluster's workers do not share the folder {folder}")
    return len(shards) - len(left)


def _check_belongs(path: Path, clips: list[Clip], overwrite: bool) -> None:
    """A shard of another export would be read along with these."""
    if overwrite:
        path.unlink()
        return
    try:
        with tarfile.open(path) as tar:
            belongs = clips and tar.getnames()[::2] == [f"{_key(clip)}.wav" for clip in clips]
    except tarfile.TarError:
        belongs = False
    if not belongs:
        raise InputError(f"{path} is of another export; name a new folder, or give --overwrite")


def _key(clip: Clip) -> str:
    """A reader takes all that follows the first dot of a file's name for its type."""
    return clip.name.replace(".", "%2E")


def _write_shard(shard: Shard) -> Path:
    path, described = shard
    fields = {clip.name: each for clip, each in described}
    with whole_file(path) as file, tarfile.open(fileobj=file, mode="w") as tar:
        for clip, wav in wav_files([clip for clip, _ in described]):
            for suffix, content in (("wav", wav), ("json", as_json(fields[clip.name]))):
                member = tarfile.TarInfo(f"{_key(clip)}.{suffix}")
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
    return path
