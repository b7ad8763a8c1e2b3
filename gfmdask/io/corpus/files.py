"""List files, on a disk or on object storage, with a mark of their state."""

import io
import os
import posixpath
import stat
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import IO, Any, NamedTuple

from gfmdask.errors import InputError
from gfmdask.io.urls import absolute, is_url, locate, remote_errors

_SUFFIXES = """
    .3gp .aac .ac3 .aif .aifc .aiff .amr .ape .au .avi .bwf .caf .flac .flv .m2ts .m4a .m4b .m4v
    .mka .mkv .mov .mp2 .mp3 .mp4 .mpeg .mpg .mts .nist .oga .ogg .ogv .opus .rf64 .shn .snd .sph
    .spx .ts .vob .w64 .wav .wave .weba .webm .wma .wmv .wv .wv1 .wv2
"""
AUDIO_SUFFIXES = frozenset(_SUFFIXES.split())
_REMOTE_BLOCK = 8 << 20
_ZARR_MARKS = frozenset({"zarr.json", ".zgroup", ".zarray"})
_SYSTEM_FOLDERS = frozenset(
    {"__MACOSX", "@eaDir", "lost+found", "$RECYCLE.BIN", "System Volume Information"}
)
_CHANGE_KEYS = (
    "ETag", "etag", "md5Hash", "mtime", "LastModified", "Last-Modified", "last_modified", "created",
)  # fmt: skip


class State(NamedTuple):
    stamp: str = ""
    problem: str = ""


def suffix(path: str) -> str:
    """In lower case, with its dot. That of a compressed tar has two."""
    if path[-7:].lower() == ".tar.gz":
        return ".tar.gz"
    _, dot, ending = path.rpartition(".")
    return dot + ending.lower() if dot and "/" not in ending else ""


def is_folder(path: str) -> bool:
    filesystem, inner = locate(path)
    with remote_errors():
        # A web server calls every address that answers a folder.
        return not filesystem.isfile(inner) and filesystem.isdir(inner)


def walk(root: str, suffixes: Collection[str]) -> dict[str, State]:
    """The files with those suffixes, by their path under `root`, in sorted order.

    Hidden files and folders and Zarr stores are passed over. A folder that cannot be read is
    listed with its problem, under a name that ends in a slash.
    """
    found = _walk_remote(root, suffixes) if is_url(root) else _walk_local(root, suffixes)
    return dict(sorted(found))


def states(paths: Iterable[str]) -> dict[str, State]:
    """The state of each absolute path or URL, with one listing per remote folder."""
    found, folders = {}, defaultdict(list)
    for path in paths:
        if is_url(path):
            folders[posixpath.dirname(path)].append(path)
        else:
            found[path] = _local_state(path)
    for folder, urls in folders.items():
        listing = {}
        if len(urls) > 1 and not folder.startswith("http"):
            with suppress(FileNotFoundError, PermissionError):  # Reading may still be allowed.
                listing = _list_remote(folder)
        for url in urls:
            info = listing.get(posixpath.basename(url))
            found[url] = _remote_state(info) if info else _ask_remote(url)
    return found


def open_file(path: str) -> tuple[IO[bytes], int]:
    """A file to read and seek in, and its size."""
    path = absolute(path) if path.startswith("file://") else path
    if not is_url(path):
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):  # Opening a named pipe would wait for ever.
            raise InputError("the path is not a regular file")
        return io.FileIO(path), status.st_size
    filesystem, path = locate(path)
    filesystem.invalidate_cache(path)
    with remote_errors():
        file = filesystem.open(path, "rb", block_size=_REMOTE_BLOCK)
        if file.size is None or file.size > _REMOTE_BLOCK:
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            return file, size
        with file:  # One request, however the reader seeks.
            return io.BytesIO(file.read()), file.size


def is_wanted(name: str) -> bool:
    """Whether a file or folder is neither hidden, nor the system's, nor a store."""
    return not name.startswith(".") and not name.endswith(".zarr") and name not in _SYSTEM_FOLDERS


def _walk_local(root: str, suffixes: Collection[str]) -> Iterator[tuple[str, State]]:
    # Links wait until the real folders are done, so that a folder keeps its own name.
    waiting, seen = deque([""]), set()
    inside = os.path.join(os.path.realpath(root), "")
    while waiting:
        folder = waiting.popleft()
        real = os.path.join(os.path.realpath(os.path.join(root, folder)), "")
        if real in seen or (folder and inside.startswith(real)):
            continue
        seen.add(real)
        try:
            children = {child.name: child for child in os.scandir(real)}
        except OSError as error:
            if not folder:
                raise
            yield folder, State(problem=f"the folder cannot be read: {error.strerror}")
            continue
        if folder and not _ZARR_MARKS.isdisjoint(children):
            continue
        for name in sorted(filter(is_wanted, children)):
            child = children[name]
            if child.is_symlink() and os.path.isdir(child):
                waiting.append(f"{folder}{name}/")
            elif child.is_dir(follow_symlinks=False):
                waiting.appendleft(f"{folder}{name}/")
            elif suffix(name) in suffixes:
                yield folder + name, _local_state(child.path)


def _local_state(path: str) -> State:
    try:
        status = os.stat(path)
    except OSError as error:
        return State(problem=f"the file cannot be read: {error.strerror}")
    if not stat.S_ISREG(status.st_mode):
        return State(problem="the path is not a regular file")
    return State(f"{status.st_size}:{status.st_mtime_ns}")


def _walk_remote(root: str, suffixes: Collection[str]) -> Iterator[tuple[str, State]]:
    waiting = [""]
    while waiting:
        folder = waiting.pop()
        try:
            children = _list_remote(f"{root}/{folder}")
        except PermissionError as error:
            if not folder:
                raise
            yield folder, State(problem=f"the folder cannot be read: {error}")
            continue
        if folder and not _ZARR_MARKS.isdisjoint(children):
            continue
        for name in filter(is_wanted, children):
            if children[name]["type"] == "directory":
                waiting.append(f"{folder}{name}/")
            elif suffix(name) in suffixes:
                yield folder + name, _remote_state(children[name])


def _list_remote(folder: str) -> dict[str, dict[str, Any]]:
    filesystem, path = locate(folder)
    filesystem.invalidate_cache(path)
    with remote_errors():
        listing = filesystem.ls(path, detail=True)
    named = ((info["name"].rstrip("/"), info) for info in listing)
    return {posixpath.basename(name): info for name, info in named if name != path}


def _ask_remote(url: str) -> State:
    filesystem, path = locate(url)
    filesystem.invalidate_cache(path)
    try:
        with remote_errors():
            return _remote_state(filesystem.info(path))
    except FileNotFoundError:
        return State(problem="the file cannot be read: No such file or directory")
    except PermissionError:
        return State(problem="the file cannot be read: Permission denied")
    except OSError as error:
        if not url.startswith("http"):  # A manifest may name many servers, but one object store.
            raise
        return State(problem=f"the file cannot be read: {error}")


def _remote_state(info: dict[str, Any]) -> State:
    if info["type"] == "directory":
        return State(problem="the path is not a regular file")
    mark = next((info[key] for key in _CHANGE_KEYS if info.get(key)), "")
    return State(f"{info['size']}:{mark}")
