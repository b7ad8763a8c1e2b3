"""The tracks that quality is judged from, and their sums over spans."""

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from gfmdask.analysis.features.stream import GRID
from gfmdask.analysis.quality import spans
from gfmdask.analysis.quality.levels import MOST_CHANNELS, LevelStream
from gfmdask.analysis.quality.noise import CELL, noise_under_speech
from gfmdask.io.synthetic import RATE, synthesise


def levels(samples, rate, cuts=()):
    stream = LevelStream(rate)
    pieces = np.split(samples.reshape(len(samples), -1).astype(np.float32), sorted(cuts))
    blocks = [block for piece in pieces for block in stream.feed(piece, last=piece is pieces[-1])]
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def quality(samples, rate):
    tracks = levels(samples, rate)
    tracks |= {"noise_power": tracks["channel_power"] * np.nan, "has_music": tracks["peak"] < 0}
    found = spans.span_quality(tracks, np.array([0]), np.array([len(tracks["peak"])]))
    return {name: float(values[0]) for name, values in found.items()}


def in_16_bits(samples):
    return np.round(samples * 2**15) / 2**15


@pytest.fixture(scope="module")
def sentences(data):
    paths = sorted(data.glob("timit/*/sa1.wav"))
    return np.concatenate([soundfile.read(path)[0] for path in paths])


@given(
    st.sampled_from([100, 441, 1000]),
    st.integers(1, 40_000),
    st.sampled_from([1, 2, 9]),
    st.lists(st.integers(0, 40_000), max_size=4),
)
def test_levels_do_not_depend_on_the_pieces(rate, length, channels, cuts):
    samples = np.random.default_rng(length).standard_normal((length, channels)).clip(-1.7, 1.7)
    whole = levels(samples, rate)
    assert len(whole["peak"]) == GRID.count(length, rate)
    assert np.isfinite(whole["channel_power"]).sum(axis=1).tolist()[-1] == channels % MOST_CHANNELS
    assert whole["peak"].max() == pytest.approx(abs(samples).max(), rel=0.005)
    np.testing.assert_equal(levels(samples, rate, cuts), whole)


def test_peak_and_level_are_those_of_the_samples():
    samples = synthesise(["low", "high"], np.random.default_rng(0))[0]
    found, offset = quality(samples, RATE), quality(samples + 0.2, RATE)
    assert found["peak_db"] == pytest.approx(20 * np.log10(abs(samples).max()), abs=0.04)
    assert found["level_db"] == pytest.approx(20 * np.log10(samples.std()), abs=0.05)
    assert offset["level_db"] == pytest.approx(found["level_db"], abs=0.01)
    assert found["clipped"] == 0


def test_digital_silence_has_a_level_but_no_bandwidth():
    found = quality(np.zeros(RATE), RATE)
    assert (found["peak_db"], found["level_db"], found["clipped"]) == (-200, -200, 0)
    assert np.isnan([found["snr_db"], found["bandwidth"]]).all()


@pytest.mark.parametrize("gain", [1, 0.3, 0.02])
@pytest.mark.parametrize("share", [0.002, 0.02, 0.2])
def test_clipping_is_found_at_any_later_gain(sentences, gain, share):
    ceiling = np.quantile(abs(sentences), 1 - share)
    samples = in_16_bits(gain * (sentences / ceiling).clip(-1, 1))
    assert quality(samples, 16_000)["clipped"] == pytest.approx(share, rel=0.15)


def test_clipping_at_full_scale_is_found_after_lossy_coding(sentences, tmp_path):
    ceiling = np.quantile(abs(sentences), 0.98)
    soundfile.write(tmp_path / "a.mp3", (sentences / ceiling).clip(-1, 1), 16_000)
    assert 0.002 < quality(*soundfile.read(tmp_path / "a.mp3"))["clipped"] < 0.02


@pytest.mark.parametrize("rate", [8000, 48_000])
@pytest.mark.parametrize("hertz", [50, 440, 1000, 2000])
def test_a_tone_at_full_scale_is_not_clipped(rate, hertz):
    for phase in (0, np.pi * hertz / rate):
        tone = np.cos(2 * np.pi * hertz * np.arange(rate) / rate + phase)
        assert quality(in_16_bits(tone * 32767 / 32768), rate)["clipped"] == 0


def test_coarse_samples_are_not_clipped(sentences, common):
    assert quality(sentences / abs(sentences).max(), 16_000)["clipped"] == 0
    assert quality(np.round(sentences * 128) / 128, 16_000)["clipped"] == 0
    assert quality(*common.telephone(sentences, 16_000))["clipped"] < 1e-4


@pytest.mark.parametrize(("low", "high"), [(8000, 16_000), (8000, 48_000), (16_000, 44_100)])
def test_bandwidth_is_that_of_the_audio_before_upsampling(sentences, low, high):
    samples = soxr.resample(sentences, 16_000, low)
    assert quality(samples, low)["bandwidth"] == pytest.approx(low / 2, rel=0.07)
    for upsampled in (soxr.resample(samples, low, high), signal.resample_poly(samples, high, low)):
        assert quality(in_16_bits(upsampled), high)["bandwidth"] == pytest.approx(low / 2, rel=0.09)


def test_noise_is_that_of_the_pauses_nearby_and_not_of_padding():
    speech = np.arange(4000) % 200 < 150
    power = np.where(speech, 1, np.where(np.arange(4000) < 2000, 0.01, 0.1))[:, None]
    power[3800:] = 0
    noise = noise_under_speech(power, speech, 0, 4000)[:, 0]
    np.testing.assert_allclose(
        noise[[100, 170, 1500, 2500, 3700]], [0.01, np.nan, 0.01, 0.1, 0.1], 1e-6
    )
    part = noise_under_speech(power, speech, 9 * CELL, 12 * CELL)[:, 0]
    np.testing.assert_array_equal(part, noise[9 * CELL : 12 * CELL])


@given(st.lists(st.tuples(st.integers(0, 199), st.integers(1, 200), st.integers(0, 2)), max_size=6))
def test_spans_agree_with_plain_sums(chosen):
    rng = np.random.default_rng(0)
    tracks = {name: rng.random(400) for name in ("peak", "clipped_share")}
    tracks |= {"channel_power": 1 + rng.random((400, 2)), "noise_power": rng.random((400, 2)) / 2}
    tracks |= {"cutoff": rng.uniform(3000, 8000, 400), "has_music": rng.random(400) < 0.3}
    tracks["noise_power"][1::3] = np.nan
    first, length, channel = np.array(chosen, int).reshape(-1, 3).T
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spans, "BLOCK", 64)
        found = spans.span_quality(tracks, first, first + length, channel)
    for row, (start, count, number) in enumerate(chosen):
        own = {name: values[start : start + count] for name, values in tracks.items()}
        columns = [number - 1] if number else [0, 1]
        power, noise = (
            own[name][:, columns].mean(axis=1) for name in ("channel_power", "noise_power")
        )
        ratio = power[noise > 0].sum() / np.nansum(noise) - 1 if (noise > 0).any() else np.nan
        expected = {
            "peak_db": 20 * np.log10(own["peak"].max()),
            "level_db": 10 * np.log10(power.mean()),
            "clipped": own["clipped_share"].mean(),
            "snr_db": 10 * np.log10(ratio),
            "bandwidth": np.exp(np.average(np.log(own["cutoff"]), weights=power)),
            "music": own["has_music"].mean(),
        }
        assert {name: found[name][row] for name in found} == pytest.approx(expected, nan_ok=True)
