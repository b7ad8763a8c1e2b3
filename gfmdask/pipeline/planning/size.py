"""How many bytes a store will take, and how long its analysis."""

import math
import shutil
from collections.abc import Iterable, Mapping

import numpy as np
from rich.filesize import decimal

from gfmdask.analysis.schema import Schema
from gfmdask.errors import StoreError
from gfmdask.io.store import layout
from gfmdask.io.store.arrays import ArraySpec
from gfmdask.io.store.plan import Plan
from gfmdask.io.store.writer import StoreWriter
from gfmdask.stages.registry import STAGES
from gfmdask.stages.settings import Settings

EXPONENT_BITS = 5.5  # What the sign and exponent of a float come to, once compressed.


def bytes_a_second(schemas: Iterable[Schema], settings: Settings) -> float:
    """For a second of speech. Silence and narrow-band audio take less."""
    total = 0.0
    for schema in schemas:
        row = _row_bytes(layout.stage_arrays(schema, settings))
        if schema.frames:
            grid = layout.grid(schema.frames.axis, settings)
            total += grid.rate / grid.hop * row
        else:  # Rows stand once in the ledger, and once in the tables.
            total += 2 * row * (STAGES[schema.key].rows_a_second if schema.key in STAGES else 1)
    return total


def expected_bytes(plan: Plan) -> float:
    placed = (each for each in plan.recordings.values() if each.partition is not None)
    return sum(each.duration for each in placed) * bytes_a_second(
        plan.stages.values(), plan.settings
    )


def added_bytes(plan: Plan, stage_seconds: Mapping[str, float]) -> float:
    """What the store grows by when each stage has gone through so much audio."""
    return sum(
        seconds * bytes_a_second([plan.stages[name]], plan.settings)
        for name, seconds in stage_seconds.items()
        if name in plan.stages
    )


def check_space(store: StoreWriter, stage_seconds: Mapping[str, float]) -> None:
    """Stop a run that would fill a local disk."""
    objects, plan = store.objects, store.plan
    if not objects.is_local:
        return
    needed = added_bytes(plan, stage_seconds)
    if needed > (free := shutil.disk_usage(objects.path()).free):
        smaller = ", or run with --no-spectrogram, which takes about a quarter of the room"
        advice = smaller if "spectrogram" in plan.stages else ""
        raise StoreError(
            f"{objects.url} needs about {decimal(int(needed))} more, and its disk has "
            f"{decimal(free)} free. Make room{advice}."
        )


def _row_bytes(specs: Iterable[ArraySpec]) -> float:
    return sum(math.prod(spec.row_shape) * _value_bits(spec) / 8 for spec in specs)


def _value_bits(spec: ArraySpec) -> float:
    dtype = np.dtype(spec.variable.dtype)
    if dtype.kind != "f":
        return 8
    return (spec.variable.bits or np.finfo(dtype).nmant) + EXPONENT_BITS
