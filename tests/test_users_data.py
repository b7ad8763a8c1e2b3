"""What a user puts in a store stays, and what they remove leaves no trace."""

import functools
import gzip
import io
import shutil
import warnings

import numpy as np
import pyarrow.parquet as pq
import pytest
import xarray as xr
import zarr
from click.testing import CliRunner

import gfmdask
from gfmdask.cli.main import main
from gfmdask.errors import ChangedError, InputError, StoreError
from gfmdask.io.store import layout
from gfmdask.io.store.reader import StoreReader
from gfmdask.io.store.writer import existing
from gfmdask.pipeline.imports import ImportedTier, put_tiers
from gfmdask.results.choice import unfinished
from tests.stores import (
    assert_whole,
    contents,
    differences,
    interrupted,
    open_tree,
    results,
    write_take,
    write_takes,
)

FEW = {"tracks": False, "tiers": ["phones"]}
IDS = ["first", "zq-secret", "last"]


@pytest.fixture
def run(threads, tmp_path):
    write_takes(tmp_path / "audio", IDS)
    run = functools.partial(gfmdask.run, tmp_path / "audio", tmp_path / "store", client=threads)
    run(outputs=FEW)
    return run


@pytest.fixture
def store(run, tmp_path):
    return tmp_path / "store"


def save(dataset, store, group):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        dataset.to_zarr(store, group=group, mode="a")


def add_columns(store):
    """As a user would: by saving the whole table again."""
    table = open_tree(store)["recordings"].to_dataset().load()
    names = table.recording.values.astype(object)
    table["letters"] = "recording", [len(name) for name in names]
    table["note"] = "recording", np.array([f"of {name}" for name in names], object)
    table["is_long"] = table.duration > 100  # It has our attributes, and xarray writes no chunk.
    table["heard"] = "recording", np.full(len(names), np.datetime64("2020-01-31", "ns"))
    save(table, store, "recordings")


def test_a_users_columns_groups_files_and_attributes_outlast_every_run(run, store, tmp_path):
    add_columns(store)
    save(xr.Dataset({"table": ("row", [1, 2, 3])}, attrs={"by": "me"}), store, "mine/deep")
    frames = open_tree(store)["gfm"].sizes["frame"]
    save(xr.Dataset({"flag": ("frame", np.ones(frames))}), store, "gfm")
    zarr.open_group(store).attrs.update(project="vowels", title="Mine")
    zarr.open_array(store / "gfm/center").attrs["long_name"] = "Centre"
    (theirs := store / "gfm/notes.2026.partial").write_text("mine")
    assert gfmdask.open(store).recordings.message.tolist() == [""] * 3
    write_take(tmp_path / "audio/new.wav", 7)
    with pytest.warns(UserWarning, match="notes.2026.partial"):
        xr.open_datatree(store, engine="zarr", consolidated=False)
    run(gfm={"components": 5}, overwrite=True)
    recordings, tree = gfmdask.open(store).recordings, open_tree(store)
    assert recordings.letters.to_dict() == {"first": 5, "last": 4, "zq-secret": 9, "new": -1}
    assert recordings.note["last"] == "of last"
    assert tree["recordings"].heard.isnull().values.tolist() == [False, False, False, True]
    assert tree.attrs["title"] == "Mine"
    assert tree["mine/deep"].table.values.tolist() == [1, 2, 3]
    assert (tree["mine/deep"].attrs["by"], tree.attrs["project"]) == ("me", "vowels")
    assert tree["gfm"].flag[:frames].all()
    assert tree["gfm"].center.attrs["long_name"] == "Centre"
    run(outputs={"spectrogram": False}, overwrite=True)
    assert list(open_tree(store)["gfm"]) == ["flag"]
    assert theirs.read_text() == "mine"


def test_verify_agrees_with_readers_on_a_store_that_the_user_has_edited(run, store):
    add_columns(store)
    assert not (store / "recordings/message/c/0").exists()
    assert gfmdask.verify(store).is_whole
    zarr.open_group(store, use_consolidated=False).attrs["project"] = "vowels"
    assert not gfmdask.verify(store).is_whole
    run()
    assert (len(gfmdask.open(store)), open_tree(store).attrs["project"]) == (3, "vowels")


def test_a_name_that_the_user_has_taken_is_not_written_over(run, store):
    save(xr.Dataset({"f0": ("frame", [1.0])}), store, "tracks")
    with pytest.raises(StoreError, match="your own tracks/f0"):
        run(outputs={"tracks": True})
    assert open_tree(store)["tracks"].f0.values.tolist() == [1]


