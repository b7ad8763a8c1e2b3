"""The features, and the tiers phones and changes."""

import tomllib
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, signal

from gfmdask import segment
from gfmdask.analysis.features.bands import BAND_VARIABLES, MEL_VARIABLES
from gfmdask.analysis.features.stream import (
    GRID,
    SIZES,
    Features,
    FeatureStream,
)
from gfmdask.analysis.segmenting import segmenter
from gfmdask.analysis.tiers import series
from gfmdask.analysis.tiers.changes import change_curve, find_changes
from gfmdask.errors import SettingsError
from gfmdask.io.synthetic import synthesise
from gfmdask.kernels.bands.contrast import without_dips
from gfmdask.kernels.bands.fourier import band_powers, make_bank
from gfmdask.kernels.bands.highpass import OffsetRemover
from gfmdask.kernels.filterbank import apply_filters
from gfmdask.kernels.spectra import power_spectra
from gfmdask.stages.in_memory import computed
from gfmdask.stages.settings import Settings, SettingsFile

RATE = 16_000
both_tiers = pytest.mark.parametrize("tier", ["phones", "changes"])


def noise(seconds, seed=0, pole=0.0):
    white = np.random.default_rng(seed).normal(size=int(seconds * RATE))
    return signal.lfilter([1], [1, -pole], white) * np.sqrt(1 - pole**2)


def boundaries(samples, rate=RATE, **options):
    return segment(samples, rate, **options).start.values[1:]


@pytest.fixture(scope="module")
def talk():
    return synthesise(["low", "high", "low", "high"], np.random.default_rng(0))[0]


@pytest.fixture(scope="module")
def bench(common):
    from benchmarks import segments

    return segments


@pytest.mark.parametrize(
    ("tier", "name", "least"),
    [
        ("phones", "timit", 0.83),
        ("phones", "timit, µ-law", 0.81),
        ("phones", "long", 0.82),
        ("phones", "voxangeles", 0.70),
        ("changes", "turns", 0.97),
        ("changes", "turns with pauses", 0.85),
    ],
)
def test_accuracy(bench, tier, name, least):
    assert bench.scores(bench.corpus(name), tier, bench.ours(tier))["f1"] >= least


def test_one_speaker_with_pauses_is_not_cut_up(bench):
    takes = bench.corpus("noisy")[::2]
    assert sum(len(boundaries(take.samples, tier="changes")) for take in takes) <= 1


@pytest.mark.parametrize(("tier", "name"), [("phones", "long"), ("changes", "turns with pauses")])
@pytest.mark.parametrize(("gain", "offset"), [(1e-4, 0), (32768, 0), (0.3, 0.4), (1e-4, 0.5)])
def test_gain_and_offset_move_no_boundary(bench, common, tier, name, gain, offset):
    samples = np.concatenate([take.samples for take in bench.corpus(name)[:3]])[: 120 * RATE]
    changed = gain * samples.astype(float) + offset
    before, after = (boundaries(x, tier=tier) for x in (samples, changed))
    assert common.tool("score").matches(before, after, 0.01) >= 0.99 * max(len(before), len(after))


@pytest.mark.parametrize("level", [0.003, 0.0003])
def test_a_minute_of_noise_between_sentences_is_hardly_cut(bench, level):
    sentence = bench.corpus("timit")[0].samples
    sentence, seconds = 0.01 * sentence / sentence.std(), len(sentence) / RATE
    samples = np.concatenate([sentence, np.zeros(60 * RATE), sentence])
    for pole in (0, 0.95):
        found = boundaries(samples + level * noise(61 + 2 * seconds, 1, pole)[: len(samples)])
        assert np.count_nonzero((found > seconds) & (found < seconds + 60)) <= 2


@both_tiers
@pytest.mark.parametrize("pole", [0, 0.95, 0.999])
def test_steady_noise_is_one_segment(tier, pole):
    assert len(boundaries(noise(60, pole=pole), tier=tier)) == 0


@pytest.mark.parametrize("hertz", [50, 50.03, 60])
def test_mains_buzz_is_hardly_cut(hertz):
    buzz = signal.sawtooth(2 * np.pi * hertz * np.arange(60 * RATE) / RATE)
    assert len(boundaries(buzz + 0.01 * noise(60))) <= 6


