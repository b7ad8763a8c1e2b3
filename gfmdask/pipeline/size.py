"""How many bytes a store will take."""

import math
import shutil
from collections.abc import Iterable

import numpy as np
from rich.filesize import decimal

from gfmdask.errors import StoreError
from gfmdask.io.store import layout
from gfmdask.io.store.arrays import ArraySpec
from gfmdask.io.store.plan import Plan
from gfmdask.io.store.writer import StoreWriter
from gfmdask.pipeline.backlog import Backlog
from gfmdask.settings.model import Settings

EXPONENT_BITS = 5.5  # What the sign and exponent of a float come to, once compressed.
SEGMENTS_A_SECOND = {"phones": 12.0, "speech": 0.5, "changes": 0.2}


def bytes_a_second(stages: Iterable[str], settings: Settings) -> float:
    """For a second of speech. Silence and narrow-band audio take less."""
    total = 0.0
    for stage in stages:
        if stage in layout.AXES:
            grid = layout.grid(layout.AXES[stage], settings)
            total += grid.rate / grid.hop * _row_bytes(layout.frame_arrays(stage, settings))
        else:
            row = _row_bytes(layout.table_arrays("segments", stage, settings))
            total += 2 * SEGMENTS_A_SECOND[stage] * row  # Once in the ledger, once in the table.
    return total


def expected_bytes(plan: Plan) -> float:
    placed = (each for each in plan.recordings.values() if each.partition is not None)
    return sum(each.duration for each in placed) * bytes_a_second(plan.stages, plan.settings)


def check_space(store: StoreWriter, backlog: Backlog) -> None:
    """Stop a run that would fill a local disk."""
    objects, plan = store.objects, store.plan
    if not objects.is_local:
        return
    needed = sum(
        seconds * bytes_a_second([stage], plan.settings)
        for stage, seconds in backlog.stage_seconds.items()
    )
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
