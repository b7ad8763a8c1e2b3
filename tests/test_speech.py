import importlib
import tracemalloc

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from gfmdask import segment
from gfmdask.analysis.features.stream import Features
from gfmdask.analysis.networks import speech as network
from gfmdask.analysis.networks.network import WEIGHTS_FOLDER, shipped_network
from gfmdask.analysis.tiers import speech
from gfmdask.errors import SettingsError
from gfmdask.io.synthetic import synthesise
from gfmdask.settings.speech import SpeechSettings
from gfmdask.stages.in_memory import computed

RATE = 16_000


@pytest.fixture(scope="module")
def bench(common):
    return importlib.import_module("benchmarks.speech")


@pytest.fixture(scope="module")
def sets(bench):
    return bench.sets


@pytest.fixture(scope="module")
def sentences(sets):
    """Each cut to its speech, at one level."""
    return [
        each.samples[round(each.speech[0][0] * RATE) : round(each.speech[-1][1] * RATE)]
        for each in sets.sentences()[::5]
    ]


def spans(samples, rate=RATE, **options):
    found = segment(samples, rate, tier="speech", **options)
    return np.column_stack([found.start, found.end])[found.label.values == "speech"]


def noise(seconds, pole=0.0, level=1.0):
    white = np.random.default_rng(0).standard_normal(round(seconds * RATE))
    samples = signal.lfilter([1], [1, -pole], white)
    return level * samples / samples.std()


def buzz(pitch, seconds):
    cycles = pitch * np.arange(round(seconds * RATE)) / RATE
    return sum(np.sin(2 * np.pi * k * cycles) / k for k in range(1, 12))


def phrases(*pauses):
    """A made-up phrase of 1 s, again and again, with these pauses before, between and after."""
    phrase = synthesise(["low"], np.random.default_rng(1))[0][RATE : 2 * RATE]
    parts = [part for pause in pauses for part in (np.zeros(round(pause * RATE)), phrase)]
    samples = np.concatenate(parts[:-1])
    return samples + noise(len(samples) / RATE, level=3e-4)


@pytest.mark.parametrize(
    ("corpus", "most"), [("calls/bank", 0.03), ("meetings", 0.12), ("noisy", 0.03)]
)
def test_error_on_labelled_speech(bench, sets, data, corpus, most):
    cases = sets.noisy(seed=0) if corpus == "noisy" else sets.labelled(data / corpus)
    assert bench.scores(bench.ours, cases)["error"] < most


def test_unheard_kinds_of_sound_are_not_speech(bench, sets):
    cases = sets.sounds() + sets.environment("clock_tick/*", "helicopter/*")[::3]
    assert bench.share_called_speech(bench.ours, cases) < 0.01
    between_silences = [case._replace(samples=np.pad(case.samples, case.rate)) for case in cases]
    assert bench.share_called_speech(bench.ours, between_silences) < 0.01


def test_unheard_dogs_and_babies_are_not_speech(bench, sets):
    assert bench.share_called_speech(bench.ours, sets.environment("dog*/5-*", "baby*/5-*")) < 0.01


def test_lone_words_are_found(bench, sets):
    assert np.mean([bool(bench.ours(word)) for word in sets.words()]) > 0.98


def test_speech_is_found_in_a_hall_under_rumble_and_in_a_whisper(bench, sets):
    some = sets.sentences()[::8]
    for cases in sets.hall(), list(map(sets.in_rumble, some)), list(map(sets.whispered, some)):
        assert bench.scores(bench.ours, cases)["miss"] < 0.08


def test_pauses_have_both_edges_in_place(bench, sets):
    with_pauses = [case for case in sets.sentences() if len(case.speech) > 1]
    assert bench.pauses_found(bench.ours, with_pauses) == [True, True]


def test_the_ggd_places_edges_better_than_the_network_alone(bench, sets):
    ours, alone = (
        np.mean(bench.edge_errors(detect, sets.sentences()) <= bench.TOLERANCE)
        for detect in (bench.ours, bench.network_alone)
    )
    assert ours > max(alone, 0.82)


