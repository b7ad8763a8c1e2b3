import importlib
import tracemalloc

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from gfmdask import segment
from gfmdask.analysis.features.stream import Features, measure_features
from gfmdask.analysis.tiers import speech
from gfmdask.errors import SettingsError
from gfmdask.settings.speech import SpeechSettings

RATE = 16_000


@pytest.fixture(scope="module")
def bench(common):
    return importlib.import_module("benchmarks.speech")


@pytest.fixture(scope="module")
def sentences(common, data):
    """Each cut to its speech, at one level."""
    read = common.tool("make_mixes").read_sentence
    whole = map(read, sorted(data.glob("timit/*/*.wav"))[::5])
    return [each.samples[each.speech[0][0] : each.speech[-1][1]] for each in whole]


def spans(samples, rate=RATE, **options):
    found = segment(samples, rate, tier="speech", **options)
    return np.column_stack([found.start, found.end])[found.label.values == "speech"]


def noise(seconds, pole=0.0, level=1.0):
    white = np.random.default_rng(0).standard_normal(int(seconds * RATE))
    samples = signal.lfilter([1], [1, -pole], white)
    return level * samples / samples.std()


def buzz(pitch, seconds):
    """Harmonics of a pitch that is steady, or that glides between two values."""
    cycles = np.cumsum(np.geomspace(*np.broadcast_to(pitch, 2), int(seconds * RATE))) / RATE
    return sum(np.sin(2 * np.pi * k * cycles) / k for k in range(1, 12))


def syllables(*pauses):
    """Gliding vowels of 0.3 s, with so many seconds before, between and after them."""
    parts = [
        part for pause in pauses for part in (np.zeros(int(pause * RATE)), buzz((120, 160), 0.3))
    ]
    samples = np.concatenate(parts[:-1])
    return samples + noise(len(samples) / RATE + 1, level=0.003)[: len(samples)]


@pytest.mark.parametrize(("corpus", "most"), [("noisy", 0.04), ("meetings", 0.11)])
def test_error_on_labelled_speech(bench, common, data, corpus, most):
    folder = (common.mixes(0) if corpus == "noisy" else data) / corpus
    assert bench.error(bench.ours, folder) < most
    assert bench.error(bench.ours, folder, bench.telephone) < 1.3 * most


def test_instruments_rain_and_sea_are_not_speech(bench):
    assert bench.share_called_speech(bench.ours, bench.sounds()) == 0
    between_silences = [(np.pad(samples, 2 * rate), rate) for samples, rate in bench.sounds()]
    assert bench.share_called_speech(bench.ours, between_silences) < 0.01


def test_isolated_words_are_found(bench):
    assert np.mean([bool(bench.ours(*word)) for word in bench.words()]) > 0.98


def test_speech_without_a_pause_is_one_segment(sentences):
    samples = np.concatenate(sentences)
    np.testing.assert_allclose(spans(samples), [[0, len(samples) / RATE]], atol=0.1)


def test_a_very_low_voice_is_found(bench, data):
    recording = bench.read(data / "formats/mfa/cold_corpus_24bit.wav")
    assert bench.share_called_speech(bench.ours, [recording]) > 0.6


def test_a_quiet_voice_is_found_beside_a_loud_one(sentences):
    loud, quiet = sentences[0], sentences[1] / 30
    found = spans(np.concatenate([loud, np.zeros(RATE), quiet]))
    np.testing.assert_allclose(np.diff(found)[:, 0], np.divide([len(loud), len(quiet)], RATE), 0.1)


STEADY = {
    "silence": lambda seconds: np.zeros(int(seconds * RATE)),
    "white noise": noise,
    "rumble": lambda seconds: noise(seconds, pole=0.99),
    "mains hum": lambda seconds: buzz(50, seconds) + noise(seconds, level=0.01),
    "rectifier buzz": lambda seconds: buzz(120, seconds) + noise(seconds, level=0.01),
}


@pytest.mark.parametrize("seconds", [0.001, 0.5, 2, 60])
@pytest.mark.parametrize("sound", STEADY)
def test_a_steady_sound_is_one_nonspeech_segment(sound, seconds):
    found = segment(STEADY[sound](seconds), RATE, tier="speech")
    assert found.label.values.tolist() == ["nonspeech"]


@pytest.mark.parametrize("level", [1e-4, 1e-2])
@pytest.mark.parametrize("sound", STEADY)
def test_a_steady_sound_between_sentences_is_a_pause(sentences, sound, level):
    samples = np.concatenate([sentences[2], level * STEADY[sound](60), sentences[3]])
    start = len(sentences[2]) / RATE
    expected = [[0, start], [start + 60, len(samples) / RATE]]
    np.testing.assert_allclose(spans(samples), expected, atol=0.6)


