"""A store in format 1 must open, whole, and grow in every later gfmdask.

format1.zip is `gfmdask.run("memory://corpus", ...)` of `write_corpus` below, at the defaults.
"""

import shutil
from pathlib import Path

import fsspec
import numpy as np
import pytest
import soundfile

import gfmdask
from tests.stores import assert_whole, open_tree, results, statuses, write_take

RATE = 16_000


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


def test_format_1_grows_and_is_segmented_again(old, client, tmp_path):
    before = results(old)["notes"]
    write_take(tmp_path / "more/take.wav", 0)
    gfmdask.run(tmp_path / "more", old, client=client)
    np.testing.assert_equal(results(old)["notes"], before)
    gfmdask.run(tmp_path / "more", old, client=client, phones={"sensitivity": 0.9}, overwrite=True)
    assert results(old)["notes"]["/segments/phones/start"] == pytest.approx([0, 0.2], abs=0.01)
    assert_whole(old)
