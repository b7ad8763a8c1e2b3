"""`gfmdask.open`, and the walk through rows beneath it."""

import itertools
import pickle

import numpy as np
import pytest
import soundfile
import xarray as xr
import zarr
from hypothesis import given
from hypothesis import strategies as st

import gfmdask
from benchmarks.made_up import made_up_store
from gfmdask.errors import InputError
from gfmdask.io.store.blocks import BlockCache
from gfmdask.results import means, rows
from tests.reading import chunks_read, rows_of, stored_segments

COLUMNS = ["recording", "tier", "start", "end", "label"]
NUMBERED = zarr.create_array({}, data=np.arange(60), chunks=(8,))


@pytest.fixture(scope="module")
def view(store):
    return gfmdask.open(store)


@given(st.lists(st.integers(0, 9)), st.integers(1, 12))
def test_batches_hold_each_row_once(counts, size):
    batches = list(rows.in_batches(np.array(counts, int), size))
    found = [pair for batch in batches for pair in zip(*batch, strict=True)]
    assert found == [(owner, row) for owner, count in enumerate(counts) for row in range(count)]
    assert all(len(owners) <= size for owners, _ in batches)


@given(st.lists(st.integers(0, 59)) | st.permutations(range(5, 40)))
def test_rows_are_taken_in_any_order(wanted):
    assert BlockCache(NUMBERED).take(np.array(wanted, int)).tolist() == wanted


def test_it_lists_the_recordings(view):
    assert list(view) == ["high/take1", "high/take2", "low/take1", "low/take2"]
    assert list(view.recordings.speaker) == ["high", "high", "low", "low"]
    assert (len(view), "low/take1" in view, "low" in view) == (4, True, False)


def test_a_recording_has_its_own_times(view, corpus):
    power = gfmdask.spectrogram(*soundfile.read(corpus / "high/take2.wav", dtype="float32"))
    recording = view["high/take2"]
    np.testing.assert_array_equal(recording.time, power.time)
    np.testing.assert_allclose(recording.power, power, rtol=0.005)
    assert recording.frequency.attrs == power.frequency.attrs
    part = view.recording("high/take2", start=1.07, end=2.005)
    xr.testing.assert_identical(part, recording.sel(time=slice(1.07, 2.005)))
    assert view.features("high/take2", start=1.07, end=2.005).time.equals(part.time)
    assert view.recording("high/take2", start=1e6).sizes["time"] == 0


def test_a_recording_serves_the_public_functions(view):
    part = view.recording("low/take2", start=1, end=1.2)
    error = 10 * np.log10(part.power / gfmdask.reconstruct(part, part.frequency))
    np.testing.assert_allclose(np.sqrt((error**2).mean("frequency")), part.error_db, atol=0.05)


def test_tables_are_those_of_the_store(view, store):
    assert rows_of(view.segments()[COLUMNS]) == rows_of(stored_segments(store))
    tiling = ["phones", "speech", "changes"]
    segments, boundaries = view.segments(tier=tiling, parameters=True), view.boundaries()
    later = segments[segments.start > 0]
    assert rows_of(boundaries.iloc[:, :3]) == rows_of(later.iloc[:, :3])
    for tier, table in itertools.product(tiling, ("segments", "boundaries")):
        stored = xr.open_zarr(store, group=f"{table}/{tier}", chunks=None)
        own, name = (segments, "beta") if table == "segments" else (boundaries, "glrt")
        found = own[(own.tier == tier) & (own.recording == "high/take2")][name]
        expected = stored[name].values[stored.recording.values == "high/take2"]
        np.testing.assert_array_equal(found.tolist() or expected, expected)


@pytest.mark.parametrize("searched_above", [0, 4096])
def test_a_time_range_keeps_what_overlaps_it(view, searched_above, monkeypatch):
    monkeypatch.setattr(rows, "SEARCHED_ABOVE", searched_above)
    segments, boundaries = view.segments(), view.boundaries()
    for start, end in [tuple(segments.start[[3, 9]]), (0, 0.001), (4, 1e9), (100, 101)]:
        overlapping = segments[(segments.end > start) & (segments.start < end)]
        assert rows_of(view.segments(start=start, end=end)) == rows_of(overlapping)
        within = boundaries[boundaries.time.between(start, end, "left")]
        assert rows_of(view.boundaries(start=start, end=end)) == rows_of(within)


def test_means_are_over_each_segments_frames(view, monkeypatch):
    monkeypatch.setattr(means, "BATCH_FRAMES", 333)
    frames = view["low/take2"][list(means.MEANS)].to_dataframe()[list(means.MEANS)].astype(float)
    for row in view.segments("low/take2", means=True).itertuples():
        own = frames[(frames.index >= row.start) & (frames.index < row.end)]
        assert [getattr(row, name) for name in means.MEANS] == pytest.approx(list(own.mean()))


def test_a_segment_between_two_frames_takes_the_nearer(corpus, tmp_path, threads):
    gfmdask.run(corpus / "low/take1.wav", tmp_path / "s", client=threads, spectrogram={"hop": 0.5})
    view = gfmdask.open(tmp_path / "s")
    segments = view.segments(tier="phones", means=True)
    short = segments[np.ceil(segments.start * 2) == np.ceil(segments.end * 2)]
    nearest = view["take1"].error_db.sel(
        time=list(short.start / 2 + short.end / 2), method="nearest"
    )
    assert len(short) > 10
    np.testing.assert_array_equal(short.error_db, nearest)


def test_only_the_chunks_that_are_needed_are_read(view, tmp_path, monkeypatch):
    with chunks_read(monkeypatch) as keys:
        recording = view["low/take1"]
        assert keys <= {"spectrogram/frequency/c/0"}
        recording.tonality.load()
    assert keys - {"spectrogram/frequency/c/0"} == {"gfm/tonality/c/0"}
    large = gfmdask.open(made_up_store(tmp_path / "s", ["c", "b", "a"], {"phones": 300_000}))
    with chunks_read(monkeypatch) as keys:
        assert len(large.segments("b", start=15_000, end=15_001)) in (10, 11, 12)
    assert len({key.rpartition("/")[2] for key in keys}) <= 4  # Of 14, in a binary search.


def test_a_view_follows_a_rerun(tmp_path):
    view = gfmdask.open(made_up_store(tmp_path / "s", ["a", "b"], {"phones": 5}))
    assert len(view.segments("b")) == 5
    made_up_store(tmp_path / "s", ["b", "c", "a"], {"phones": 8})
    assert rows_of(view.segments()[COLUMNS]) == rows_of(stored_segments(tmp_path / "s"))


def test_what_is_missing_is_named(tmp_path):
    view = gfmdask.open(made_up_store(tmp_path / "s", ["a"], {"phones": 5}, later="pending"))
    for call, message in [
        (lambda: view["a"], "has no spectrogram"),
        (lambda: view["later"], "its run has not finished"),
        (lambda: view[0], "has no recording 0"),
        (lambda: view.segments(means=True), "has no gfm"),
        (lambda: view.segments(tier="speech"), "has no tier"),
        (lambda: view.segments(start=2, end=1), "start < end"),
        (lambda: view.segments(start=np.nan), "start < end"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    assert list(view) == ["a"]
    assert view.segments([]).empty


def test_a_view_can_be_pickled_and_stands_for_its_store(view, tmp_path):
    segments = view.segments()
    copy = pickle.loads(pickle.dumps(view))
    assert copy.segments().equals(segments)
    assert gfmdask.export(copy, tmp_path / "all.csv").segments == len(segments)
