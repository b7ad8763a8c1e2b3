"""Reruns: new, changed, moved and vanished files, and changed settings."""

import functools
import os
import shutil

import numpy as np
import pytest
import soundfile

import gfmdask
from gfmdask.errors import NoAudioError, StoreError
from tests.stores import (
    assert_whole,
    contents,
    modified,
    open_tree,
    results,
    statuses,
    write_take,
    write_takes,
)


@pytest.fixture
def run(client):
    return functools.partial(gfmdask.run, client=client)


@pytest.fixture
def audio(tmp_path):
    return write_takes(tmp_path / "audio", "abc")


@pytest.fixture
def done(audio, run, tmp_path):
    run(audio, tmp_path / "store")
    return tmp_path / "store"


def rewritten(store, before):
    """The groups in which any chunk was written."""
    keys = [key for key, time in modified(store).items() if before.get(key) != time]
    return {key.rsplit("/c/")[0].rpartition("/")[0] for key in keys if "/c/" in key}


def test_the_same_command_again_writes_nothing_and_needs_no_cluster(audio, done):
    before = modified(done)
    summary = gfmdask.run(audio, done, client="tcp://127.0.0.1:1")
    assert (summary.ok, summary.analysed_seconds) == (3, 0)
    assert modified(done) == before


def test_new_changed_mended_and_vanished_files(audio, run, tmp_path):
    store = tmp_path / "store"
    (audio / "d.wav").write_text("<html>not found</html>")
    assert list(run(audio, store).failed) == ["d"]
    first = results(store)
    (audio / "c.wav").unlink()
    for seed, name in enumerate("ade"):
        write_take(audio / f"{name}.wav", 10 + seed, seconds=2)
    assert run(audio, store).analysed_seconds == 6
    run(audio, tmp_path / "fresh")
    np.testing.assert_equal(results(store), results(tmp_path / "fresh") | {"c": first["c"]})
    assert_whole(store)


def test_a_touched_file_is_not_redone_and_a_spoiled_one_fails(audio, done, run):
    os.utime(audio / "a.wav", (0, 0))
    (audio / "b.wav").write_bytes(b"")
    assert run(audio, done).analysed_seconds == 0
    assert statuses(done) == {"a": "ok", "b": "failed", "c": "ok"}
    assert_whole(done)


def test_an_id_never_changes(audio, done, run):
    write_take(audio / "a.flac", 7)
    run(audio, done)
    (audio / "a.wav").unlink()
    run(audio, done)
    assert run(audio.parent, done).analysed_seconds == 0
    assert list(statuses(done)) == ["a", "b", "c", "a.flac"]


def test_a_moved_corpus_is_recognised(audio, done, run, tmp_path):
    moved = shutil.copytree(audio, tmp_path / "moved", copy_function=shutil.copy)
    assert run(moved, done).analysed_seconds == 0
    assert open_tree(done)["recordings"]["path"].values[0] == str(moved / "a.wav")
    moved = moved.rename(tmp_path / "again")
    write_take(moved / "b.wav", 9)
    assert run(moved, done).analysed_seconds == 1.5


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
@pytest.mark.parametrize("first_is_gone", [False, True])
def test_another_corpus_with_the_same_id_is_refused(audio, done, run, name, first_is_gone):
    write_take(other := audio.with_name("other") / name, 9)
    if first_is_gone:
        shutil.rmtree(audio)
    before = contents(done)
    with pytest.raises(StoreError, match=r"the id 'a' belongs to .*audio/a.wav"):
        run(other.parent, done, overwrite=True)
    assert contents(done) == before


def test_a_tier_and_the_gfm_are_added_with_no_audio(audio, done, run, tmp_path):
    store = tmp_path / "later"
    run(audio, store, outputs={"gfm": False, "tiers": ["phones"]}, stages="mel")
    assert "gfm" not in open_tree(store)
    shutil.rmtree(audio)
    assert run(audio, store, outputs={"gfm": True, "tiers": ["changes"]}).ok == 3
    whole = results(done)
    for name, values in results(store).items():
        assert {"/gfm/weight", "/segments/changes/start"} < values.keys()
        np.testing.assert_equal(values, {key: whole[name][key] for key in values})
    with pytest.raises(NoAudioError):
        run(audio, store)


