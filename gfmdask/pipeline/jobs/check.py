"""Read stored objects, to learn whether they are whole."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from gfmdask.errors import DamageError
from gfmdask.io.store.arrays import ArraySpec
from gfmdask.io.store.blocks import read_rows
from gfmdask.io.store.chunks import chunk_store
from gfmdask.io.store.staging import StagedRows
from gfmdask.pipeline.jobs.job import Job


class Expected(NamedTuple):
    """An object that a store should hold: a block of an array, staged rows, or else metadata."""

    key: str
    stage: str = ""
    spec: ArraySpec | None = None
    number: int = -1
    """Of the block or of the staged file."""


@dataclass(eq=False)
class Check(Job):
    expected: list[Expected]

    def run(self) -> dict[str, str]:
        """What is wrong, by key."""
        faults = {}
        for each in self.expected:
            try:
                self._read(each)
            except DamageError as error:
                faults[each.key] = error.fault
        return faults

    def _read(self, expected: Expected) -> None:
        objects, (key, stage, spec, number) = self.target.objects, expected
        if spec:
            read_rows(
                spec.open(chunk_store(objects)), number * spec.block, (number + 1) * spec.block
            )
        elif stage:
            StagedRows(objects, self.target.schemas[stage], number).check()
        elif (content := objects.read(key)) is None:
            raise DamageError(objects.url, key, "is missing")
        else:
            try:
                json.loads(content)
            except ValueError:
                raise DamageError(objects.url, key, "is not JSON") from None