def add_labels(store, ids=IDS):
    rows = {name: {"start": [0.1], "end": [0.5], "label": [f"by {name}"]} for name in ids}
    with existing(store) as writer:
        put_tiers(writer, {"my words": ImportedTier(rows)})


def readable(store):
    """All that the store holds, decompressed: past the arrays' ends too."""
    for key, content in contents(store).items():
        yield key.encode() + content
        if key.endswith(".gz"):
            yield gzip.decompress(content)
        elif key.endswith(".parquet"):
            yield repr(pq.read_table(io.BytesIO(content)).to_pydict()).encode()
        elif "/c/" in key and content.startswith(b"\x28\xb5\x2f\xfd"):
            yield bytes(zarr.codecs.ZstdCodec()._zstd_codec.decode(content))


def test_remove_leaves_no_trace_and_changes_nothing_else(run, store, tmp_path):
    add_labels(store)
    add_columns(store)
    before = results(store)
    assert any(b"by zq-secret" in each for each in readable(store))
    ran = CliRunner().invoke(main, ["remove", str(store), "zq-secret"])
    assert "Still in the corpus" in ran.stdout
    assert not any(b"zq-secret" in each for each in readable(store))
    del before["zq-secret"]
    np.testing.assert_equal(results(store), before)
    assert gfmdask.open(store).recordings.note.to_dict() == {"first": "of first", "last": "of last"}
    assert_whole(store)
    assert gfmdask.verify(store).is_whole
    with pytest.raises(InputError, match="no recording 'zq-secret'"):
        gfmdask.remove(store, ["first", "zq-secret"])
    gfmdask.remove(store, before)
    assert len(gfmdask.open(store).recordings) == 0
    assert not any(b"first" in each for each in readable(store) if b'"description"' not in each)
    assert run().ok == 3


def test_remove_survives_a_kill_at_any_write(threads, tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "ROW_BLOCK", 32)
    store, outputs = tmp_path / "store", FEW | {"spectrogram": False}
    gfmdask.run(write_takes(tmp_path / "audio", IDS), store, client=threads, outputs=outputs)
    add_columns(store)
    clean, rows = shutil.copytree(store, tmp_path / "clean"), gfmdask.open(store).segments()
    gfmdask.remove(clean, "first")

    def remove():
        with existing(store) as writer:
            left = writer.plan.recordings.keys() & {"first"}
        gfmdask.remove(store, left)

    def check():
        shown = gfmdask.open(store).segments()
        assert shown.equals(rows[rows.recording.isin(shown.recording)].reset_index(drop=True))

    assert interrupted(remove, check, 12) > 3
    np.testing.assert_equal(results(store), results(clean))
    assert gfmdask.open(store).recordings.equals(gfmdask.open(clean).recordings)
    assert [key for key in differences(store, clean) if not key.endswith("zarr.json")] == []


def test_imported_labels_outlast_other_channels_and_damage(run, store):
    add_labels(store)
    labels = gfmdask.open(store).segments(tier="my words")
    run(audio={"channels": 1}, overwrite=True)
    for lost in ("segments/my_words/label/c/0", "recordings/status/ledger/rows/my_words/0.parquet"):
        (store / lost).unlink()
        assert not gfmdask.verify(store).is_whole
        run()
        assert gfmdask.open(store).segments(tier="my words").equals(labels)


@pytest.mark.parametrize("change", [add_labels, gfmdask.remove])
def test_imported_labels_outlast_a_change_that_meets_unknown_damage(store, change):
    add_labels(store)
    (store / "recordings/status/ledger/rows/my_words/0.parquet").unlink()
    change(store, ["first"])
    labels = gfmdask.open(store).segments(["last", "zq-secret"], tier="my words").label
    assert labels.tolist() == ["by last", "by zq-secret"]
    assert gfmdask.verify(store).is_whole


def test_labels_that_an_interrupted_import_hides_are_said_to_be_missing(store):
    add_labels(store)

    def check():
        reader = StoreReader(store)
        assert reader.has("my words").all() or unfinished(reader, ["my words"])

    assert interrupted(lambda: add_labels(store), check, 6) > 1


def test_a_reader_notices_an_import_that_leaves_every_row_in_place(store):
    add_labels(store)
    reader = StoreReader(store)
    reader.segments("first", "my words", ["start"])
    add_labels(store)
    with pytest.raises(ChangedError):
        reader.check_current()