def test_a_plain_rerun_adds_no_stage_and_only_features_that_are_read_are_kept(audio, run, tmp_path):
    store = tmp_path / "store"
    run(audio, store, outputs={"gfm": False, "tracks": False, "tiers": ["phones"]})
    before = modified(store)
    assert run(audio, store).analysed_seconds == 0
    assert modified(store) == before
    run(audio, store, phones={"sensitivity": 2}, overwrite=True)
    assert open_tree(store).attrs["stages"] == ["features", "spectrogram", "phones"]
    assert list(open_tree(store)["features"]) == ["bands"]


def test_a_store_with_no_features_has_the_same_tiers_and_needs_audio_to_change(audio, done, run):
    lean = done.with_name("lean")
    run(audio, lean, outputs={"features": False, "spectrogram": False})
    assert set(open_tree(lean).children) == {"recordings", "quality", "segments", "boundaries"}
    assert gfmdask.open(lean).segments().equals(gfmdask.open(done).segments())
    (audio / "b.wav").unlink()
    with pytest.raises(StoreError, match="lacks 1 of them"):
        run(audio, lean, phones={"sensitivity": 2}, overwrite=True)
    with pytest.raises(StoreError, match="it has features"):
        run(audio, done, outputs={"features": False})
    run(audio, done, outputs={"features": False}, overwrite=True)
    assert not (done / "features").exists()
    assert gfmdask.open(lean).segments().equals(gfmdask.open(done).segments())


def test_a_corpus_whose_audio_has_all_vanished_is_an_error(audio, done, run):
    (listing := audio.with_name("list.csv")).write_text("id,path\na,audio/a.wav\nb,audio/b.wav\n")
    shutil.rmtree(audio)
    with pytest.raises(NoAudioError):
        run(listing, done)


def test_a_manifest_column_overrides_a_setting_and_a_new_value_redoes_it(audio, run, tmp_path):
    store, outputs = tmp_path / "store", {"spectrogram": False, "tracks": True, "tiers": []}
    for floor, redone in (("", 4.5), ("400", 1.5), ("400", 0)):
        rows = f"path,pitch_floor\na.wav,{floor}\nb.wav,\nc.wav,\n"
        (audio / "list.csv").write_text(rows)
        assert run(audio / "list.csv", store, outputs=outputs).analysed_seconds == redone
    f0 = {name: each["/tracks/f0"] for name, each in results(store).items()}
    assert not (f0["a"] < 400).any()
    assert (f0["b"] < 400).any()
    (audio / "list.csv").write_text(rows.replace("400", "5"))
    assert "pitch_floor" in run(audio / "list.csv", store).failed["a"]


def test_what_a_store_holds_is_kept_up_to_date(audio, done, run):
    write_take(audio / "d.wav", 9)
    run(audio, done, outputs={"gfm": False, "tiers": []})
    assert results(done)["d"].keys() == results(done)["a"].keys()
    assert_whole(done)


def test_a_rerun_takes_its_settings_from_the_store(audio, run, tmp_path):
    store = tmp_path / "store"
    run(audio, store, phones={"sensitivity": 2}, outputs={"spectrogram": False})
    write_take(audio / "d.wav", 9)
    run(audio, store)
    tree = open_tree(store)
    assert tree.attrs["settings"]["phones"]["sensitivity"] == 2
    assert set(tree.children) == {"recordings", "features", "quality", "segments", "boundaries"}


@pytest.mark.parametrize(
    ("change", "key", "groups"),
    [
        ({"gfm": {"components": 7}}, "gfm.components", {"gfm"}),
        ({"spectrogram": {"hop": 0.02}}, "spectrogram.hop", {"spectrogram", "gfm"}),
        ({"phones": {"count": 9}}, "phones.count", {"segments/phones", "boundaries/phones"}),
        ({"outputs": {"spectrogram": False, "tracks": True}}, "spectrogram", set()),
    ],
)
def test_conflicts_are_refused_and_overwrite_redoes_only_their_stages(
    audio, done, run, tmp_path, change, key, groups
):
    before = modified(done)
    with pytest.raises(StoreError, match=key):
        run(audio, done, **change)
    assert modified(done) == before
    run(audio, done, overwrite=True, **change)
    assert rewritten(done, before) - {"recordings"} == groups
    run(audio, tmp_path / "fresh", **change)
    np.testing.assert_equal(results(done), results(tmp_path / "fresh"))