def test_music_under_speech_is_flagged(bench, sets, data):
    instruments = [sets.read(data / f"sounds/{name}.wav") for name in ("piano", "violin-B3")]
    assert bench.share_with_music(sets.over_music(instruments)[::5]) > 0.85
    assert bench.share_with_music(sets.sentences()[::5] + sets.noisy(seed=0)[:4]) < 0.03


def test_music_is_placed_in_time(sets, data, sentences):
    piano = sets.read(data / "sounds/piano.wav").at_16_khz()
    samples = np.concatenate(sentences[:8])
    samples[8 * RATE : 14 * RATE] += 0.005 * np.resize(piano / piano.std(), 6 * RATE)
    features = computed("mel", samples, RATE)
    music = speech.music_frames(features, 0, len(samples) // 160)
    np.testing.assert_allclose(np.flatnonzero(np.diff(music)), [800, 1400], atol=150)
    np.testing.assert_array_equal(speech.music_frames(features, 777, 1501), music[777:1501])
    found = segment(samples, RATE, tier="speech")
    assert (found.music * (found.end - found.start)).sum() == pytest.approx(music.sum() / 100, 0.01)


def test_confidence_falls_in_noise(sentences):
    def confidence(level):
        samples = np.pad(sentences[0], RATE)
        found = segment(samples + noise(len(samples) / RATE, level=level), RATE, tier="speech")
        return found.confidence[found.label == "speech"].mean()

    assert 1 >= confidence(1e-4) > max(0.95, confidence(0.02))


def test_speech_without_a_pause_is_one_segment(sentences):
    samples = np.concatenate(sentences)
    found = spans(samples, shortest_pause=0.5)
    np.testing.assert_allclose(found, [[0, len(samples) / RATE]], atol=0.1)


def test_a_very_low_voice_is_found(bench, sets, data):
    recording = sets.read(data / "formats/mfa/cold_corpus_24bit.wav")
    assert bench.share_called_speech(bench.ours, [recording]) > 0.6


def test_a_quiet_voice_is_found_beside_a_loud_one(sentences):
    loud, quiet = sentences[0], sentences[1] / 30
    found = spans(np.concatenate([loud, np.zeros(RATE), quiet]))
    np.testing.assert_allclose(np.diff(found)[:, 0], np.divide([len(loud), len(quiet)], RATE), 0.1)


def test_the_other_side_of_a_call_leaking_faintly_is_not_speech(sentences):
    near, leak = sentences[0], sentences[1] / 300
    samples = np.concatenate([near, np.zeros(2 * RATE), leak, np.zeros(RATE)])
    found = spans(samples + noise(len(samples) / RATE, level=1e-5))
    np.testing.assert_allclose(found, [[0, len(near) / RATE]], atol=0.1)


STEADY = {
    "silence": lambda seconds: np.zeros(round(seconds * RATE)),
    "the last bit": lambda seconds: noise(seconds, level=0.2).round(),
    "white noise": noise,
    "rumble": lambda seconds: noise(seconds, pole=0.99),
    "mains hum": lambda seconds: buzz(50, seconds) + noise(seconds, level=0.01),
    "rectifier buzz": lambda seconds: buzz(120, seconds) + noise(seconds, level=0.01),
}


@pytest.mark.parametrize("seconds", [0.001, 0.5, 2, 30])
@pytest.mark.parametrize("sound", STEADY)
def test_a_steady_sound_is_one_nonspeech_segment(sound, seconds):
    found = segment(STEADY[sound](seconds), RATE, tier="speech")
    assert found.label.values.tolist() == ["nonspeech"]


@pytest.mark.parametrize("level", [1e-4, 1e-2])
@pytest.mark.parametrize("sound", STEADY)
def test_a_steady_sound_between_sentences_is_a_pause(sentences, sound, level):
    samples = np.concatenate([sentences[2], level * STEADY[sound](20), sentences[3]])
    start = len(sentences[2]) / RATE
    expected = [[0, start], [start + 20, len(samples) / RATE]]
    like_a_hummed_word = sound == "rectifier buzz" and level == 1e-2
    np.testing.assert_allclose(spans(samples), expected, atol=1.1 if like_a_hummed_word else 0.3)


def test_hum_does_not_hide_speech(sentences):
    samples = np.pad(sentences[4], 3 * RATE)
    found = spans(samples + 0.005 * buzz(100, len(samples) / RATE))
    np.testing.assert_allclose(found, [[3, len(samples) / RATE - 3]], atol=0.2)


def test_gain_and_offset_leave_the_boundaries(sets):
    moved = []
    for samples, _, _ in sets.noisy(seed=0)[::4]:
        edges = spans(samples).ravel()
        for changed in (1e-4 * samples, 32768 * samples, 0.7 * samples + 0.3):
            moved += [*abs(spans(changed).ravel() - edges[:, None]).min(axis=1)]
    assert np.mean(np.array(moved) < 0.0101) >= 0.99


def test_blocks_give_the_same_as_one_piece(sets, data, monkeypatch):
    samples = np.concatenate([case.samples for case in sets.labelled(data / "meetings")])
    whole = segment(samples, RATE, tier="speech")
    monkeypatch.setattr(speech, "BLOCK", 1000)
    xr.testing.assert_identical(segment(samples, RATE, tier="speech"), whole)


def test_the_network_is_small_and_looks_no_further_than_it_says():
    assert (WEIGHTS_FOLDER / "speech.npz").stat().st_size < 1e6
    cells = max(network.PEAK_CELLS, network.FLOOR_CELLS) + 1
    assert shipped_network("speech").reach + cells * network.CELL <= network.REACH


def test_memory_does_not_grow_with_length(monkeypatch):
    monkeypatch.setattr(speech, "BLOCK", 6000)
    minute = computed("mel", phrases(*[2] * 20, 0), RATE)

    def peak(minutes):
        arrays = {name: np.concatenate([each] * minutes) for name, each in minute.arrays.items()}
        features = Features(arrays, minutes * minute.duration, RATE)
        tracemalloc.start()
        rows = sum(len(batch["end"]) for batch in speech.find_speech(features, SpeechSettings()))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert rows == 40 * minutes
        return most

    assert peak(40) < 1.2 * peak(6)


@pytest.mark.parametrize(
    ("options", "count"), [({}, 3), ({"shortest_pause": 0.6}, 2), ({"shortest_pause": 2}, 1)]
)
def test_shorter_pauses_are_closed(options, count):
    found = spans(phrases(1, 0.4, 1, 1), **options)
    assert len(found) == count
    np.testing.assert_allclose([found[0, 0], found[-1, 1]], [1, 5.4], atol=0.05)


def test_sensitivity_finds_more(sets, data):
    samples = sets.read(data / "meetings/trn00.wav").samples
    totals = [np.diff(spans(samples, sensitivity=value)).sum() for value in (0.1, 0.5, 1, 2, 10)]
    assert np.all(np.diff(totals) > 0)


@given(
    length=st.integers(1, 3 * RATE),
    rate=st.sampled_from([1_000, 8_000, 16_000, 44_100]),
    gain=st.sampled_from([1e-30, 1e-9, 1, 1e11]),
    silence=st.sampled_from([0, 5_000]),
    sensitivity=st.sampled_from([1e-3, 1, 1e3]),
)
def test_segments_tile_the_recording_with_labels_in_turn(length, rate, gain, silence, sensitivity):
    samples = np.pad(gain * phrases(0, 0.9, 0.1)[:length], silence)
    found = segment(samples, rate, tier="speech", sensitivity=sensitivity)
    start, end, label = found.start.values, found.end.values, found.label.values
    np.testing.assert_array_equal([*start, len(samples) / rate], [0, *end])
    assert np.all(start < end)
    assert np.all(label[1:] != label[:-1])
    assert np.isfinite(found[["eta", "beta", "gamma"]].to_dataarray()).all()
    assert np.isfinite(found[["glrt", "delta_bic"]].to_dataarray()[:, 1:]).all()
    shares = found[["confidence", "music"]].to_dataarray()
    assert ((shares >= 0) & (shares <= 1)).all()


def test_a_wrong_setting_is_named():
    with pytest.raises(SettingsError, match="shortest_pause = -1"):
        spans([0.0], shortest_pause=-1)
