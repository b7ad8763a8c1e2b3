import numpy as np
import pandas as pd
import parselmouth
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal

import gfmdask
from gfmdask.analysis.features.stream import GRID
from gfmdask.analysis.tracks import stream
from gfmdask.errors import InputError, SettingsError
from gfmdask.kernels.tracks import medians, periods, poles
from gfmdask.settings.tracks import TrackSettings
from gfmdask.stages.registry import STAGES

RATE = 16_000
VOICED_ONLY = ["f0", "f1", "f2", "f3", "hnr_db", "h1_h2_db"]
SCHWA = (500, 1500, 2500, 3500, 4500)


def noise(seconds, rate=RATE):
    return np.random.default_rng(0).normal(size=round(seconds * rate))


def butter(samples, order, hertz, kind, rate=RATE):
    return signal.sosfilt(signal.butter(order, hertz, kind, fs=rate, output="sos"), samples)


def harmonics(f0, amplitudes, rate=RATE, seconds=0.5):
    """`f0` is one value, or one for each sample."""
    phase = 2 * np.pi * np.cumsum(np.broadcast_to(f0, round(seconds * rate))) / rate
    return sum(size * np.cos(k * phase + k * k) for k, size in enumerate(amplitudes, 1))


def vowel(f0, formants=SCHWA, seconds=0.5):
    samples = harmonics(f0, 1 / np.arange(1, 7500 / np.max(f0)), RATE, seconds)
    for hertz, width in zip(formants, (70, 90, 130, 200, 250), strict=True):
        pole = np.exp((2j * hertz - width) * np.pi / RATE)
        samples = signal.lfilter([1], np.poly([pole, pole.conjugate()]), samples)
    return 0.1 * samples / samples.std()


def inner(samples, rate=RATE, **options):
    """The frames that are clear of both ends."""
    return gfmdask.tracks(samples, rate, **options).isel(frame=slice(6, -6))


def telephone(samples):
    return soxr.resample(butter(samples, 6, (300, 3400), "band"), RATE, 8000)


@pytest.mark.parametrize("f0", [50, 57, 75, 110, 165, 240, 380, 600, 830, 1000])
def test_f0_is_followed_over_the_whole_range(f0):
    np.testing.assert_allclose(inner(vowel(f0) + 0.01 * noise(0.5)).f0, f0, rtol=0.01)


def test_f0_of_a_glide_is_on_time():
    times = np.arange(RATE) / RATE
    found = inner(vowel(90 * 4**times, seconds=1))
    np.testing.assert_allclose(found.f0, 90 * 4**found.time, rtol=0.01)


@pytest.mark.parametrize("f0", [85, 130, 210])
def test_f0_needs_no_fundamental(f0):
    np.testing.assert_allclose(inner(telephone(vowel(f0)), 8000).f0, f0, rtol=0.01)


def test_hum_in_pauses_is_not_a_voice():
    speech = np.pad(vowel(140), 2 * RATE)
    found = gfmdask.tracks(speech + harmonics(60, [0.003] * 3, seconds=4.5), RATE)
    np.testing.assert_allclose(found.f0[205:245], 140, rtol=0.01)
    assert found.f0[:195].count() == found.f0[255:].count() == 0


