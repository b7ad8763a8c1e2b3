"""Read stored objects, to learn whether they are whole."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from gfmdask.errors import DamageError
from gfmdask.io.store.arrays import ArraySpec
from gfmdask.io.store.blocks import read_rows
from gfmdask.io.store.chunks import chunk_store
from gfmdask.io.store.format import ROOT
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
        elif fault := _metadata_fault(key, objects.read(key)):
            raise DamageError(objects.url, key, fault)


def _metadata_fault(key: str, content: bytes | None) -> str:
    if content is None:
        return "is missing"
    try:
        node = json.loads(content)
    except ValueError:
        return "is not JSON"
    if key == ROOT and not (isinstance(node, dict) and node.get("consolidated_metadata")):
        return "has lost its consolidated metadata"
    return ""
