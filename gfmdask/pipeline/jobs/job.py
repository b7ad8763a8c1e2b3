"""What all jobs share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from gfmdask.errors import StoreError
from gfmdask.io.store.arrays import ArraySpec
from gfmdask.io.store.block_writer import BlockWriter
from gfmdask.io.store.ledger import Records
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.plan import Recording
from gfmdask.io.store.writer import StoreWriter
from gfmdask.settings.model import Settings


@dataclass(frozen=True)
class Target:
    """The store that jobs work on."""

    url: str
    settings: Settings
    marker: str

    @classmethod
    def of(cls, store: StoreWriter) -> Self:
        return cls(store.objects.url, store.plan.settings, store.marker)

    @property
    def objects(self) -> Objects:
        return Objects(self.url)

    def records(self, stage: str) -> Records:
        return Records(self.objects, stage, self.settings)

    def writer(self, specs: Sequence[ArraySpec]) -> BlockWriter:
        return BlockWriter(self.objects.zarr(), specs, self.check_run)

    def check_run(self) -> None:
        """Dask cannot stop a task, so a job may outlive its run, and must not spoil the next."""
        if self.objects.read(self.marker) is None:
            raise StoreError(f"{self.url} was removed, or another run has taken it over")


@dataclass(eq=False)
class Job(ABC):
    target: Target
    recordings: list[Recording]
    """Those that are suspected if the job goes wrong."""

    @property
    def name(self) -> str:
        """As the dashboard shows it."""
        return type(self).__name__.lower()

    @abstractmethod
    def run(self) -> Any: ...

    def rehearse(self) -> Any:
        """Do the computing and write nothing, to learn whether a recording is at fault."""
        return self.run()