def test_hum_does_not_hide_speech(sentences):
    samples = np.pad(sentences[4], 3 * RATE)
    found = spans(samples + 0.005 * buzz(100, len(samples) / RATE + 1)[: len(samples)])
    np.testing.assert_allclose(found, [[3, len(samples) / RATE - 3]], atol=0.2)


def test_gain_and_offset_leave_the_boundaries(bench, common):
    moved = []
    for path in sorted((common.mixes(0) / "noisy").glob("*.flac"))[::2]:
        samples, _ = bench.read(path)
        edges = spans(samples).ravel()
        for changed in (1e-4 * samples, 32768 * samples, 0.7 * samples + 0.3):
            moved += [*abs(spans(changed).ravel() - edges[:, None]).min(axis=1)]
    assert np.mean(np.array(moved) < 0.0101) >= 0.99


def test_blocks_give_the_same_as_one_piece(bench, data, monkeypatch):
    samples = np.concatenate([bench.read(path)[0] for path in sorted(data.glob("meetings/*.wav"))])
    whole = segment(samples, RATE, tier="speech")
    monkeypatch.setattr(speech, "BLOCK", 700)
    xr.testing.assert_identical(segment(samples, RATE, tier="speech"), whole)


def test_memory_does_not_grow_with_length(monkeypatch):
    monkeypatch.setattr(speech, "BLOCK", 5000)
    minute = measure_features(syllables(*[1.7] * 30), RATE, speech.SPEECH_FEATURES)

    def peak(minutes):
        arrays = {name: np.concatenate([each] * minutes) for name, each in minute.arrays.items()}
        features = Features(arrays, minutes * minute.duration, minute.bandwidth)
        tracemalloc.start()
        rows = sum(len(batch["end"]) for batch in speech.find_speech(features, SpeechSettings()))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert rows == 58 * minutes + 1
        return most

    assert peak(60) < 1.2 * peak(6)


@pytest.mark.parametrize(("shortest", "count"), [(0.2, 3), (0.6, 2), (2, 1)])
def test_shorter_pauses_are_closed(shortest, count):
    found = spans(syllables(1, 0.4, 1, 1), shortest_pause=shortest)
    assert len(found) == count
    np.testing.assert_allclose([found[0, 0], found[-1, 1]], [1, 3.3], atol=0.1)


def test_sensitivity_finds_more(bench, data):
    samples, _ = bench.read(data / "meetings/trn00.wav")
    totals = [np.diff(spans(samples, sensitivity=value)).sum() for value in (0.1, 0.5, 1, 2, 10)]
    assert np.all(np.diff(totals) > 0)


@pytest.mark.parametrize("pitch", [60, 110, 220, 440])
def test_the_pitch_is_measured(pitch):
    samples = np.pad(buzz(pitch, 0.5), 2 * RATE) + noise(4.5, level=0.01)
    features = measure_features(samples, RATE, speech.SPEECH_FEATURES).arrays
    np.testing.assert_allclose(features["pitch"][210:240], pitch, rtol=0.01)
    assert features["voicing"][210:240].min() > 3 > 2 * features["voicing"][:190].max()


@given(
    length=st.integers(1, 3 * RATE),
    rate=st.sampled_from([1_000, 8_000, 16_000, 44_100]),
    gain=st.sampled_from([1e-30, 1e-9, 1, 1e11]),
    silence=st.sampled_from([0, 5_000]),
    sensitivity=st.sampled_from([1e-3, 1, 1e3]),
)
def test_segments_tile_the_recording_with_labels_in_turn(length, rate, gain, silence, sensitivity):
    samples = np.pad(gain * syllables(0, 0.9, 0.1, 1)[:length], silence)
    found = segment(samples, rate, tier="speech", sensitivity=sensitivity)
    start, end, label = found.start.values, found.end.values, found.label.values
    np.testing.assert_array_equal([*start, len(samples) / rate], [0, *end])
    assert np.all(start < end)
    assert np.all(label[1:] != label[:-1])
    assert np.isfinite(found[["eta", "beta", "gamma"]].to_dataarray()).all()
    assert np.isfinite(found[["glrt", "delta_bic"]].to_dataarray()[:, 1:]).all()


def test_a_wrong_setting_is_named():
    with pytest.raises(SettingsError, match="shortest_pause = -1"):
        spans([0.0], shortest_pause=-1)
