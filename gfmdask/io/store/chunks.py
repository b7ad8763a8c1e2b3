"""A store's objects as a Zarr store in which an absent chunk is an error, not a blank."""

from collections.abc import Callable
from typing import Any

from zarr.abc.store import Store
from zarr.storage import FsspecStore, LocalStore

from gfmdask.errors import DamageError
from gfmdask.io.store.objects import Objects
from gfmdask.io.urls import remote_errors


def chunk_store(objects: Objects, may_lack: Callable[[str], bool] = lambda key: False) -> Store:
    """`may_lack` says of a chunk that is absent whether it is known to be blank."""
    store: Any = _Local(objects.path()) if objects.is_local else _Remote.from_url(objects.url)
    store.url, store.may_lack = objects.url, may_lack
    return store


def _present(store: Any, key: str, found: Any) -> Any:
    if found is None and not store.may_lack(key):
        raise DamageError(store.url, key, "is missing")
    if found is not None and not len(found):  # Zarr takes an empty shard for an absent one.
        raise DamageError(store.url, key, "is empty")
    return found


class _Local(LocalStore):
    async def get(self, key: str, *arguments: Any, **options: Any) -> Any:
        return _present(self, key, await super().get(key, *arguments, **options))

    def get_sync(self, key: str, *arguments: Any, **options: Any) -> Any:
        """Later versions of Zarr read local chunks this way."""
        return _present(self, key, super().get_sync(key, *arguments, **options))  # type: ignore[misc]


class _Remote(FsspecStore):
    """An outage must come out as an OSError, for which no recording is blamed."""

    async def get(self, key: str, *arguments: Any, **options: Any) -> Any:
        with remote_errors():
            return _present(self, key, await super().get(key, *arguments, **options))

    async def set(self, *arguments: Any, **options: Any) -> None:
        with remote_errors():
            await super().set(*arguments, **options)
