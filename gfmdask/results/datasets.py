"""One recording's frames as a lazy xarray dataset."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing
from xarray.indexes import PandasIndex

from gfmdask.errors import InputError
from gfmdask.io.store.blocks import read_rows
from gfmdask.io.store.reader import StoreReader
from gfmdask.io.store.snapshot import Snapshot
from gfmdask.io.store.stored_recording import StoredRecording
from gfmdask.results.choice import Period, frame_hop, frame_times

TIME_ATTRS = {"units": "s", "description": "Centre of the frame, from the start"}


def spectral_dataset(reader: StoreReader, recording: str, period: Period) -> xr.Dataset:
    stored = reader.recording(recording)
    reader.check_stage("spectrogram")
    stages = ["spectrogram", *["gfm"] * stored.has("gfm")]
    hertz, attrs = _frequency(reader.locate(stored.place)[0])
    bandwidth = reader.spectrogram.bandwidth(stored["rate"])
    return _dataset(stored, stages, period, frequency=(hertz, attrs | {"bandwidth": bandwidth}))


def group_dataset(
    reader: StoreReader, recording: str, group: str | None, period: Period
) -> xr.Dataset:
    """The variables every 10 ms: the features, or else, with no `group`, all the tracks."""
    stored = reader.recording(recording)
    stages = [
        name for name, each in reader.schemas.items() if each.frames and each.frames.group == group
    ]
    stages = stages if group else reader.track_stages
    if not stages:
        reader.check_stage(group or "tracks")
        raise InputError(f"{reader.url} has no {group or 'tracks'}")
    return _dataset(stored, list(filter(stored.has, stages)) or stages, period)


def _dataset(
    stored: StoredRecording, stages: Sequence[str], period: Period, **coords: Any
) -> xr.Dataset:
    """`coords` are the values and attributes of any dim but `time`."""
    reader, (store, row) = stored.reader, stored.reader.locate(stored.place)
    variables: dict[Any, xr.Variable] = {}
    for stage in stages:
        stored.check_has(stage)
        origin, count = (int(each[row]) for each in store.extent(stage))
        wanted, described = (
            period.frames(frame_hop(reader, stage), count),
            store.schemas[stage].frames,
        )
        assert described is not None
        for each in described.variables:
            frames = _Frames(
                store, f"{described.group}/{each.name}", origin + wanted.start, len(wanted)
            )
            lazy = indexing.MemoryCachedArray(indexing.LazilyIndexedArray(frames))
            variables[each.name] = xr.Variable(
                ("time", *each.dims[1:]), lazy, each.attrs, fastpath=True
            )
    numbers = np.arange(wanted.start, wanted.stop)
    axes = coords | {"time": (pd.Index(frame_times(reader, stages[0], numbers)), TIME_ATTRS)}
    indexes: Any = {dim: PandasIndex(values, dim) for dim, (values, _) in axes.items()}
    for dim, (_, attrs) in axes.items():
        variables |= indexes[dim].create_variables()
        variables[dim].attrs = attrs
    variables["frame"] = xr.Variable("time", numbers)
    attrs = {name: stored[name] for name in ("recording", "duration", "rate")}
    # There is nothing to align, and the constructor's merge would add a third to a short read.
    return xr.Dataset._construct_direct(variables, {*axes, "frame"}, attrs=attrs, indexes=indexes)


@functools.lru_cache(16)
def _frequency(store: Snapshot) -> tuple[pd.Index, dict[str, Any]]:
    array = store.array("spectrogram/frequency")
    return pd.Index(read_rows(array, 0, None)), dict(array.attrs)


class _Frames(BackendArray):
    """Rows of a stored array, which are read when xarray wants their values."""

    def __init__(self, store: Snapshot, path: str, first: int, count: int) -> None:
        array = store.array(path)
        self._store, self._path, self._first = store, path, first
        self.shape, self.dtype = (count, *array.shape[1:]), array.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.BASIC, self._read
        )

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        rows = range(self._first, self._first + self.shape[0])[key[0]]
        start, stop = (rows, rows + 1) if isinstance(rows, int) else (rows.start, rows.stop)
        try:
            values = read_rows(self._store.array(self._path), start, max(start, stop))
        finally:  # If a run has replaced them, that explains any error too.
            self._store.check_current()
        return np.asarray(
            values[(0 if isinstance(rows, int) else slice(None, None, rows.step), *key[1:])]
        )
