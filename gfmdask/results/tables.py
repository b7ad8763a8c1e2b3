"""A store as the flat tables that SQL and pandas see. A column is read only if it is wanted."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gfmdask.errors import InputError
from gfmdask.io.store.reader import StoreReader
from gfmdask.results import harmonics, quality
from gfmdask.results.choice import WHOLE, Period, frame_times
from gfmdask.results.means import MEANS, segment_means
from gfmdask.results.rows import Extents, Kind, Rows

GGD_PARAMETERS = ("eta", "beta", "gamma")


class Column(NamedTuple):
    type: pa.DataType
    read: Callable[[Rows], Any]


class Table:
    batch_rows = 1 << 17

    def __init__(
        self, reader: StoreReader, stages: Sequence[str], kind: Kind, columns: Mapping[str, Column]
    ) -> None:
        self.reader, self.stages, self.kind = reader, stages, kind
        owner = Column(pa.string(), lambda rows: self._ids.take(rows.place))
        self.columns = {"recording": owner, **columns}

    def schema(self, names: Iterable[str] | None = None) -> pa.Schema:
        names = self.columns if names is None else list(names)
        if unknown := [name for name in names if name not in self.columns]:
            raise InputError(f"there is no column {unknown[0]!r}, only {', '.join(self.columns)}")
        return pa.schema({name: self.columns[name].type for name in names})

    def extents(self, places: np.ndarray, stages: Sequence[str] | None = None) -> Extents:
        """With `stages`, only the rows of those."""
        return Extents.of(self.reader, self.stages if stages is None else stages, places, self.kind)

    def size(self) -> int:
        """Its rows, or somewhat more."""
        return sum(self.reader.length(stage, self.kind) for stage in self.stages)

    def scan(
        self, extents: Extents, names: Iterable[str], period: Period = WHOLE
    ) -> Iterator[pa.RecordBatch]:
        known = self.schema(names).names
        return (self.batch(rows, known) for rows in extents.batches(self.batch_rows, period))

    def batch(self, rows: Rows, names: list[str]) -> pa.RecordBatch:
        return pa.record_batch([self._array(rows, name) for name in names], self.schema(names))

    def _array(self, rows: Rows, name: str) -> pa.Array:
        column = self.columns[name]
        return to_arrow(column.read(rows), column.type)

    @functools.cached_property
    def _ids(self) -> pa.Array:
        return to_arrow(self.reader.column("recording"))


class Components(Table):
    """Its extents hold frames, and each frame gives a row for each slot that is in use."""

    def __init__(self, reader: StoreReader) -> None:
        self._slots = slots = np.arange(reader.all_settings["gfm"]["components"], dtype=np.int16)
        self.batch_rows = (1 << 19) // len(slots)
        columns = {
            **_frame_columns("gfm"),
            "component": Column(pa.int16(), lambda rows: np.tile(slots, (len(rows), 1))),
            **_stored(pa.float32(), "weight", "center", "precision"),
            "harmonic": Column(pa.int16(), harmonics.numbers),
            "amplitude": Column(pa.float32(), harmonics.amplitudes),
        }
        super().__init__(reader, ["gfm"], "frames", columns)

    def size(self) -> int:
        return super().size() * len(self._slots)

    def _array(self, rows: Rows, name: str) -> pa.Array:
        column, counts = self.columns[name], np.maximum(rows["n_components"], 0)
        values = column.read(rows)
        if getattr(values, "ndim", 1) == 2:
            return to_arrow(values[np.arange(values.shape[1]) < counts[:, None]], column.type)
        return to_arrow(values, column.type).take(np.arange(len(rows)).repeat(counts))


def segments(reader: StoreReader, tiers: Sequence[str]) -> Table:
    means = {
        name: Column(pa.float64(), functools.partial(segment_means, name=name))
        for name in (MEANS if "gfm" in reader.stages else ())
    }
    columns = {
        "tier": Column(pa.string(), tier_names),
        **_stored(pa.float64(), "start", "end"),
        "duration": Column(pa.float64(), durations),
        **_stored(pa.string(), "label"),
        **means,
    }
    columns |= own_columns(reader, tiers)
    for name in quality.NAMES if reader.has_built_in("quality") else ():
        if name not in columns or pa.types.is_floating(columns[name].type):
            columns[name] = Column(
                pa.float32(), functools.partial(quality.segment_quality, name=name)
            )
    return Table(reader, tiers, "segments", columns)


def own_columns(reader: StoreReader, tiers: Sequence[str]) -> dict[str, Column]:
    """The tiers' own columns that hold one value a row. Each is NULL in a tier that lacks it."""
    variables = [
        each for tier in tiers for each in reader.tier(tier).columns if len(each.dims) == 1
    ]
    columns = {}
    for name in dict.fromkeys(each.name for each in variables):
        kind = _arrow_type(*(each.dtype for each in variables if each.name == name))
        columns[name] = Column(kind, functools.partial(_own_column, name=name, type=kind))
    return columns


