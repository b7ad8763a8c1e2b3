"""Read the results on which a stage depends."""

import functools

import numpy as np

from gfmdask.io.store import layout
from gfmdask.io.store.blocks import BlockCache, Span, Window
from gfmdask.io.store.chunks import chunk_store
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.plan import Result
from gfmdask.io.store.staging import StagedRows
from gfmdask.pipeline.jobs.job import Target
from gfmdask.stages.batches import tier_columns


class Stored:
    """It keeps the latest blocks, since neighbouring recordings share them."""

    def __init__(self, target: Target, objects: Objects) -> None:
        self._target, self._objects = target, objects
        self._caches = functools.cache(self._open_frames)
        self._staged = functools.lru_cache(8)(self._open_rows)

    def frames(self, stage: str, span: Span) -> dict[str, Window]:
        caches = self._caches(stage).items()
        return {name: Window(cache, span.start, span.size) for name, cache in caches}

    def rows(self, stage: str, recording: str, result: Result) -> dict[str, np.ndarray]:
        """The columns that hold one value a row. Those that its version lacked are blank."""
        tier, staged = self._target.schemas[stage].tier, self._staged(stage, result.file)
        assert tier is not None
        rows = staged.read(staged.span(recording)) if result.rows else {}
        return {
            each.name: rows[each.name]
            if each.name in rows
            else np.full(result.rows, each.missing, each.dtype)
            for each in tier_columns(tier)
            if each.name in tier.flat_columns
        }

    def _open_frames(self, stage: str) -> dict[str, BlockCache]:
        frames, store = self._target.schemas[stage].frames, chunk_store(self._objects)
        assert frames is not None
        specs = layout.frame_arrays(frames, self._target.settings)
        return {spec.name: BlockCache(spec.open(store)) for spec in specs}

    def _open_rows(self, stage: str, file: int) -> StagedRows:
        schema = self._target.schemas[stage]
        assert schema.tier is not None
        return StagedRows(self._objects, schema, file, schema.tier.flat_columns)