@both_tiers
@pytest.mark.parametrize("rate", [8000, 16_000, 44_100])
def test_silence_an_offset_and_a_tone_are_one_segment(tier, rate):
    time = np.arange(5 * rate) / rate
    for samples in (0 * time, 0 * time + 0.3, np.cos(2 * np.pi * 440 * time)):
        found = segment(samples, rate, tier=tier)
        assert (found.start.item(), found.end.item()) == (0, 5)
        assert np.isfinite([found.eta, found.beta, found.gamma]).all()


@pytest.mark.parametrize("rate", [8000, 16_000, 44_100])
@pytest.mark.parametrize("background", [0, 1e-4])
@pytest.mark.parametrize("at", [0.5, 2.0013, 31.7777])
def test_a_clicks_boundaries_are_at_the_click(rate, background, at):
    samples = background * np.random.default_rng(0).normal(size=int((at + 3) * rate))
    samples[round(at * rate)] = 1
    start, end = boundaries(samples, rate)
    assert at - 0.01 <= start <= at <= end <= at + 0.015


@pytest.mark.parametrize("background", [3e-4, 1e-3])
def test_the_noise_beside_a_click_is_not_cut(background):
    for seed in range(30):
        samples, at = background * noise(1, seed), 8000 + 7 * seed
        samples[at] = 0.9
        assert abs(boundaries(samples) - at / RATE).max() <= 0.025


def test_a_rate_may_be_a_narrow_integer(talk):
    assert np.array_equal(boundaries(talk, np.int16(RATE)), boundaries(talk))


def test_a_change_of_scene_is_found_at_any_level():
    samples = np.concatenate([noise(7), 0.03 * noise(9, pole=0.95), noise(6, pole=-0.8)])
    assert boundaries(samples, tier="changes") == pytest.approx([7, 16], abs=0.1)


def test_a_long_pause_is_no_change_of_speaker(bench):
    sentences = [take.samples / take.samples.std() for take in bench.corpus("timit")]
    first, again, other = (np.concatenate(sentences[at : at + 3]) for at in (0, 3, 10))
    for gap in (0.03 * noise(20), np.zeros(20 * RATE), np.zeros(150 * RATE)):
        samples = np.concatenate([first, gap, again, gap, other])
        expected = (len(samples) - len(other)) / RATE
        assert boundaries(samples, tier="changes") == pytest.approx([expected], abs=0.5)


@both_tiers
@given(st.integers(1, 3000), st.sampled_from([100, 8000, 11_025, 16_000, 48_000]))
def test_segments_tile_a_clip_of_any_length(tier, length, rate):
    samples = noise(1, length)[:length] * np.geomspace(1e-3, 1, 7).repeat(430)[:length]
    found = segment(samples, rate, tier=tier, sensitivity=100, shortest=0.001)
    assert [0, *found.end.values] == [*found.start.values, length / rate]
    assert (found.end > found.start).all()
    assert np.isnan(found.glrt[0])
    assert (found.delta_bic[1:] > 0).all()


@both_tiers
def test_sensitivity_finds_more(talk, tier):
    counts = [len(boundaries(talk, tier=tier, sensitivity=value)) for value in (0.001, 1, 8)]
    assert counts[0] < counts[1] < counts[2]


@both_tiers
def test_blocks_give_what_one_piece_does(talk, tier, monkeypatch):
    samples = np.concatenate([talk, 3e-4 * noise(40), 0.3 * talk, np.zeros(5 * RATE), talk])
    results = []
    for values, rows in ((1 << 30, 10**6), (1, 1000)):
        monkeypatch.setattr(segmenter, "BLOCK_VALUES", values)
        monkeypatch.setattr(series, "BAND_BLOCK", rows)
        monkeypatch.setattr(series, "MEL_BLOCK", rows)
        results.append(segment(samples, RATE, tier=tier))
    assert results[0].sizes["segment"] > 4
    xr.testing.assert_equal(results[0].start, results[1].start)
    xr.testing.assert_allclose(*results, rtol=0.01)


class Repeated:
    def __init__(self, frames, length):
        self.frames, self.length = frames, length

    def __len__(self):
        return self.length

    def __getitem__(self, rows):
        return self.frames[np.arange(*rows.indices(self.length)) % len(self.frames)]


@both_tiers
@pytest.mark.parametrize("gain", [0, 1])
def test_memory_does_not_grow_with_no_boundary(tier, gain):
    arrays, peaks = computed(tier, gain * noise(20), RATE).arrays, []
    for minutes in (12, 36):
        long = {name: Repeated(array[5:-5], minutes * 6000) for name, array in arrays.items()}
        tracemalloc.start()
        batches = find_changes(Features(long, minutes * 60, RATE), getattr(Settings(), tier))
        assert [len(batch["start"]) for batch in batches] == [1]
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0] < 60e6