def test_a_soft_voice_after_a_loud_one_is_kept():
    samples = np.r_[vowel(120), np.zeros(RATE // 2), 0.01 * vowel(220), np.zeros(RATE // 2)]
    found = gfmdask.tracks(samples + 1e-5 * noise(2), RATE)
    np.testing.assert_allclose(found.f0[105:145], 220, rtol=0.01)


@pytest.mark.parametrize(
    ("f0", "formants"),
    [
        (85, (450, 1000, 2150, 3100, 4000)),
        (110, (300, 2290, 3010, 3500, 4500)),
        (120, (730, 1090, 2440, 3500, 4500)),
        (125, (490, 1350, 1690, 3500, 4500)),
        (205, (610, 2330, 2990, 4200, 5300)),
        (250, (1010, 2320, 3320, 4800, 6100)),
    ],
)
def test_formants_of_men_women_and_children(f0, formants):
    found = inner(vowel(f0, formants))
    for name, hertz in zip(("f1", "f2", "f3"), formants, strict=False):
        np.testing.assert_allclose(found[name], hertz, rtol=0.08)


def test_f2_is_not_taken_for_a_missing_f1():
    found = inner(vowel(110, (0, 1800, 2800, 3900, 4900)))
    assert found.f1.count() == 0
    np.testing.assert_allclose(found.f2, 1800, rtol=0.05)


@pytest.mark.parametrize("rate", [8000, 16_000, 44_100])
@pytest.mark.parametrize("f0", [62, 153.3, 410])
@pytest.mark.parametrize(("hnr", "h1_h2"), [(5, 4), (20, -6), (35, 13)])
def test_voice_quality_of_known_voices(rate, f0, hnr, h1_h2):
    amplitudes = 1 / np.arange(1, 0.4 * min(rate, RATE) / f0)
    amplitudes[1] = 10 ** (-h1_h2 / 20)
    voice = harmonics(f0, amplitudes, rate)
    found = inner(voice + noise(0.5, rate) * voice.std() * 10 ** (-hnr / 20), rate)
    assert found.hnr_db.median() == pytest.approx(hnr, abs=1)
    assert found.h1_h2_db.median() == pytest.approx(h1_h2, abs=0.4)


@pytest.mark.parametrize("rate", [16_000, 22_050, 48_000])
def test_intensity_is_praats(rate):
    samples = noise(1, rate) * np.exp(2 * np.sin(np.arange(rate) / rate * 30)) / 50 + 0.1
    found, theirs = inner(samples, rate), parselmouth.Sound(samples, rate).to_intensity(100, 0.001)
    expected = np.interp(found.time, theirs.xs(), theirs.values[0]) - 93.98
    np.testing.assert_allclose(found.intensity_db, expected, atol=0.1)


@pytest.mark.parametrize(("rate", "band"), [(16_000, (3000, 6000)), (48_000, (6000, 14_000))])
def test_moments_are_praats_over_the_whole_band(rate, band):
    samples = butter(noise(0.5, rate), 2, band, "band", rate)
    found = gfmdask.tracks(samples, rate).isel(frame=20)
    part = parselmouth.Sound(samples, rate).extract_part(0.185, 0.215, "HANNING")
    theirs = part.to_spectrum()
    assert found.cog == pytest.approx(theirs.get_centre_of_gravity(), rel=0.005)
    assert found.spread == pytest.approx(theirs.get_standard_deviation(), rel=0.01)
    assert found["skewness"] == pytest.approx(theirs.get_skewness(), abs=0.03)
    assert found["kurtosis"] == pytest.approx(theirs.get_kurtosis(), abs=0.06)


@pytest.mark.parametrize(
    "samples", [np.zeros(RATE), np.full(RATE, 0.3), vowel(200)[:400], np.ones(1)], ids=len
)
def test_silence_and_clips_shorter_than_a_window_have_no_values(samples):
    found = gfmdask.tracks(samples, RATE)
    assert found.sizes["frame"] == len(samples) // 160 + 1
    assert found.to_dataarray().count() == 0


@pytest.mark.parametrize(
    "samples",
    [
        noise(3),
        signal.lfilter([1], [1, -0.99], noise(3)),
        butter(noise(3), 4, 300, "low"),
        butter(noise(3), 2, (400, 700), "band"),
        np.pad(butter(noise(0.3), 2, 4000, "high"), RATE),
        harmonics(1300, [1]),
        harmonics(3000, [1]),
    ],
    ids=["white", "brown", "rumble", "band", "burst", "whistle", "beep"],
)
def test_what_is_not_voiced_has_only_a_level_and_moments(samples):
    found = gfmdask.tracks(samples, RATE)
    assert found[VOICED_ONLY].to_dataarray().count() == 0
    assert min(found.intensity_db.count(), found.cog.count()) > 25


def test_a_pure_tone_has_no_formants_and_no_second_harmonic():
    found = inner(harmonics(440, [0.5]))
    np.testing.assert_allclose(found.f0, 440, rtol=0.001)
    assert found[["f1", "f2", "f3", "h1_h2_db"]].to_dataarray().count() == 0


@pytest.mark.parametrize("rate", [8000, 16_000])
def test_what_a_telephone_line_removed_is_missing(rate):
    called = telephone(vowel(130, (650, 2100, 3750, 4800, 6100)))
    found = inner(soxr.resample(called, 8000, rate), rate)
    np.testing.assert_allclose(found.f1, 650, rtol=0.08)
    np.testing.assert_allclose(found.f2, 2100, rtol=0.08)
    assert found.f3.count() == found.h1_h2_db.count() == 0


def test_the_floor_and_the_ceiling_bound_f0():
    samples = np.r_[vowel(40), vowel(150), vowel(1200)]
    middles = [25, 75, 125]
    wide = gfmdask.tracks(samples, RATE, pitch_floor=35, pitch_ceiling=1400).f0
    np.testing.assert_allclose(wide[middles], [40, 150, 1200], rtol=0.01)
    narrow = gfmdask.tracks(samples, RATE, pitch_floor=100, pitch_ceiling=200).f0
    assert 100 <= narrow.min() <= narrow[75] == pytest.approx(150, rel=0.01)
    assert narrow.max() <= 200


def test_a_formant_ceiling_means_what_it_does_in_praat():
    samples = vowel(110, (600, 1800, 3000, 4200, 5400))
    for ceiling in 4000, 6000:  # The first is too low for this voice, and splits a formant.
        theirs = parselmouth.Sound(samples, RATE).to_formant_burg(maximum_formant=ceiling)
        found = gfmdask.tracks(samples, RATE, formant_ceiling=ceiling).isel(frame=25)
        expected = [
            theirs.get_value_at_time(number, 0.25)
            for number in range(1, 6)
            if theirs.get_bandwidth_at_time(number, 0.25) < 0.18 * ceiling
        ]
        np.testing.assert_allclose([found.f1, found.f2, found.f3], expected[:3], rtol=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pitch_floor": 300, "pitch_ceiling": 200}, r"pitch_floor \(300\) must be under"),
        ({"pitch_floor": 0}, "pitch_floor = 0"),
        ({"pitch_ceiling": np.nan}, "pitch_ceiling"),
        ({"formant_ceiling": 5.5}, "formant_ceiling = 5.5"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(SettingsError, match=message):
        gfmdask.tracks(noise(0.1), RATE, **options)


@pytest.mark.parametrize("blank", ["", " ", "NA", "#N/A", np.nan])
def test_a_blank_cell_of_a_manifest_keeps_the_runs_setting(blank):
    cells = {"pitch_floor": blank, "formant_ceiling": "5500", "speaker": "w01"}
    found = STAGES["tracks"].for_recording(TrackSettings(pitch_floor=70), cells)
    assert found == TrackSettings(pitch_floor=70, formant_ceiling=5500)


def test_bad_samples_are_refused():
    with pytest.raises(InputError, match="finite"):
        gfmdask.tracks([0, np.nan], RATE)


@pytest.mark.parametrize(("gain", "offset"), [(2.0**-20, 0), (2.0**36, 0), (1, 0.5)])
def test_gain_and_offset_change_only_the_intensity(gain, offset):
    samples = np.pad(vowel(130), 4000) + 1e-3 * noise(1)
    plain, changed = (gfmdask.tracks(each, RATE) for each in (samples, gain * samples + offset))
    changed["intensity_db"] -= 20 * np.log10(gain)
    np.testing.assert_allclose(changed.to_dataarray(), plain.to_dataarray(), rtol=0.01, atol=0.05)


@given(
    st.sampled_from([100, 1000, 8000, 11_025, 22_050, 16_000.5]),
    st.floats(0.001, 3.2),
    st.lists(st.floats(0, 1), max_size=4),
)
def test_pieces_of_any_size_give_the_same_frames(rate, seconds, cuts):
    samples = harmonics(130, [1, 0.5, 0.3], rate, seconds + 0.01) + 0.1 * noise(
        seconds + 0.01, rate
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stream, "BLOCK_SECONDS", 1)
        patch.setattr(stream, "MARGIN_SECONDS", 1)
        whole, fed = gfmdask.tracks(samples, rate), stream.TrackStream(rate, TrackSettings())
        parts = np.split(samples, sorted(int(cut * len(samples)) for cut in cuts))
        blocks = [block for part in parts for block in fed.feed(part, last=part is parts[-1])]
    assert whole.sizes["frame"] == GRID.count(len(samples), rate)
    for name, values in whole.items():
        np.testing.assert_array_equal(np.concatenate([block[name] for block in blocks]), values)


def test_blocks_join_without_a_seam(monkeypatch):
    f0 = 150 + 30 * np.sin(np.arange(4 * RATE) / RATE * 5)
    samples = soxr.resample(vowel(f0, seconds=4) + 1e-3 * noise(4), RATE, 22_050)
    whole = gfmdask.tracks(samples, 22_050).to_dataarray()
    monkeypatch.setattr(stream, "BLOCK_SECONDS", 1)
    np.testing.assert_allclose(gfmdask.tracks(samples, 22_050).to_dataarray(), whole, 0.03, 0.05)


def test_correlations_are_the_plain_sums():
    samples, windows = noise(1).astype("f4"), np.random.default_rng(1).random((60, 10), "f4")
    found, _ = periods.correlations(samples, windows)
    for lag, frame in (0, 0), (7, 3), (40, 19), (59, 127):
        earlier = periods.margin(60) + 80 * frame + np.arange(-200, 200, 2) - lag // 2
        a, b, weights = samples[earlier], samples[earlier + lag], windows[lag].repeat(20)
        expected = weights @ (a * b) / np.sqrt((weights @ a**2) * (weights @ b**2))
        assert found[lag, frame] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("pairs", [3, 5, 6])
def test_poles_are_numpys(pairs):
    samples = np.diff(soxr.resample(vowel(110) + 1e-3 * noise(0.5), RATE, 2000 * pairs))
    lags = np.array([samples[lag:] @ samples[: len(samples) - lag] for lag in range(2 * pairs + 1)])
    expected = np.roots(np.r_[1, -linalg.solve_toeplitz(lags[:-1], lags[1:])])
    cosines, squares = poles.lowest_poles(lags[:, None], 1.0, 0.0)
    lowest = sorted(expected[expected.imag > 0], key=np.angle)[:3]
    np.testing.assert_allclose(np.arccos(cosines[:, 0]), np.angle(lowest), atol=1e-3)
    np.testing.assert_allclose(squares[:, 0], np.abs(lowest) ** 2, atol=1e-3)


def test_weighted_medians_are_numpys():
    rng = np.random.default_rng(0)
    values, weights = rng.random((7, 1, 50), "f4"), rng.random((7, 50), "f4")
    values[values > 0.7] = np.inf
    expected = np.quantile(values[:, 0], 0.5, axis=0, weights=weights, method="inverted_cdf")
    found = medians.weighted_medians(np.where(values < 1, values, np.nan), weights[:, None])
    np.testing.assert_array_equal(np.nan_to_num(found[0], nan=np.inf), expected)


@pytest.mark.parametrize(("snr", "error"), [(np.inf, 0.042), (0, 0.065)])
def test_pitch_against_a_laryngograph(data, common, snr, error):
    from benchmarks.tracks import pitch

    scores = common.tool("score_tracks").score_pitch(data / "pitch", pitch, snr)
    assert scores["frame_error"] < error
    assert scores["median_off"] < 0.01 or snr == 0


def test_formants_against_published_values(data):
    table = pd.read_csv(data / "vowels" / "formants.csv").query("point != 'steady'")
    wrong = []
    for name, rows in list(table.groupby("recording"))[::5]:  # Every vowel and every speaker.
        found = gfmdask.tracks(*soundfile.read(data / "vowels" / f"{name}.flac"))
        guess = np.column_stack([found.f1, found.f2, found.f3])[
            np.rint(rows.time * 100).astype(int)
        ]
        truth = rows[["f1", "f2", "f3"]].values
        wrong.extend(~(abs(guess / truth - 1) <= 0.1)[truth > 0])
    assert np.mean(wrong) < 0.035


@pytest.mark.parametrize(("name", "f0"), [("violin-B3", 247), ("soprano-E4", 330), ("rain", None)])
def test_real_sounds(data, name, f0):
    found = gfmdask.tracks(*soundfile.read(data / "sounds" / f"{name}.wav")).f0
    if f0 is None:
        assert found.count() == 0
    else:
        assert (abs(found / f0 - 1) < 0.1).mean() > 0.9
