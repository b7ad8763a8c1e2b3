"""Tables that DuckDB scans in batches, reading only the columns and recordings that it wants.

DuckDB hands an Arrow dataset's `scanner` the columns and the filter, and trusts it to apply them.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.fs

from gfmdask.io.store.reader import StoreReader
from gfmdask.results.choice import WHOLE, Period, choose_recordings, frame_times
from gfmdask.results.rows import Extents
from gfmdask.results.tables import Table, to_arrow

RANGES = 128
"""The ids, or the frames, are cut into so many ranges to learn which a filter rules out."""


class Scanner(NamedTuple):
    batches: pa.RecordBatchReader

    def to_reader(self) -> pa.RecordBatchReader:
        return self.batches


class Scannable(ds.Dataset):
    schema: pa.Schema = None
    failure: Exception | None = None
    """What ended a scan. DuckDB passes on only the text of its traceback."""

    def batches(self, names: list[str], filter: pc.Expression | None) -> Iterator[pa.RecordBatch]:
        """The rows that pass the filter, and perhaps others."""
        raise NotImplementedError

    def scanner(
        self, columns: Sequence[str] | None = None, filter: pc.Expression | None = None
    ) -> Scanner:
        wanted = list(columns or self.schema.names)
        schema = pa.schema(map(self.schema.field, wanted))
        return Scanner(pa.RecordBatchReader.from_batches(schema, self._passing(wanted, filter)))

    def _passing(self, wanted: list[str], filter: pc.Expression | None) -> Iterator[pa.RecordBatch]:
        try:
            needed = list(dict.fromkeys([*wanted, *self._columns_in(filter)]))
            for batch in self.batches(needed, filter):
                rows = pa.Table.from_batches([batch])
                rows = rows if filter is None else rows.filter(filter)
                yield from rows.select(wanted).to_batches()
        except Exception as error:
            self.failure = error
            raise

    def _columns_in(self, filter: pc.Expression | None) -> list[str]:
        """Those that the filter's text names. A quoted label may add one, which does no harm."""
        text = "" if filter is None else str(filter)
        return [
            name
            for name in self.schema.names
            if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)
        ]


class RecordingsTable(Scannable):
    def __init__(self, reader: StoreReader) -> None:
        self._reader = reader
        kinds = {name: reader.column_type(name) for name in reader.columns}
        self.schema = pa.schema(
            (name, pa.string() if dtype.kind == "O" else pa.from_numpy_dtype(dtype))
            for name, dtype in kinds.items()
        )

    def batches(self, names: list[str], filter: pc.Expression | None) -> Iterator[pa.RecordBatch]:
        yield pa.record_batch({name: to_arrow(self._reader.column(name)) for name in names})


class LazyTable(Scannable):
    def __init__(self, table: Table) -> None:
        self.table, self.schema = table, table.schema()

    def batches(self, names: list[str], filter: pc.Expression | None) -> Iterator[pa.RecordBatch]:
        places, used = choose_recordings(self.table.reader), set(self._columns_in(filter))
        if "recording" in used:
            places = self._narrowed(places, filter)
        stages = self.table.stages
        if "tier" in used:
            tiers = [pc.field("tier") == tier for tier in stages]
            stages = [stages[index] for index in self._possible(tiers, filter)]
        extents = self.table.extents(places, stages)
        period = self._period(extents, filter) if "frame" in used else WHOLE
        return self.table.scan(extents.as_stored(), names, period)

    def _period(self, extents: Extents, filter: pc.Expression) -> Period:
        """A period with every `frame` that may pass. DuckDB hands on no filter on `time`."""
        reader, frame = self.table.reader, pc.field("frame")
        step = int(extents.count.max(initial=0)) // RANGES + 1
        ranges = [(frame >= n * step) & (frame < (n + 1) * step) for n in range(RANGES)]
        kept = self._possible(ranges, filter) or [0]
        return Period(
            *frame_times(reader, self.table.stages[0], step * np.array([kept[0], kept[-1] + 1]))
        )

    def _narrowed(self, places: np.ndarray, filter: pc.Expression) -> np.ndarray:
        """Cut the ids into ranges and drop those that the filter rules out, while that pays."""
        ids, recording = self.table.reader.column("recording"), pc.field("recording")
        while len(places):
            parts = np.array_split(places, min(RANGES, len(places)))
            ranges = [(recording >= ids[part[0]]) & (recording <= ids[part[-1]]) for part in parts]
            kept = self._possible(ranges, filter)
            before, places = len(places), np.concatenate([places[:0], *(parts[i] for i in kept)])
            if len(places) > before / 2 or before <= RANGES:
                break
        return places

    def _possible(self, facts: list[pc.Expression], filter: pc.Expression) -> list[int]:
        """The indices of the facts under which a row may pass the filter.

        Arrow offers this test only for the partitions of a dataset, so each fact is given as that
        of a file. No file is opened.
        """
        files = ds.FileSystemDataset.from_paths(
            [str(index) for index in range(len(facts))],
            self.schema,
            ds.IpcFileFormat(),
            pyarrow.fs.LocalFileSystem(),
            facts,
        )
        return sorted(int(file.path) for file in files.get_fragments(filter))
