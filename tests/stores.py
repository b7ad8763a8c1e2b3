"""Ways to make, read and compare stores in tests."""

import warnings
from pathlib import Path

import numpy as np
import soundfile
import xarray as xr

from gfmdask.io.store.objects import LEDGER
from gfmdask.io.synthetic import RATE, synthesise


def write_take(path, seed, seconds=1.5, rate=RATE):
    samples, _ = synthesise(["low"], np.random.default_rng(seed))
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.resize(samples[RATE // 2 :], int(seconds * rate)), rate)


def write_takes(folder, names):
    for seed, name in enumerate(names):
        write_take(folder / f"{name}.wav", seed)
    return folder


def open_tree(store, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return xr.open_datatree(store, engine="zarr", **options)


def statuses(store):
    return open_tree(store)["recordings"].status.to_series().to_dict()


def contents(store):
    """Every byte of a local store."""
    files = (path for path in Path(store).rglob("*") if path.is_file())
    found = {str(path.relative_to(store)): path.read_bytes() for path in files}
    found.pop(f"{LEDGER}/lock", None)
    return found


def differences(one, other):
    one, other = contents(one), contents(other)
    return sorted(key for key in one | other if one.get(key) != other.get(key))


def modified(store):
    files = (path for path in Path(store).rglob("*") if path.is_file() and path.name != "lock")
    return {str(path.relative_to(store)): path.stat().st_mtime_ns for path in files}


def results(store):
    """Each ok recording's values, by way of the index, wherever the layout has put them."""
    tree = open_tree(store).load()
    found = {}
    for name, row in tree["recordings"].to_dataset().to_dataframe().iterrows():
        if row.status != "ok":
            continue
        found[name] = values = {}
        for node in tree.leaves:
            if node.name != "recordings":
                rows = node.to_dataset().isel(_rows_of(row, node.path))
                values |= {f"{node.path}/{key}": each.values for key, each in rows.items()}
    return found


def _rows_of(row, path):
    kind, _, tier = path.strip("/").partition("/")
    if not tier:
        axis = "feature" if kind == "features" else "frame"
        start = row[f"{axis}_start"]
        return {"frame": slice(start, start + row[f"{axis}_count"])}
    dim = "segment" if kind == "segments" else "boundary"
    start, count = row[f"{tier}_{dim}_start"], row[f"{tier}_segment_count"] - (dim == "boundary")
    return {dim: slice(start, start + count)}


def assert_whole(store):
    """Nothing is in the store but the results of its ok recordings."""
    tree = open_tree(store)
    recordings = tree["recordings"].to_dataset().to_dataframe()
    ok = recordings[recordings.status == "ok"].sort_values("feature_start")
    assert "pending" not in set(recordings.status)
    if "gfm" in tree:
        assert int(tree["spectrogram"].power[:, 0].count()) == ok.frame_count.sum()
        assert int((tree["gfm"].n_components >= 0).sum()) == ok.frame_count.sum()
    for tier, segments in tree["segments"].children.items():
        counts = ok[f"{tier}_segment_count"]
        assert segments.recording.values.tolist() == ok.index.repeat(counts).tolist()
        boundaries = tree["boundaries"][tier]
        assert boundaries.recording.values.tolist() == ok.index.repeat(counts - 1).tolist()
        starts = segments.start.values
        np.testing.assert_array_equal(boundaries.time, starts[starts > 0])
