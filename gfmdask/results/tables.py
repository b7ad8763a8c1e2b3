"""A store as the flat tables that SQL and pandas see. A column is read only if it is wanted."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gfmdask.errors import InputError
from gfmdask.io.store.reader import StoreReader
from gfmdask.results.choice import WHOLE, Period, frame_times
from gfmdask.results.means import MEANS, segment_means
from gfmdask.results.rows import Rows, Tracks

GGD_PARAMETERS = ("eta", "beta", "gamma")


class Column(NamedTuple):
    type: pa.DataType
    read: Callable[[Rows], Any]


class Table:
    batch_rows = 1 << 17

    def __init__(self, reader: StoreReader, groups: Sequence[str], **columns: Column) -> None:
        self.reader, self.groups = reader, groups
        owner = Column(pa.string(), lambda rows: self._ids.take(rows.place))
        self.columns = {"recording": owner, **columns}

    def schema(self, names: Iterable[str] | None = None) -> pa.Schema:
        names = self.columns if names is None else list(names)
        if unknown := [name for name in names if name not in self.columns]:
            raise InputError(f"there is no column {unknown[0]!r}, only {', '.join(self.columns)}")
        return pa.schema({name: self.columns[name].type for name in names})

    def tracks(self, places: np.ndarray) -> Tracks:
        return Tracks.of(self.reader, self.groups, places)

    def size(self) -> int:
        """Its rows, or somewhat more."""
        places = np.flatnonzero(self.reader.column("status") == "ok")
        return int(self.tracks(places).count.sum())

    def scan(
        self, tracks: Tracks, names: Iterable[str], period: Period = WHOLE
    ) -> Iterator[pa.RecordBatch]:
        schema = self.schema(names)
        for rows in tracks.batches(self.batch_rows, period):
            yield pa.record_batch([self._array(rows, name) for name in schema.names], schema)

    def _array(self, rows: Rows, name: str) -> pa.Array:
        column = self.columns[name]
        return to_arrow(column.read(rows), column.type)

    @functools.cached_property
    def _ids(self) -> pa.Array:
        return to_arrow(self.reader.column("recording"))


class Components(Table):
    """Its tracks hold frames, and each frame gives a row for each slot that is in use."""

    def __init__(self, reader: StoreReader) -> None:
        slots = np.arange(reader.settings.gfm.components, dtype=np.int16)
        self.batch_rows = (1 << 19) // len(slots)
        super().__init__(
            reader,
            ["gfm"],
            **_frame_columns(),
            component=Column(pa.int16(), lambda rows: np.tile(slots, (len(rows), 1))),
            **_stored(pa.float32(), "weight", "center", "precision"),
        )

    def size(self) -> int:
        return super().size() * self.reader.settings.gfm.components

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
    return Table(
        reader,
        [f"segments/{tier}" for tier in tiers],
        tier=_tier_column(tiers),
        **_stored(pa.float64(), "start", "end"),
        duration=Column(pa.float64(), durations),
        **_stored(pa.string(), "label"),
        **means,
    )


def parameters(reader: StoreReader, tiers: Sequence[str]) -> Table:
    """The segments with their GΓD's parameters, which would make the plain table slow and wide."""
    table = segments(reader, tiers)
    for name in GGD_PARAMETERS:
        table.columns[name] = Column(pa.list_(pa.float32()), functools.partial(_lists, name=name))
    return table


def boundaries(reader: StoreReader, tiers: Sequence[str]) -> Table:
    return Table(
        reader,
        [f"boundaries/{tier}" for tier in tiers],
        tier=_tier_column(tiers),
        **_stored(pa.float64(), "time"),
        **_stored(pa.float32(), "glrt", "delta_bic"),
    )


def frames(reader: StoreReader) -> Table:
    return Table(
        reader,
        ["gfm"],
        **_frame_columns(),
        **_stored(pa.float32(), "tonality", "error_db"),
        **_stored(pa.int16(), "n_components"),
        **_stored(pa.bool_(), "converged"),
    )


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


def _tier_column(tiers: Sequence[str]) -> Column:
    return Column(pa.string(), lambda rows: pa.array(tiers, pa.string()).take(rows.group))


def _frame_columns() -> dict[str, Column]:
    return {
        "frame": Column(pa.int64(), lambda rows: rows.number),
        "time": Column(pa.float64(), lambda rows: frame_times(rows.reader, rows.number)),
    }


def _lists(rows: Rows, name: str) -> pa.Array:
    """A variable over `feature`, whose size differs between tiers."""
    parts = []
    for index in np.unique(rows.group):
        values = rows.where(rows.group == index)[name]
        offsets = np.arange(len(values) + 1, dtype=np.int32) * values.shape[1]
        parts.append(pa.ListArray.from_arrays(offsets, to_arrow(values.ravel())))
    return pa.concat_arrays(parts).take(np.argsort(np.argsort(rows.group, kind="stable")))
