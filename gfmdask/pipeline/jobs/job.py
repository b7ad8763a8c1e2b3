"""What all jobs share."""

import contextlib
import functools
import pickle
import threading
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from distributed import get_worker

from gfmdask.analysis.schema import Schema
from gfmdask.errors import StoreError
from gfmdask.io.store.arrays import ArraySpec
from gfmdask.io.store.block_writer import BlockWriter
from gfmdask.io.store.blocks import Span
from gfmdask.io.store.format import RUNNING
from gfmdask.io.store.lock import ENDED
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.plan import Recording
from gfmdask.io.store.writer import StoreWriter
from gfmdask.pipeline.planning.recipe import Recipe
from gfmdask.stages.registry import STAGES
from gfmdask.stages.settings import Settings
from gfmdask.stages.stage import Stage

_UNPACKING = threading.Lock()


@dataclass(frozen=True)
class Target:
    """The store that jobs work on, and all that they need to know of its plan."""

    url: str
    run: str
    settings: Settings
    schemas: Mapping[str, Schema]
    unstored: frozenset[str]
    own_settings: Mapping[str, Mapping[str, Any]]
    own_code: Mapping[str, bytes]

    @classmethod
    def of(cls, store: StoreWriter, recipe: Recipe | None = None) -> Self:
        plan, recipe = store.plan, recipe or Recipe()
        schemas, unstored = recipe.unstored | plan.stages, frozenset(recipe.unstored)
        own = recipe.own_settings, recipe.own_code
        return cls(store.objects.url, store.run, plan.settings, schemas, unstored, *own)

    @functools.cached_property
    def objects(self) -> Objects:
        return Objects(self.url)

    @functools.cached_property
    def sections(self) -> dict[str, Any]:
        return {**dict(self.settings), **self.own_settings}

    def stage(self, name: str) -> Stage:
        if name not in self.own_code:
            return STAGES[name]
        with _UNPACKING:
            return _own_stage(self.run, self.own_code[name])

    def writer(self, specs: Sequence[ArraySpec], kept: Iterable[Span] = ()) -> BlockWriter:
        return BlockWriter(self.objects, specs, self.check_run, kept)

    def check_run(self) -> None:
        """Dask cannot stop a task, so a job may outlive its run, and must not spoil the next."""
        run, *barred = (self.objects.read(RUNNING) or ENDED).decode().split()
        if run != self.run:
            raise StoreError(f"{self.url} was removed, or another run has taken it over")
        with contextlib.suppress(ValueError):  # Small jobs run outside any worker.
            if barred and get_worker().address in barred:
                raise StoreError("this worker was given up, and its jobs went to others")

    @functools.cached_property
    def _packed(self) -> bytes:
        return zlib.compress(pickle.dumps([getattr(self, each.name) for each in fields(self)]))

    def __reduce__(self) -> tuple[Any, ...]:
        """Every job carries its target, which is packed once, and unpacked once in each worker."""
        return _unpacked, (self._packed,)


@functools.lru_cache(4)
def _unpacked(packed: bytes) -> Target:
    return Target(*pickle.loads(zlib.decompress(packed)))


@functools.lru_cache(16)
def _own_stage(run: str, code: bytes) -> Stage:
    """Kept, with the model that it has loaded, for all of a run's jobs."""
    return pickle.loads(code)


@dataclass(eq=False)
class Job(ABC):
    target: Target
    recordings: list[Recording]
    """Those that are suspected if the job goes wrong."""

    @property
    def name(self) -> str:
        """As the dashboard shows it."""
        return type(self).__name__.removesuffix("Job").lower()

    @property
    def priority(self) -> int:
        """Dask runs the highest first."""
        return 0

    @abstractmethod
    def run(self) -> Any: ...

    def rehearse(self) -> Any:
        """Do the computing and leave the store alone, to learn whether a recording is at fault."""
        return self.run()
