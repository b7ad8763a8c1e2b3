"""The table of `measure`, which SQL has as `measures`."""

import functools
from collections.abc import Sequence

import pyarrow as pa

from gfmdask.io.store.reader import StoreReader
from gfmdask.results import tables
from gfmdask.results.measures.context import containing_labels, neighbour_labels
from gfmdask.results.measures.tracks import track_means, track_values
from gfmdask.results.rows import Rows
from gfmdask.results.tables import Column, Table

SQL_POINTS = (20, 50, 80)
BATCH_ROWS = 1 << 15
_LEADING = ("tier", "start", "end", "label", "duration")


def measures(reader: StoreReader, tiers: Sequence[str], at: Sequence[float] = SQL_POINTS) -> Table:
    """`at` are the percentages of each span's length at which the tracks are also read."""
    of_segments = tables.segments(reader, tiers).columns
    table = Table(reader, tiers, "segments", {name: of_segments[name] for name in _LEADING})
    table.batch_rows = BATCH_ROWS
    table.columns |= _track_columns(reader, at) | of_segments
    for name, step in ("previous_label", -1), ("next_label", 1):
        table.columns[name] = Column(pa.string(), functools.partial(neighbour_labels, step=step))
    for tier in reader.tiers:
        is_telling = reader.schemas[tier].origin == "import" or tier == "speakers"
        if is_telling and [tier] != list(tiers):
            read = functools.partial(containing_labels, tier=tier)
            _add(table, "tier_", tier, Column(pa.string(), read))
    for name in reader.manifest_columns:
        values = tables.to_arrow(reader.column(name))
        _add(table, "manifest_", name, Column(values.type, functools.partial(_take, values)))
    return table


def _track_columns(reader: StoreReader, at: Sequence[float]) -> dict[str, Column]:
    means, values = {}, {}
    for stage in reader.track_stages:
        frames = reader.schemas[stage].frames
        assert frames is not None
        for name in (each.name for each in frames.variables if len(each.dims) == 1):
            means[name] = Column(
                pa.float32(), functools.partial(track_means, stage=stage, name=name)
            )
            for index, point in enumerate(at):
                read = functools.partial(track_values, stage=stage, name=name, at=at, index=index)
                values[f"{name}_{point:g}".replace(".", "_")] = Column(pa.float32(), read)
    return means | values


def _add(table: Table, prefix: str, name: str, column: Column) -> None:
    """The user's name gets the prefix if it is taken. SQL takes no heed of case."""
    while name.casefold() in map(str.casefold, table.columns):
        name = prefix + name
    table.columns[name] = column


def _take(values: pa.Array, rows: Rows) -> pa.Array:
    return values.take(rows.place)