def parameters(reader: StoreReader, tiers: Sequence[str]) -> Table:
    """The segments with their GΓD's parameters, which would make the plain table slow and wide."""
    table, kind = segments(reader, tiers), pa.list_(pa.float32())
    for name in GGD_PARAMETERS:
        table.columns[name] = Column(kind, functools.partial(_own_column, name=name, type=kind))
    return table


def boundaries(reader: StoreReader, tiers: Sequence[str]) -> Table:
    """Only the tiers that tile a recording have them."""
    columns = {
        "tier": Column(pa.string(), tier_names),
        **_stored(pa.float64(), "time"),
        **_stored(pa.float32(), "glrt", "delta_bic"),
    }
    return Table(
        reader, [each for each in tiers if reader.tier(each).boundaries], "boundaries", columns
    )


def frames(reader: StoreReader, stage: str) -> Table:
    """A row for each frame, with the stage's variables that hold one value in a frame."""
    described, columns = reader.schemas[stage].frames, _frame_columns(stage)
    assert described is not None
    flat = [each for each in described.variables if len(each.dims) == 1]
    # The GFM's columns come in the order of the segments' means.
    for each in sorted(
        flat, key=lambda each: MEANS.index(each.name) if each.name in MEANS else len(MEANS)
    ):
        columns |= _stored(_arrow_type(each.dtype), each.name)
    return Table(reader, [stage], "frames", columns)


def durations(segments: Rows) -> np.ndarray:
    """To the nanosecond, which hides the binary error of the subtraction."""
    return (segments["end"] - segments["start"]).round(9)


def to_arrow(values: Any, type: pa.DataType | None = None) -> pa.Array:
    """NaN becomes null, which SQL's aggregates pass over."""
    if isinstance(values, pa.Array):
        return values
    return pa.array(values, pa.string() if values.dtype == object else type, from_pandas=True)


def _stored(type: pa.DataType, *names: str) -> dict[str, Column]:
    return {name: Column(type, functools.partial(_variable, name=name)) for name in names}


def _variable(rows: Rows, name: str) -> np.ndarray:
    return rows[name]


def tier_names(of: Rows | Extents) -> pa.Array:
    return pa.array(of.stages, pa.string()).take(of.stage)


def _frame_columns(stage: str) -> dict[str, Column]:
    return {
        "frame": Column(pa.int64(), lambda rows: rows.number),
        "time": Column(pa.float64(), lambda rows: frame_times(rows.reader, stage, rows.number)),
    }


def _arrow_type(*dtypes: str) -> pa.DataType:
    """One that holds them all."""
    return pa.string() if "T" in dtypes else pa.from_numpy_dtype(np.result_type(*dtypes))


def _own_column(rows: Rows, name: str, type: pa.DataType) -> pa.Array:
    """A tier at a time, since tiers may lack the column, or give it another type or size."""
    parts = []
    for tier, within in rows.by_stage():
        part = rows.where(within)
        if all(each.name != name for each in rows.reader.tier(tier).columns):
            parts.append(pa.nulls(len(part), type))
        elif (values := part[name]).ndim == 1:
            parts.append(to_arrow(values).cast(type))
        else:
            offsets = np.arange(len(values) + 1, dtype=np.int32) * values.shape[1]
            parts.append(pa.ListArray.from_arrays(offsets, to_arrow(values.ravel())))
    return pa.concat_arrays(parts).take(np.argsort(np.argsort(rows.stage, kind="stable")))
