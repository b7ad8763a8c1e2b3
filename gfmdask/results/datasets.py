"""One recording's frames as a lazy xarray dataset."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from gfmdask.analysis.features.stream import GRID
from gfmdask.analysis.spectra import TIME
from gfmdask.io.store.reader import Row, StoreReader
from gfmdask.results.choice import Period


def spectral_dataset(reader: StoreReader, recording: str, period: Period) -> xr.Dataset:
    row, settings = reader.recording(recording), reader.settings.spectrogram
    reader.check_stage("spectrogram")
    groups = [group for group in ("spectrogram", "gfm") if group in reader.stages]
    dataset = _frames(row, groups, "frame", period, settings.hop_samples, settings.rate)
    dataset["frequency"].attrs["bandwidth"] = settings.bandwidth(row["rate"])
    return dataset


def feature_dataset(reader: StoreReader, recording: str, period: Period) -> xr.Dataset:
    row = reader.recording(recording)
    return _frames(row, ["features"], "feature", period, GRID.hop, GRID.rate)


def _frames(
    row: Row, groups: Sequence[str], axis: str, period: Period, hop: int, rate: int
) -> xr.Dataset:
    wanted, origin = period.frames(hop / rate, row[f"{axis}_count"]), row[f"{axis}_start"]
    stored = xr.merge(_open_group(row.reader, group) for group in groups)
    dataset = stored.isel(frame=slice(origin + wanted.start, origin + wanted.stop))
    frames = np.arange(wanted.start, wanted.stop)
    dataset = dataset.rename_dims(frame="time").drop_encoding()
    dataset.attrs = {name: row[name] for name in ("recording", "duration", "rate")}
    return dataset.assign_coords(
        time=("time", frames * hop / rate, TIME.attrs), frame=("time", frames)
    )


def _open_group(reader: StoreReader, group: str) -> xr.Dataset:
    # Naming the backend's class spares xarray a search through every installed plugin.
    backend = xr.backends.ZarrBackendEntrypoint
    store: Any = reader.objects.zarr()
    return xr.open_dataset(store, engine=backend, group=group, decode_timedelta=False)
