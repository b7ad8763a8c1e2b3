"""The main job: what a store holds."""

import numpy as np
import pytest
import soundfile
import xarray as xr

import gfmdask
from gfmdask.io.store import layout, staging
from gfmdask.io.store.reader import StoreReader
from gfmdask.pipeline.planning import placement, size
from gfmdask.stages.registry import TIERS
from gfmdask.stages.settings import Settings
from tests.stores import (
    assert_whole,
    contents,
    differences,
    open_tree,
    results,
    write_take,
    write_takes,
)


@pytest.fixture(scope="module")
def timit(data, client, tmp_path_factory):
    store = tmp_path_factory.mktemp("timit") / "store"
    gfmdask.run(data / "timit", store, client=client)
    return store


def test_timit_is_all_ok_and_whole(timit):
    assert open_tree(timit)["recordings"].status.values.tolist() == ["ok"] * 80
    assert_whole(timit)


def test_timit_error_is_recomputed_from_what_is_stored(timit):
    tree = open_tree(timit).load()
    power, fit = tree["spectrogram"].power, tree["gfm"]
    curves = np.zeros(power.shape)
    for slot in range(fit.sizes["component"]):
        weight, center, precision = (
            np.nan_to_num(fit[name].values[:, [slot]].astype(float))
            for name in ("weight", "center", "precision")
        )
        curves += weight * np.exp(-precision * (power.frequency.values - center) ** 2)
    error = np.sqrt(np.mean((10 * np.log10(power.values / curves)) ** 2, axis=1))
    assert error.mean() <= 2.4
    assert np.abs(error - fit.error_db.values).max() <= 0.05


def test_timit_phones_score_through_the_csv(timit, data, common, tmp_path):
    gfmdask.export(timit, tmp_path / "found.csv", format="csv")
    scorer = common.tool("score")
    reference = scorer.read(data / "timit" / "reference.csv")
    assert scorer.score(reference, scorer.read(tmp_path / "found.csv"))["phones"]["f1"] >= 0.812


def test_timit_store_is_as_small_as_foretold(timit):
    seconds = float(open_tree(timit)["recordings"].duration.sum())
    rate = sum(map(len, contents(timit).values())) / seconds
    assert rate <= 130_000
    assert rate == pytest.approx(
        size.bytes_a_second(StoreReader(timit).schemas.values(), Settings()), rel=0.2
    )


def test_every_variable_is_described_and_the_root_has_the_settings(store):
    tree = open_tree(store)
    for node in tree.subtree:
        for variable in node.variables.values():
            assert variable.attrs["units"]
            assert variable.attrs["description"]
    assert tree.attrs["format_version"] == 2
    assert Settings.checked(tree.attrs["settings"]) == Settings()
    xr.testing.assert_identical(tree, open_tree(store, consolidated=False))


@pytest.mark.parametrize(("rate", "seconds"), [(8_000, 2), (44_100, 170), (16_000, 0.001)])
def test_a_run_stores_what_the_functions_give(rate, seconds, client, tmp_path):
    write_take(tmp_path / "in/take.wav", 0, seconds, rate)
    gfmdask.run(tmp_path / "in", tmp_path / "store", client=client)
    stored = results(tmp_path / "store")["take"]
    samples, _ = soundfile.read(tmp_path / "in/take.wav")
    power = gfmdask.spectrogram(samples, rate)
    np.testing.assert_allclose(stored["/spectrogram/power"], power, rtol=10**0.002 - 1)
    fit = gfmdask.fit_gfm(power.copy(data=stored["/spectrogram/power"])[-300:])
    np.testing.assert_allclose(stored["/gfm/error_db"][-300:], fit.error_db, atol=0.005)
    for tier in TIERS:
        found = gfmdask.segment(samples, rate, tier=tier)
        for name in found.keys() - {"glrt", "delta_bic"}:
            np.testing.assert_array_equal(stored[f"/segments/{tier}/{name}"], found[name])
        if "glrt" in found:
            np.testing.assert_array_equal(stored[f"/boundaries/{tier}/glrt"], found.glrt[1:])
    for name, values in gfmdask.tracks(samples, rate).items():
        np.testing.assert_array_equal(stored[f"/tracks/{name}"], values)


def test_one_worker_and_two_write_the_same_bytes(corpus, client, tmp_path, monkeypatch):
    monkeypatch.setattr(placement, "PARTITION_FRAMES", 1000)
    gfmdask.run(corpus, tmp_path / "one", workers=1)
    gfmdask.run(corpus, tmp_path / "two", client=client)
    assert differences(tmp_path / "one", tmp_path / "two") == []


def test_results_do_not_depend_on_blocks_or_partitions(threads, tmp_path, monkeypatch):
    corpus = write_takes(tmp_path / "in", "abcde")
    gfmdask.run(corpus, tmp_path / "plain", client=threads)
    monkeypatch.setattr(layout, "FRAME_BLOCK", 64)
    monkeypatch.setattr(layout, "ROW_BLOCK", 8)
    monkeypatch.setattr(staging, "PIECE_ROWS", 5)
    monkeypatch.setattr(placement, "PARTITION_FRAMES", 400)
    write_take(corpus / "c.wav", 99, seconds=5)
    gfmdask.run(corpus, tmp_path / "cut", client=threads)
    write_take(corpus / "c.wav", 2)
    gfmdask.run(corpus, tmp_path / "cut", client=threads)
    np.testing.assert_equal(results(tmp_path / "cut"), results(tmp_path / "plain"))
    assert_whole(tmp_path / "cut")


def test_another_rate_and_window_leave_the_tiers_alone(corpus, store, client, tmp_path):
    music = {"rate": 44_100, "window": 2048, "hop": 0.05}
    gfmdask.run(corpus, tmp_path / "store", client=client, spectrogram=music)
    ours, usual = open_tree(tmp_path / "store"), open_tree(store)
    assert ours["spectrogram"].sizes["frequency"] == 1025
    plain = results(store)
    for name, values in results(tmp_path / "store").items():
        expected = plain[name]["/segments/phones/start"]
        np.testing.assert_array_equal(values["/segments/phones/start"], expected)
    assert ours["recordings"].frame_count.sum() < usual["recordings"].frame_count.sum() / 4
    assert_whole(tmp_path / "store")


def test_every_format_runs_and_only_the_unreadable_fails(data, client, tmp_path):
    summary = gfmdask.run(data / "formats", tmp_path / "store", client=client)
    assert set(summary.failed) <= {"sph2pipe/123_2ulaw_shn"}
    assert summary.ok + len(summary.failed) == 30
    assert_whole(tmp_path / "store")


def test_manifest_columns_become_variables_whatever_their_names(client, tmp_path):
    write_takes(tmp_path, "ab")
    (tmp_path / "m.csv").write_text("id,path,age,status,a/b\nx,a.wav,30,new,007\ny,b.wav,,old,8\n")
    gfmdask.run(tmp_path / "m.csv", tmp_path / "store", client=client)
    recordings = open_tree(tmp_path / "store")["recordings"]
    np.testing.assert_array_equal(recordings.age, [30, np.nan])
    assert recordings.status.values.tolist() == ["ok", "ok"]
    assert recordings.manifest_status.values.tolist() == ["new", "old"]
    assert recordings.a_b.values.tolist() == ["007", "8"]
