"""A folder that an export fills a file at a time, and can go on filling after it was stopped."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import xxhash

from gfmdask.errors import InputError
from gfmdask.io.store.reader import StoreReader
from gfmdask.results.exports.formats import ExportOptions
from gfmdask.results.output import check_free, local_path


@contextmanager
def resumable_folder(
    reader: StoreReader, names: Iterable[str], options: ExportOptions, recipe: object = None
) -> Iterator[tuple[Path, set[str]]]:
    """The folder, and those of `names` that are still to be written there, each with `write_whole`.

    Until the block ends well, a hidden file marks the export as begun. The same export then takes
    the files that exist for its own. It is the same if its names, rate and `recipe` are.
    """
    overwrite, recipe = options.overwrite, (options.rate, recipe)
    folder, names = local_path(reader, options.out), sorted(set(names))
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but a folder is needed")
    same = xxhash.xxh3_64_hexdigest(ascii((reader.url, names, recipe)).encode())
    mark = folder / f".gfmdask-{same}.unfinished"
    keep = not overwrite and (options.skip_existing or mark.exists())
    check_free(folder, names, overwrite or keep)
    folder.mkdir(parents=True, exist_ok=True)
    if not overwrite:  # Else old files would pass for finished ones.
        mark.touch()
    yield folder, {name for name in names if not (keep and os.path.lexists(f"{folder}/{name}"))}
    mark.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with whole_file(path) as file:
        file.write(content)


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """The file has its name only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{xxhash.xxh3_64_hexdigest(os.fsencode(path.name))}.partial")
    with open(draft, "wb") as file:
        yield file
    draft.replace(path)
