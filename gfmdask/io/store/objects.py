"""A store's folder or bucket, as named objects that are each written whole or not at all."""

import contextlib
import glob
import os
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from fsspec.implementations.local import LocalFileSystem
from zarr.abc.store import Store
from zarr.storage import FsspecStore, LocalStore

from gfmdask.errors import StoreError
from gfmdask.io.urls import absolute, locate, remote_errors

# Zarr never looks beneath an array, so its readers neither list these objects nor warn of them.
LEDGER = "recordings/status/ledger"
PROGRESS = f"{LEDGER}/progress.json"
UNFINISHED = ".partial"  # Zarr gives its own unfinished files this suffix too.


class _RemoteStore(FsspecStore):
    """An outage must come out as an OSError, for which no recording is blamed."""

    async def get(self, *arguments: Any, **options: Any) -> Any:
        with remote_errors():
            return await super().get(*arguments, **options)

    async def set(self, *arguments: Any, **options: Any) -> None:
        with remote_errors():
            await super().set(*arguments, **options)


class Objects:
    def __init__(self, url: str | os.PathLike[str]) -> None:
        self.url = absolute(url)
        self.filesystem, self._root = locate(self.url)
        self.is_local = isinstance(self.filesystem, LocalFileSystem)
        if not self.is_local and glob.has_magic(self._root):  # fsspec would expand it to delete.
            raise StoreError(f"a store's URL cannot hold *, ? or [: {self.url}")

    def zarr(self) -> Store:
        return LocalStore(self._root) if self.is_local else _RemoteStore.from_url(self.url)

    def path(self, key: str = "") -> str:
        return f"{self._root}/{key}".rstrip("/")

    @remote_errors()
    def read(self, key: str) -> bytes | None:
        try:
            return self.filesystem.cat_file(self.path(key))
        except (FileNotFoundError, NotADirectoryError):
            return None

    @remote_errors()
    def differing(self, contents: Mapping[str, bytes]) -> list[str]:
        """The keys whose objects are not as given. Object storage answers for many at once."""
        if not contents:
            return []
        whole = [None] * len(contents)
        found = self.filesystem.cat_ranges(list(map(self.path, contents)), whole, whole)
        return [key for key, held in zip(contents, found, strict=True) if held != contents[key]]

    @remote_errors()
    def write_all(self, contents: Mapping[str, bytes]) -> None:
        """Write objects in no particular order."""
        if self.is_local:
            for key, content in contents.items():
                self.write(key, content)
        elif contents:
            self.filesystem.pipe({self.path(key): content for key, content in contents.items()})

    @remote_errors()
    def write(self, key: str, content: bytes) -> None:
        if not self.is_local:
            self.filesystem.pipe_file(self.path(key), content)
            return
        target = Path(self.path(key))
        target.parent.mkdir(parents=True, exist_ok=True)
        unfinished = target.with_suffix(f".{uuid.uuid4().hex}{UNFINISHED}")
        try:
            unfinished.write_bytes(content)
            unfinished.replace(target)
        finally:
            unfinished.unlink(missing_ok=True)

    @remote_errors()
    def names(self, folder: str = "") -> list[str]:
        """What lies directly in a folder."""
        self.filesystem.invalidate_cache()
        try:
            paths = self.filesystem.ls(self.path(folder), detail=False)
        except FileNotFoundError:
            return []
        return [path.rstrip("/").rpartition("/")[2] for path in paths]

    @remote_errors()
    def holds_nothing(self) -> bool:
        """But for the ledger's own folders, which a run makes first."""
        self.filesystem.invalidate_cache()
        if self.filesystem.isfile(self._root):
            return False
        return all(f"{self.path(LEDGER)}/".startswith(f"{path}/") for path in self._paths())

    @remote_errors()
    def remove(self, key: str) -> None:
        """Delete an object, or a folder and all in it."""
        self.filesystem.invalidate_cache()
        with contextlib.suppress(FileNotFoundError):
            self.filesystem.rm(self.path(key), recursive=True)

    def remove_unfinished(self) -> None:
        """Delete what killed writers left. Object storage keeps no half-written object."""
        for path in self._paths() if self.is_local else ():
            if path.endswith(UNFINISHED):
                Path(path).unlink(missing_ok=True)

    def _paths(self) -> Iterator[str]:
        walk = os.walk if self.is_local else self.filesystem.walk
        for folder, folders, files in walk(self._root):
            yield from (f"{folder}/{name}" for name in (*folders, *files) if name)
