"""The errors that gfmdask raises on purpose. Each message is written for the user."""

import importlib
from types import ModuleType


class GfmdaskError(Exception):
    """Every error that gfmdask raises on purpose is one of these."""


class InputError(GfmdaskError, ValueError):
    """An array, corpus, manifest, reference or query that cannot be used."""


class NoAudioError(InputError):
    """A corpus is missing, or holds no audio."""


class SettingsError(GfmdaskError, ValueError):
    """An unknown setting or a wrong value."""


class AudioError(GfmdaskError):
    """One recording cannot be read. In a run, it fails alone."""


class StoreError(GfmdaskError):
    """A store cannot be opened or changed as asked."""


class ConflictError(SettingsError, StoreError):
    """A setting is not the one with which a store was made."""


class DamageError(StoreError):
    """A stored object is missing or spoiled."""

    def __init__(self, url: str, key: str, fault: str) -> None:
        super().__init__(url, key, fault)
        self.url, self.key, self.fault = url, key, fault

    def __str__(self) -> str:
        return (
            f"{self.url} is damaged: {self.key} {self.fault}. `gfmdask verify` finds all that is "
            "hit, and the next `gfmdask run` then redoes it."
        )


class ChangedError(StoreError):
    """A run replaced results while they were being read. Reading again gives the new ones."""


class ClusterError(GfmdaskError):
    """The cluster cannot do the work."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional package, or name the extra that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise GfmdaskError(
            f"{module} is not installed. It comes with the extra gfmdask[{extra}]: "
            f"in gfmdask's folder, run pip install '.[{extra}]'"
        ) from error
