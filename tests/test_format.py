"""A store in format 1 must open, whole, and grow in every later gfmdask.

format1.zip is `gfmdask.run("memory://corpus", ...)` of `write_corpus` below, at the defaults.
"""

import functools
import shutil
from dataclasses import replace
from pathlib import Path

import fsspec
import numpy as np
import pytest
import soundfile
import xarray as xr

import gfmdask
from gfmdask.analysis.schema import Variable
from gfmdask.io.store.writer import existing
from gfmdask.results.overview import overview
from gfmdask.stages.registry import STAGES
from tests.stores import (
    assert_whole,
    differences,
    interrupted,
    modified,
    open_tree,
    results,
    statuses,
    write_take,
    write_takes,
)

RATE = 16_000
OLD_TIERS = ["phones", "speech", "changes"]
RENEWED = [name for name in ("gfm", *OLD_TIERS) if STAGES[name].version > 1]


def write_corpus():
    time = np.arange(RATE // 2) / RATE
    notes = 0.5 * np.sin(2 * np.pi * np.where(time < 0.2, 1000, 3000) * time)
    noise = 1e-3 * np.random.default_rng(0).standard_normal(len(time))
    with fsspec.open("memory://corpus/notes.wav", "wb") as file:
        soundfile.write(file, notes + noise, RATE, format="WAV")
    fsspec.filesystem("memory").pipe("/corpus/empty.wav", b"")


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format1.zip"), tmp_path / "old")
    return tmp_path / "old"


def test_format_1_opens_whole(old):
    assert open_tree(old).attrs["format_version"] == 1
    assert statuses(old) == {"empty": "failed", "notes": "ok"}
    assert_whole(old)
    store = gfmdask.open(old)
    frame = store["notes"].sel(time=0.1, method="nearest")
    assert float(frame.power.sel(frequency=1000)) == pytest.approx(0.25**2, rel=0.01)
    assert float(frame.center[np.nanargmax(frame.weight.values)]) == pytest.approx(1000, abs=5)
    assert store.segments(tier="phones").start.tolist() == pytest.approx([0, 0.2], abs=0.01)
    assert store.query("SELECT count(*) AS n FROM frames").n[0] == 51


def test_format_1_is_read_and_verified_without_being_changed(old, tmp_path):
    before = modified(old)
    gfmdask.export(old, tmp_path / "a.csv")
    gfmdask.write_report(old, tmp_path / "a.html")
    assert gfmdask.verify(old).is_whole
    assert {"voicing", "pitch", "coarse_bands", "mel"} < set(gfmdask.open(old).features("notes"))
    assert overview(old)["older"] == dict.fromkeys(RENEWED, 1)
    assert modified(old) == before


def test_format_1_grows_keeps_its_results_and_is_redone_on_request(old, client, tmp_path):
    before, rows = results(old)["notes"], gfmdask.open(old).segments(parameters=True)
    write_take(tmp_path / "more/take.wav", 0)
    summary = gfmdask.run(tmp_path / "more", old, client=client)
    assert summary.older == overview(old)["older"] == dict.fromkeys(RENEWED, 1)
    assert open_tree(old).attrs["format_version"] == 2
    assert open_tree(old).attrs["stages"] == ["features", "spectrogram", "gfm", *OLD_TIERS]
    assert gfmdask.open(old).settings.speech.shortest_pause == 0.6
    np.testing.assert_equal({key: results(old)["notes"][key] for key in before}, before)
    assert gfmdask.open(old).segments("notes", parameters=True).astype(str).equals(rows.astype(str))
    assert gfmdask.verify(old).is_whole
    change = {"phones": {"sensitivity": 0.9}, "overwrite": True}
    assert gfmdask.run(tmp_path / "more", old, client=client, **change).older == {}
    assert results(old)["notes"]["/segments/phones/start"] == pytest.approx([0, 0.2], abs=0.01)
    np.testing.assert_equal(results(old)["notes"]["/features/pitch"], before["/features/pitch"])
    assert_whole(old)


def test_the_migration_keeps_a_users_column_that_has_a_manifests_description(old):
    attrs = {"units": "1", "description": "The manifest's column 'age'"}
    column = xr.Dataset({"months": ("recording", [240, 360], attrs)})
    with pytest.warns(UserWarning, match="Consolidated"):
        column.to_zarr(old, group="recordings", mode="a")
    with existing(old):
        pass
    assert sorted(gfmdask.open(old).recordings.months) == [240, 360]


def test_the_migration_survives_a_kill_at_any_write(old, threads, tmp_path):
    clean, rows = shutil.copytree(old, tmp_path / "clean"), gfmdask.open(old).segments()
    write_take(tmp_path / "more/take.wav", 0)
    gfmdask.run(tmp_path / "more", clean, client=threads)

    def migrate():
        with existing(old):
            pass

    def check():
        assert gfmdask.open(old).segments().equals(rows)
        assert statuses(old) == {"empty": "failed", "notes": "ok"}

    assert interrupted(migrate, check, 6) > 5
    gfmdask.run(tmp_path / "more", old, client=threads)
    assert differences(old, clean) == []


def test_a_new_version_leaves_old_results_until_overwrite(threads, tmp_path, monkeypatch):
    audio, store = write_takes(tmp_path / "audio", "a"), tmp_path / "store"
    run = functools.partial(gfmdask.run, audio, store, client=threads)
    run(outputs={"spectrogram": False, "tiers": ["phones"]})
    old = STAGES["phones"]
    tier = old.schema(old.settings()).tier
    score = Variable("score", ("segment",), "float32", "1", "A new column")

    def compute(inputs, settings):
        return (each | {"score": each["end"]} for each in old.compute(inputs, settings))

    tier = replace(tier, columns=(*tier.columns, score))
    monkeypatch.setitem(
        STAGES, "phones", replace(old, version=old.version + 1, tier=tier, compute=compute)
    )
    write_take(audio / "b.wav", 1)
    assert run().older == {"phones": 1}
    scored = gfmdask.open(store).query("SELECT DISTINCT recording FROM segments WHERE score > 0")
    assert scored.recording.tolist() == ["b"]
    assert run(overwrite=True).stage_seconds == {"phones": 1.5}
    assert gfmdask.open(store).segments(tier="phones").score.notna().all()
