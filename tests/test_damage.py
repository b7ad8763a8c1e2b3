"""A lost or spoiled object is never read as a result, `verify` finds it, and a run mends it."""

import contextlib
import functools
import gzip
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

import gfmdask
from gfmdask.cli.main import main
from gfmdask.errors import DamageError, GfmdaskError
from gfmdask.io.store import layout
from gfmdask.io.store.format import PLAN, STAGED_ROWS
from gfmdask.pipeline.planning import placement
from tests.stores import contents, differences, modified, results, write_takes

SPOILERS = {
    "deleted": lambda path: path.unlink(),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "emptied": lambda path: path.write_bytes(b""),
}
READS = [
    lambda view: view.recordings,
    lambda view: view.segments(means=True, parameters=True).astype(str),
    lambda view: view.boundaries(),
    lambda view: view["b"].load(),
    lambda view: view.features("b").load(),
    lambda view: view.tracks("b").load(),
]


@pytest.fixture(scope="module")
def audio(tmp_path_factory):
    return write_takes(tmp_path_factory.mktemp("damage") / "audio", "ab")


@pytest.fixture(scope="module")
def clean(audio, threads):
    gfmdask.run(audio, audio.with_name("clean"), client=threads)
    return audio.with_name("clean")


@pytest.fixture
def store(clean, tmp_path):
    return shutil.copytree(clean, tmp_path / "store")


def chunks(store):
    return sorted(key for key in contents(store) if "/c/" in key or key.startswith(STAGED_ROWS))


@pytest.mark.parametrize("spoil", ["deleted", "truncated"])
def test_no_read_is_wrong_whichever_chunk_is_spoiled(clean, store, spoil):
    right = [read(gfmdask.open(clean)) for read in READS]
    reads_of = {
        "recordings": [0, 2],
        "segments": [1],
        "boundaries": [2],
        "features": [4],
        "tracks": [5],
    }
    for key in chunks(store):
        SPOILERS[spoil](store / key)
        for number in reads_of.get(key.partition("/")[0], [3]):
            with contextlib.suppress(DamageError):
                assert READS[number](gfmdask.open(store)).equals(right[number]), key
        shutil.copy(clean / key, store / key)


@pytest.mark.parametrize("spoil", SPOILERS)
def test_verify_finds_every_spoiled_object_and_a_run_mends_them(
    audio, clean, store, threads, spoil
):
    spoiled = [*chunks(store), "zarr.json", "gfm/weight/zarr.json", "segments/zarr.json"]
    for key in spoiled:
        SPOILERS[spoil](store / key)
    (damage,) = gfmdask.verify(store).damage.values()
    assert sorted(each.key for each in damage) == sorted(spoiled)
    gfmdask.run(audio, store, client=threads)
    assert differences(store, clean) == []


@pytest.mark.parametrize(
    ("key", "redone"),
    [
        ("gfm/center/c/0/0", {"gfm"}),
        ("spectrogram/power/c/0/0", {"spectrogram"}),
        ("features/level/c/0", {"mel"}),
        ("segments/speech/label/c/0", set()),
        ("recordings/status/c/0", set()),
        (f"{STAGED_ROWS}/phones/0.parquet", set()),
    ],
)
def test_a_run_redoes_just_what_is_hit(audio, clean, store, threads, key, redone):
    (store / key).unlink()
    ran = CliRunner().invoke(main, ["verify", str(store)])
    assert (ran.exit_code, key in ran.stdout) == (1, True)
    assert gfmdask.run(audio, store, client=threads).stage_seconds.keys() == redone
    assert differences(store, clean) == []


def test_a_whole_store_is_left_as_it_is_by_verify_on_a_cluster(store, threads):
    before = modified(store)
    assert gfmdask.verify(store, client=threads).is_whole
    assert modified(store) == before


def test_an_export_names_the_damage(store, tmp_path):
    (store / "segments/speech/label/c/0").unlink()
    with pytest.raises(GfmdaskError, match="segments/speech/label/c/0 is missing"):
        gfmdask.export(store, tmp_path / "speech.rttm")


def test_a_run_that_meets_damage_mends_it(audio, clean, store, threads):
    (store / "features/bands/c/0/0/0").unlink()
    for sensitivity in (2, 1):
        change = {"phones": {"sensitivity": sensitivity}, "overwrite": True}
        gfmdask.run(audio, store, client=threads, **change)
    np.testing.assert_equal(results(store), results(clean))


def test_damage_with_no_audio_fails_only_the_recordings_and_stage_that_it_hits(
    threads, tmp_path, monkeypatch
):
    monkeypatch.setattr(layout, "FRAME_BLOCK", 256)
    monkeypatch.setattr(placement, "PARTITION_FRAMES", 1000)
    audio, store = write_takes(tmp_path / "audio", "abcd"), tmp_path / "store"
    run = functools.partial(gfmdask.run, audio, store, client=threads)
    run(outputs={"gfm": False, "tracks": False, "tiers": ["phones"]})
    before = results(store)
    (store / "spectrogram/power/c/0/0").unlink()
    ((damage,),) = gfmdask.verify(store).damage.values()
    assert (damage.stage, damage.recordings) == ("spectrogram", ["a", "b"])
    (audio / "a.wav").unlink()
    run()
    view = gfmdask.open(store)
    assert "spectrogram: its results were damaged" in view.recordings.message["a"]
    assert view.segments("a").end.tolist() == before.pop("a")["/segments/phones/end"].tolist()
    np.testing.assert_equal(results(store), before)
    assert gfmdask.verify(store).is_whole


def garble(path):
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()).replace(b":", b";")))


@pytest.mark.parametrize("spoil", [SPOILERS["truncated"], garble])
def test_a_spoiled_plan_is_named(audio, store, spoil):
    spoil(store / PLAN)
    for command in (lambda: gfmdask.verify(store), lambda: gfmdask.run(audio, store)):
        with pytest.raises(GfmdaskError, match=r"damaged: .*plan"):
            command()
