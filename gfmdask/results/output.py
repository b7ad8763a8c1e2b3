"""Write files for the user: whole or not at all, and over nothing unless asked."""

import errno
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from gfmdask.errors import InputError
from gfmdask.io.store.reader import StoreReader
from gfmdask.io.urls import Location, absolute, is_url

STANDARD_OUTPUT = "-"


@contextmanager
def new_file(source: StoreReader, out: Location, overwrite: bool) -> Iterator[BinaryIO]:
    """A file for what is read from `source`, which takes its name once the block has ended."""
    if out == STANDARD_OUTPUT:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        source.check_current()
    elif (path := local_path(source, out)).is_char_device() or path.is_fifo():
        with path.open("wb") as file:
            yield file
        source.check_current()
    else:
        path = path.resolve()
        with (
            new_files(source, path.parent, [path.name], overwrite) as drafts,
            (drafts / path.name).open("wb") as file,
        ):
            yield file


@contextmanager
def new_files(
    source: StoreReader, out: Location, names: Iterable[str], overwrite: bool
) -> Iterator[Path]:
    """A hidden folder in which to write `names`. They move into `out` once all are written."""
    folder, names = local_path(source, out), list(names)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but a folder is needed")
    check_free(folder, names, overwrite)
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):  # Or the message would name the hidden folder.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(folder))
    with tempfile.TemporaryDirectory(".partial", ".gfmdask-", folder) as drafts:
        parents = {os.path.dirname(name) for name in names}
        for parent in parents:
            Path(drafts, parent).mkdir(parents=True, exist_ok=True)
        yield Path(drafts)
        source.check_current()
        check_free(folder, names, overwrite)
        for parent in parents:
            (folder / parent).mkdir(parents=True, exist_ok=True)
        for name in names:
            os.replace(f"{drafts}/{name}", f"{folder}/{name}")


def local_path(source: StoreReader, out: Location) -> Path:
    location = absolute(out)
    if is_url(location):
        raise InputError(f"{location} is a URL; write to a local path, and then copy it there")
    folders = (Path(each.url).resolve() for each in source.stores if each.objects.is_local)
    if any(map(Path(location).resolve().is_relative_to, folders)):
        raise InputError(f"{location} is in the store, which only `gfmdask run` may change")
    return Path(location)


def check_free(folder: Path, names: list[str], overwrite: bool) -> None:
    taken = [path for name in names if os.path.lexists(path := f"{folder}/{name}")]
    if folders := [path for path in taken if os.path.isdir(path)]:
        raise InputError(f"{folders[0]} is a folder; name a file")
    if taken and not overwrite:
        others = f", as do {len(taken) - 1:,} more" if len(taken) > 1 else ""
        raise InputError(f"{taken[0]} exists{others}; nothing was written. Pass --overwrite")
