"""The store's format version."""

from gfmdask.errors import StoreError

FORMAT_VERSION = 1


def check_format(version: int, url: str) -> None:
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{url} has format version {version}, and this gfmdask reads up to version "
            f"{FORMAT_VERSION}. Upgrade gfmdask to open it."
        )
