"""The columns of `recordings` that come from a manifest."""

import math
from collections.abc import Iterator
from typing import Any

from gfmdask.analysis.schema import Variable
from gfmdask.io.store.format import FROM_MANIFEST, column_name
from gfmdask.io.store.plan import Plan, Recording
from gfmdask.io.store.plan_column import PlanColumn


def manifest_columns(plan: Plan, reserved: list[str]) -> Iterator[PlanColumn]:
    taken = {"", *map(str.casefold, reserved)}  # Some file systems, and SQL, ignore case.
    recordings = plan.recordings.values()
    for heading in dict.fromkeys(name for each in recordings for name in each.entry.extras):
        name = column_name(heading)
        while name.casefold() in taken:
            name = f"manifest_{name}"
        taken.add(name.casefold())
        yield _manifest_column(
            name, heading, [each.entry.extras.get(heading) for each in recordings]
        )


def _manifest_column(name: str, heading: str, cells: list[Any]) -> PlanColumn:
    """Its type is the first of integer, float and text that holds every cell. None is blank."""
    if all(isinstance(cell, int) and abs(cell) < 2**63 for cell in cells):
        dtype = "int64"
    elif all(cell is None or isinstance(cell, float) or _fits_float(cell) for cell in cells):
        dtype = "float64"
    else:
        dtype = "T"

    def value(recording: Recording) -> Any:
        cell = recording.entry.extras.get(heading)
        if dtype != "T":
            return cell
        return "" if _is_blank(cell) else str(cell)

    description = f"{FROM_MANIFEST} {heading!r}"
    return PlanColumn(Variable(name, ("recording",), dtype, "1", description), value)


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _fits_float(value: int | str) -> bool:
    return isinstance(value, int) and abs(value) <= 2**53