def test_overwrite_never_drops_results_whose_audio_is_gone(audio, done, run):
    (audio / "b.wav").unlink()
    before = contents(done)
    with pytest.raises(StoreError, match="lacks 1 of them, such as 'b'"):
        run(audio, done, overwrite=True, spectrogram={"window": 256})
    assert contents(done) == before


def test_channels_are_split_on_overwrite(audio, run, tmp_path):
    left, right = (soundfile.read(audio / f"{name}.wav")[0] for name in "ab")
    soundfile.write(audio / "c.wav", np.c_[left, right], 16_000)
    store = tmp_path / "store"
    run(audio, store)
    alone = results(store)["b"]["/spectrogram/power"]
    run(audio, store, overwrite=True, audio={"channels": "split"})
    np.testing.assert_array_equal(results(store)["c-ch2"]["/spectrogram/power"], alone)
    assert run(audio, store).analysed_seconds == 0
    assert_whole(store)


def test_split_channels_follow_a_file_that_is_mended_spoiled_and_gone(run, tmp_path):
    (take := tmp_path / "a.wav").write_text("<html>")
    again = functools.partial(run, [take], tmp_path / "store", audio={"channels": "split"})
    assert list(again().failed) == ["a"]
    soundfile.write(take, np.zeros((800, 2)), 16_000)
    again()
    take.unlink()
    with pytest.raises(NoAudioError):
        again()
    assert statuses(tmp_path / "store") == {"a-ch1": "ok", "a-ch2": "ok"}
    take.write_text("<html>")
    again()
    assert statuses(tmp_path / "store") == {"a-ch1": "failed", "a-ch2": "failed"}


def test_a_file_that_is_edited_and_reached_through_a_link_is_redone(audio, done, run):
    (link := audio.with_name("link")).symlink_to(audio)
    write_take(audio / "b.wav", 9)
    assert run(link, done).analysed_seconds == 1.5


def test_a_blank_cell_stays_blank_when_its_column_turns_to_text(audio, done, run):
    for rows in ("a.wav,\nb.wav,2\n", "b.wav,two\n"):
        (audio / "list.csv").write_text(f"path,take\n{rows}")
        run(audio / "list.csv", done)
    assert open_tree(done)["recordings"]["take"].values.tolist() == ["", "two", ""]


def test_a_folder_of_links_is_not_taken_for_an_empty_one(audio, run, tmp_path):
    (tmp_path / "target").mkdir()
    (tmp_path / "target/features").symlink_to(audio)
    with pytest.raises(StoreError, match="not a gfmdask store"):
        run(audio, tmp_path / "target")


@pytest.mark.parametrize("theirs", ["notes.txt", "zarr.json", "deep/er/.hidden"])
def test_a_folder_that_is_not_a_store_is_never_touched(audio, run, tmp_path, theirs):
    (path := tmp_path / "target" / theirs).parent.mkdir(parents=True)
    path.write_text("{}")
    before = sorted(tmp_path.rglob("*"))
    for target in (tmp_path / "target", path):
        with pytest.raises(StoreError, match="not a gfmdask store"):
            run(audio, target, overwrite=True)
    assert sorted(tmp_path.rglob("*")) == before


def test_odd_names_and_a_store_inside_the_corpus(run, tmp_path):
    folder = tmp_path / "c[1]*"
    write_take(folder / "née 1.2.WAV", 0)
    shutil.copy(folder / "née 1.2.WAV", folder / os.fsdecode(b"caf\xe9.wav"))
    assert run(folder, folder / "s[t]ore::x").ok == 2
    assert run(folder, folder / "s[t]ore::x").analysed_seconds == 0
