"""A query's spans, in the form in which the writers take a store's tiers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gfmdask.io.store.reader import StoreReader
from gfmdask.results.choice import WHOLE, Period
from gfmdask.results.rows import Extents, Rows
from gfmdask.results.spans import channels_of, places_of

QUERY_TIER = "query"
"""What the tier is called where the query names none."""


class QueriedRows(Rows):
    def is_pause(self) -> np.ndarray:
        """Every span that was asked for is written."""
        return np.zeros(len(self), bool)


@dataclass(frozen=True)
class QueriedExtents(Extents):
    columns: dict[str, np.ndarray]
    """Those of the spans, which stand in for the stored arrays."""

    def batches(self, size: int, period: Period = WHOLE) -> Iterator[Rows]:
        for rows in super().batches(size):
            loaded = {name: values[rows.stored_at] for name, values in self.columns.items()}
            where = rows.stage, rows.place, rows.number, rows.stored_at
            yield QueriedRows(self.reader, self.stages, self.kind, *where, loaded)


def queried_extents(reader: StoreReader, spans: pa.Table) -> QueriedExtents:
    """In order of id, tier and time. The columns `tier`, `label` and `channel` are used too."""
    texts = {"tier": _texts(spans, "tier", QUERY_TIER), "label": _texts(spans, "label", "")}
    held = set(pc.unique(texts["tier"]).to_pylist())
    tiers = [*(each for each in reader.tiers if each in held), *sorted(held - set(reader.tiers))]
    table = spans.select(["recording", "start", "end"]).append_column("label", texts["label"])
    table = table.append_column("stage", pc.index_in(texts["tier"], pa.array(tiers, pa.string())))
    table = table.append_column("channel", [channels_of(spans)])
    table = table.sort_by([(name, "ascending") for name in ("recording", "stage", "start", "end")])
    place, stage = places_of(reader, table), table["stage"].to_numpy()
    origin = np.flatnonzero(np.diff(place, prepend=-1) | np.diff(stage, prepend=-1))
    count = np.diff(origin, append=len(table))
    columns = {name: table[name].to_numpy() for name in ("start", "end", "label", "channel")}
    arrays = stage[origin], place[origin], origin, count
    return QueriedExtents(reader, tiers, "segments", *arrays, columns)


def _texts(spans: pa.Table, name: str, blank: str) -> pa.Array:
    values = spans[name].to_pylist() if name in spans.column_names else [None] * len(spans)
    return pa.array((blank if each in (None, "") else str(each) for each in values), pa.string())
