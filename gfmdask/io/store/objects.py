"""A store's folder or bucket, as named objects that are each written whole or not at all."""

import contextlib
import glob
import os
import re
import tempfile
import uuid
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from fsspec.implementations.local import LocalFileSystem

from gfmdask.errors import StoreError
from gfmdask.io.store.format import LEDGER
from gfmdask.io.urls import absolute, locate, remote_errors

_UNFINISHED = re.compile(r"\.[0-9a-f]{32}\.partial$")  # Zarr names its unfinished files so too.


class Objects:
    def __init__(self, url: str | os.PathLike[str]) -> None:
        self.url = absolute(url)
        self.filesystem, self._root = locate(self.url)
        self.is_local = isinstance(self.filesystem, LocalFileSystem)
        if not self.is_local and glob.has_magic(self._root):  # fsspec would expand it to delete.
            raise StoreError(f"a store's URL cannot hold *, ? or [: {self.url}")

    def path(self, key: str = "") -> str:
        if ".." in key.split("/"):  # Keys come from the plan, which anyone may have written.
            raise StoreError(f"{self.url} names {key}, which lies outside it")
        return f"{self._root}/{key}".rstrip("/")

    @remote_errors()
    def read(self, key: str) -> bytes | None:
        try:
            return self.filesystem.cat_file(self.path(key))
        except (FileNotFoundError, NotADirectoryError):
            return None

    @remote_errors()
    def stamp(self, key: str) -> object:
        """A mark that changes when an object is written, and is cheaper than reading it."""
        try:
            if self.is_local:
                status = os.stat(self.path(key))
                return status.st_ino, status.st_mtime_ns, status.st_size
            self.filesystem.invalidate_cache()
            return self.filesystem.ukey(self.path(key))
        except (FileNotFoundError, NotADirectoryError):
            return None

    @remote_errors()
    def exists(self, key: str) -> bool:
        self.filesystem.invalidate_cache()
        return bool(self.filesystem.exists(self.path(key)))

    @remote_errors()
    def read_all(self, keys: Collection[str]) -> dict[str, bytes]:
        """Those of these objects that can be read. Object storage answers for many at once."""
        paths, whole = list(map(self.path, keys)), [None] * len(keys)
        found = self.filesystem.cat_ranges(paths, whole, whole) if paths else []
        return {key: each for key, each in zip(keys, found, strict=True) if isinstance(each, bytes)}

    def differing(self, contents: Mapping[str, bytes]) -> list[str]:
        """The keys whose objects are not as given."""
        held = self.read_all(contents)
        return [key for key, content in contents.items() if held.get(key) != content]

    @remote_errors()
    def write_all(self, contents: Mapping[str, bytes]) -> None:
        """Write objects in no particular order, and without waiting for the disk."""
        if self.is_local:
            for key, content in contents.items():
                self.write(key, content, synced=False)
        elif contents:
            self.filesystem.pipe({self.path(key): content for key, content in contents.items()})

    def write(self, key: str, content: bytes, *, synced: bool = True) -> None:
        if self.is_local:
            with self.creating(key, synced=synced) as draft:
                draft.write_bytes(content)
        else:
            self.write_all({key: content})

    @contextlib.contextmanager
    def creating(self, key: str, *, synced: bool = True) -> Iterator[Path]:
        """A local file to write, which becomes the object if the block ends with no error."""
        target = Path(self.path(key) if self.is_local else f"{tempfile.gettempdir()}/gfmdask")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_suffix(f".{uuid.uuid4().hex}.partial")
        try:
            yield draft
            if not self.is_local:
                with remote_errors():
                    self.filesystem.put_file(str(draft), self.path(key))
                return
            if synced:
                _sync(draft)
            draft.replace(target)
            if synced:
                _sync(target.parent)
        finally:
            draft.unlink(missing_ok=True)

    def sync(self, key: str) -> None:
        """Have an object from `write_all` outlast a power cut. Object storage needs no help."""
        if self.is_local:
            _sync(path := Path(self.path(key)))
            _sync(path.parent)

    @remote_errors()
    def names(self, folder: str = "") -> list[str]:
        """What lies directly in a folder."""
        self.filesystem.invalidate_cache()
        try:
            paths = self.filesystem.ls(self.path(folder), detail=False)
        except FileNotFoundError:
            return []
        inside = (path.rstrip("/") for path in paths if path.rstrip("/") != self.path(folder))
        return [path.rpartition("/")[2] for path in inside]

    @remote_errors()
    def holds_nothing(self) -> bool:
        """Whether it is empty, apart from the ledger's own folders, which a run makes first."""
        self.filesystem.invalidate_cache()
        if self.filesystem.isfile(self._root):
            return False
        return all(f"{self.path(LEDGER)}/".startswith(f"{path}/") for path in self._paths())

    def remove(self, key: str) -> None:
        """Delete an object, or a folder and all in it, and make sure that it is gone."""
        # s3fs passes over the keys that it was not allowed to delete.
        if self.tidy_away(key) and self.keys(key):
            raise StoreError(f"cannot delete {key} in {self.url}; allow deleting, and try again")

    @remote_errors()
    def tidy_away(self, key: str) -> bool:
        """Delete what does no harm if it stays. Say whether there was anything."""
        paths = [self.path(key)] if self.is_local else list(map(self.path, self.keys(key)))
        with contextlib.suppress(FileNotFoundError, PermissionError):
            if paths:
                self.filesystem.rm(paths[0] if self.is_local else paths, recursive=self.is_local)
        return bool(paths)

    @remote_errors()
    def keys(self, key: str) -> list[str]:
        """That object, or all beneath that folder, less the empty ones that stand for folders."""
        self.filesystem.invalidate_cache()
        found = self.filesystem.find(self.path(key), detail=True)
        return [
            path.removeprefix(f"{self._root}/") for path, info in found.items() if info.get("size")
        ]

    def remove_empty_folders(self, folder: str) -> None:
        """This one and those above it. Object storage has no folders."""
        with contextlib.suppress(OSError):
            while self.is_local and folder:
                os.rmdir(self.path(folder))
                folder = folder.rpartition("/")[0]

    def remove_unfinished(self) -> None:
        """Delete what killed writers left. Object storage keeps no half-written object."""
        for path in self._paths() if self.is_local else ():
            if _UNFINISHED.search(path):
                Path(path).unlink(missing_ok=True)

    def _paths(self) -> Iterator[str]:
        walk = os.walk if self.is_local else self.filesystem.walk
        for folder, folders, files in walk(self._root):
            yield from (f"{folder}/{name}" for name in (*folders, *files) if name)


def _sync(path: Path) -> None:
    if os.name == "nt" and path.is_dir():  # Windows cannot open a folder.
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
