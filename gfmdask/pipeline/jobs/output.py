"""Write one stage's results for a partition, keeping those that are not computed again."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from gfmdask.io.store import layout
from gfmdask.io.store.block_writer import BlockWriter
from gfmdask.io.store.blocks import Span
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.plan import Recording, Result
from gfmdask.io.store.staging import StagedRows, staging
from gfmdask.pipeline.jobs.job import Target
from gfmdask.stages.stage import Batch


class WrongLengthError(Exception):
    """A stage gave more or fewer frames than the recording has."""


class Output(contextlib.ExitStack):
    """Takes the recordings in order: `keep` for some, and `begin`, `add` and `end` for others."""

    def __init__(
        self,
        target: Target,
        stage: str,
        partition: int,
        kept: Sequence[Recording],
        scratch: Objects | None,
    ) -> None:
        """With `scratch`, the results go there, and not into the store."""
        super().__init__()
        self._schema = schema = target.schemas[stage]
        self._partition, self._kept = partition, {each.id for each in kept}
        self._frames, self._rows = None, None
        objects = scratch or target.objects
        check = (lambda: None) if scratch else target.check_run
        if frames := schema.frames:
            specs = layout.frame_arrays(frames, target.settings)
            spans = (each.spans[frames.axis] for each in kept)
            self._frames = BlockWriter(objects, specs, check, spans, synced=not scratch)
            self.push(self._close_frames)
        if schema.tier:
            self._old_rows = StagedRows(objects, schema, partition)
            self._rows = self.enter_context(staging(objects, schema, partition, check))

    def keep(self, recording: Recording) -> None:
        if self._rows and recording.id in self._kept:
            self._rows.copy(self._old_rows, recording.id)

    def begin(self, frames: Span | None) -> None:
        self._left = frames or Span(0, 0)
        self._measures: dict[str, Any] = {}

    def add(self, batch: Batch) -> None:
        for variable in self._schema.measures:
            if variable.name in batch:
                value = np.array(batch[variable.name], variable.dtype)
                self._measures[variable.name] = value.item()
        if self._rows:
            self._rows.add(batch)
        if self._frames and (frames := self._schema.frames):
            if len(batch.get(frames.variables[0].name, ())) > self._left.size:
                raise WrongLengthError("it gave too many frames")
            self._left = self._left._replace(start=self._frames.write(self._left.start, batch))

    def end(self, recording: Recording, error: str = "") -> Result:
        error = error or ("it gave too few frames" if self._left.size else "")
        rows = self._rows.assign(None if error else recording.id) if self._rows else 0
        if error:
            return Result(self._schema.version, error)
        file = self._partition if self._rows else -1
        return Result(self._schema.version, "", rows, file, measures=self._measures or None)

    def _close_frames(self, failure: Any, *_: Any) -> None:
        if self._frames and failure is None:
            self._frames.close()