@both_tiers
def test_the_curve_passes_through_the_boundaries(talk, tier):
    found = segment(talk, RATE, tier=tier).isel(segment=slice(1, None))
    span = found.start[0].item(), found.start[-1].item()
    times, curve = change_curve(computed(tier, talk, RATE), getattr(Settings(), tier), *span)
    assert (times[0], times[-1]) == span
    assert curve[np.isin(times, found.start)] == pytest.approx(found.glrt.values, rel=1e-5)


@settings(max_examples=6)
@given(st.lists(st.floats(0, 1), max_size=5), st.sampled_from([8000, 16_000, 22_050]))
def test_features_do_not_depend_on_the_pieces(shares, rate):
    samples = np.random.default_rng(0).normal(0.5, 0.1, 33 * rate + 17).astype(np.float32)
    pieces = np.split(samples, sorted(int(share * len(samples)) for share in shares))
    variables = (*BAND_VARIABLES, *MEL_VARIABLES)
    stream = FeatureStream(rate, [each.name for each in variables])
    blocks = [block for piece in pieces for block in stream.feed(piece, last=piece is pieces[-1])]
    whole = {**computed("bands", samples, rate).arrays, **computed("mel", samples, rate).arrays}
    sizes = SIZES | {"frame": GRID.count(len(samples), rate)}
    for variable in variables:
        values = np.concatenate([block[variable.name] for block in blocks])
        assert values.shape == tuple(sizes[dim] for dim in variable.dims)
        np.testing.assert_array_equal(values, whole[variable.name])


def test_the_high_pass_is_scipys():
    samples = noise(1).astype(np.float32)
    expected = signal.lfilter([1, -1], [1, -0.99], samples - samples[0])
    whole = OffsetRemover(0.99)(samples)
    assert whole == pytest.approx(expected, abs=1e-5)
    in_pieces = map(OffsetRemover(0.99), np.split(samples, [0, 1, 6, 6, 41, 5000]))
    np.testing.assert_array_equal(np.concatenate(list(in_pieces)), whole)


@pytest.mark.parametrize(("length", "size", "hop"), [(176, 192, 80), (512, 512, 160), (57, 60, 70)])
@pytest.mark.parametrize(("first", "frames"), [(0, 1), (300, 37)])
def test_band_powers_are_scipys(length, size, hop, first, frames):
    rng = np.random.default_rng(0)
    samples, window = rng.normal(size=2000).astype(np.float32), rng.random(length, np.float32)
    filters = np.eye(size // 2 + 1) + np.eye(size // 2 + 1, k=2)
    expected = power_spectra(samples, first, hop, frames, window, size) @ filters.T
    found = band_powers(samples, first, hop, frames, make_bank(window, size, filters))
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-3)


def test_dips_are_filled_as_by_a_closing():
    values = np.random.default_rng(0).random((50, 20), np.float32) ** 4
    expected = np.maximum(values, 0.5 * ndimage.grey_closing(values, (4, 1)))
    np.testing.assert_array_equal(without_dips(values, 0.5)[3:-3], expected[3:-3])


@pytest.mark.parametrize("rows", [0, 1, 6])
def test_filters_are_a_product(rows):
    rng = np.random.default_rng(0)
    x, filters = rng.random((rows, 9), np.float32), rng.integers(0, 2, (30, 9)).astype(np.float32)
    np.testing.assert_allclose(apply_filters(x, filters), x @ filters.T, rtol=1e-6)


def test_the_reports_set_up_is_a_settings_file(talk):
    values = tomllib.loads((Path(__file__).parents[1] / "jobs/report_speech.toml").read_text())
    assert SettingsFile.checked(values).phones.search == "distbic"
    found = segment(talk, RATE, **values["phones"])
    assert found.sizes["feature"] == 10
    assert found.sizes["segment"] > 4


@pytest.mark.parametrize(
    ("options", "message"),
    [({"tier": "words"}, "phones, speech"), ({"count": 21}, "count"), ({"window": 60}, "steps")],
)
def test_wrong_options_are_named(options, message):
    with pytest.raises(SettingsError, match=message):
        segment(noise(1), RATE, **options)
