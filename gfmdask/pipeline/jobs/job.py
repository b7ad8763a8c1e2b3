"""What all jobs share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from gfmdask.io.store.ledger import Records
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.plan import Recording
from gfmdask.settings.model import Settings


@dataclass(frozen=True)
class Target:
    """The store that jobs work on."""

    url: str
    settings: Settings

    @property
    def objects(self) -> Objects:
        return Objects(self.url)

    def records(self, stage: str) -> Records:
        return Records(self.objects, stage, self.settings)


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
