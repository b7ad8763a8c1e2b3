"""Ways to make, read and compare stores in tests."""

import errno
import warnings
from pathlib import Path

import numpy as np
import pytest
import soundfile
import xarray as xr

from gfmdask.errors import StoreError
from gfmdask.io.store.format import LEDGER
from gfmdask.io.store.objects import Objects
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
        axis = "frame" if kind in ("spectrogram", "gfm") else "feature"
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
        if f"{tier}_boundary_start" not in ok:
            continue
        boundaries = tree["boundaries"][tier]
        assert boundaries.recording.values.tolist() == ok.index.repeat(counts - 1).tolist()
        starts = segments.start.values
        np.testing.assert_array_equal(boundaries.time, starts[starts > 0])


def interrupted(command, check, writes):
    """Repeat a command on a disk that fills at every so many writes, and check after each failure.

    Nothing at all is written once it is full, as after a kill. Gives the number of failures.
    """
    creating, remove = Objects.creating, Objects.tidy_away
    for failures in range(200):
        left = iter(range(writes + 2 * failures))

        def unless_full(act, left=left):
            def guarded(*arguments, **options):
                if next(left, None) is None:
                    raise OSError(errno.ENOSPC, "No space left on device")
                return act(*arguments, **options)

            return guarded

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Objects, "creating", unless_full(creating))
            patch.setattr(Objects, "tidy_away", unless_full(remove))
            try:
                command()
                return failures
            except (OSError, StoreError) as error:
                if "No space" not in str(error):
                    raise
        check()
    raise AssertionError("the command never ends")
