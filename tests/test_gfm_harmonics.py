"""The strong peaks that a fit keeps, and which harmonic each of them is."""

import runpy

import dask
import numpy as np
import pytest
import soundfile
import xarray as xr

import gfmdask
from gfmdask import fit_gfm, harmonics, reconstruct, sinusoids, spectrogram, tracks
from gfmdask.errors import InputError
from tests.gfm_oracles import mixture

pytestmark = pytest.mark.filterwarnings("error")
RATE = 16_000


def note(f0, amplitudes, seed=0):
    rng, numbers = np.random.default_rng(seed), np.arange(1, len(amplitudes) + 1)
    phases = 2 * np.pi * f0 * np.outer(np.arange(RATE // 2) / RATE, numbers)
    noise = rng.normal(0, 1e-4, len(phases))
    return np.sin(phases + rng.uniform(0, 6, len(numbers))) @ amplitudes + noise


def level(found, number):
    return 20 * np.log10(found.amplitude.where(found.harmonic == number).max("component"))


def test_the_low_harmonics_of_real_vowels_get_their_own_gaussians(data):
    scores, counts = runpy.run_path(data.parent / "tools" / "score_tracks.py"), {}
    for samples, rate, rows in scores["recordings"](data / "vowels" / "formants.csv"):
        for row in rows[rows.point == "steady"].itertuples():
            frame = spectrogram(samples, rate)[round(row.time * 100)]
            peaks = scores["resolved_harmonics"](frame.values, 31.25, row.f0)
            counts.setdefault(row.group, []).append((frame, peaks))
    assert len(counts) == 4
    for group in counts.values():
        power = xr.concat([frame for frame, _ in group], "frame")
        fit = fit_gfm(power)
        for found, count, floor in (
            (fit.center, 99, 0.985),
            (sinusoids(fit, power).frequency, 2, 0.93),
        ):
            hits = [
                (abs(hertz - peak) < 15).any()
                for hertz, (_, peaks) in zip(found.values, group, strict=True)
                for peak in peaks[:count]
            ]
            assert np.mean(hits) > floor


@pytest.mark.parametrize("f0", [130, 163, 240, 410, 950])
def test_each_harmonic_has_its_number_frequency_and_amplitude(f0):
    count = max(4, 1500 // f0)
    amplitudes = 0.1 * 10 ** np.random.default_rng(f0).uniform(-0.5, 0, count)
    samples = note(f0, amplitudes)
    fit, track = fit_gfm(spectrogram(samples, RATE))[{"frame": slice(8, -8)}], tracks(samples, RATE)
    found = harmonics(fit, track.f0)
    for number, amplitude in enumerate(amplitudes, 1):
        assert abs(level(found, number) - 20 * np.log10(amplitude)).values.max() < 0.3
        center = fit.center.where(found.harmonic == number).max("component")
        assert abs(center - number * f0).values.max() < 1.5
    np.testing.assert_allclose(level(found, 1) - level(found, 2), track.h1_h2_db[8:-8], atol=0.5)


def test_h1_less_h2_agrees_with_the_track_on_real_speech(data):
    differences = []
    for file in sorted((data / "timit").glob("*/*.wav"))[::5]:
        audio = soundfile.read(file)
        track = tracks(*audio)
        found = harmonics(fit_gfm(spectrogram(*audio)), track.f0)
        difference = level(found, 1) - level(found, 2) - track.h1_h2_db
        differences += list(abs(difference.values[track.h1_h2_db.notnull()]))
    assert np.isfinite(differences).mean() > 0.93
    assert np.nanpercentile(differences, 50) < 0.1
    assert np.nanpercentile(differences, 90) < 0.6


def test_the_rules_for_a_harmonic():
    components = [
        (1, 101, 1),
        (0.1, 190, None),  # A stronger component is the second harmonic.
        (1, 202, 2),
        (1, 250, None),
        (1, 2020, 20),  # High ones are placed by the low ones, which say that f0 is 101 Hz.
        (1, 2222, 22),
        (1, 3030, None),  # It stands alone.
    ]
    weight, center, expected = np.array(components, float).T
    fit = mixture([*weight, 9], [*center, 300], [*np.full(len(center), 1e-3), 1e-6])
    found = harmonics(fit, 100)
    np.testing.assert_array_equal(found.harmonic, [*expected, np.nan])
    np.testing.assert_allclose(found.amplitude, [*2 * np.sqrt(weight), np.nan], rtol=1e-6)
    assert harmonics(mixture([9, 9], [-50, 8100], [1e-3, 1e-3]), 100).amplitude.isnull().all()
    reversed_order = {"component": slice(None, None, -1)}
    xr.testing.assert_identical(harmonics(fit[reversed_order], 100), found[reversed_order])
    for f0 in np.nan, 0, -100, np.inf, 50.5:
        assert harmonics(fit, f0).harmonic.isnull().all()


@pytest.mark.parametrize(
    "samples", [np.zeros(4000), np.random.default_rng(0).normal(size=RATE), [1]]
)
def test_silence_noise_and_a_click_have_no_harmonics(samples):
    found = harmonics(fit_gfm(spectrogram(samples, RATE)), tracks(samples, RATE).f0)
    assert found.harmonic.isnull().all()


def test_frames_take_the_f0_of_their_own_time_lazily():
    samples = np.r_[note(200, [0.2, 0.1]), np.zeros(4000), note(400, [0.2, 0.1])]
    fit, f0 = fit_gfm(spectrogram(samples, RATE, hop=0.025)), tracks(samples, RATE).f0[:100]
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        lazy = harmonics(
            fit.chunk(frame=7, component=9).assign(time=fit.time),
            f0.chunk(30).assign_coords(time=f0.time),
        )
    found = harmonics(fit, f0)
    xr.testing.assert_identical(lazy.compute(), found)
    first = fit.center.where(found.harmonic == 1).max("component").swap_dims(frame="time")
    np.testing.assert_allclose(
        first.sel(time=[0.25, 0.625, 0.9, 1.1]), [200, np.nan, 400, np.nan], 0.01
    )
    xr.testing.assert_identical(harmonics(fit[{"frame": 10}], f0), found[{"frame": 10}])


def test_a_misshapen_f0_is_named():
    fit = fit_gfm(spectrogram(np.ones(800), RATE))
    for f0, message in (None, "real numbers"), ([100, 100], "shape"), ("high", "real numbers"):
        with pytest.raises(InputError, match=message):
            harmonics(fit, f0)


def test_only_spectra_have_their_peaks_held():
    power = spectrogram(note(200, np.full(7, 0.1)), RATE)[25]
    plain = power.assign_coords(frequency=power.frequency.values)
    held, free = fit_gfm(power), fit_gfm(plain)
    assert abs(held.center - 600).min() < 0.1
    assert not np.array_equal(held.center, free.center, equal_nan=True)
    assert reconstruct(held, 600).item() == pytest.approx(0.05**2, rel=0.05)


@pytest.mark.parametrize("hop", [0.01, 0.015])
def test_sql_gives_what_python_does(hop, threads, tmp_path):
    (tmp_path / "in").mkdir()
    low = np.r_[np.zeros(999), note(150, np.full(12, 0.05)), note(220, [0.3, 0.1])]
    soundfile.write(tmp_path / "in/low.wav", low, RATE)
    soundfile.write(tmp_path / "in/phone.wav", note(300, [0.2, 0.1, 0.1])[::2], 8000)
    for has_tracks in False, True:
        outputs = {"tiers": [], "features": False, "tracks": has_tracks}
        options = {"outputs": outputs, "spectrogram": {"hop": hop}, "client": threads}
        gfmdask.run(tmp_path / "in", tmp_path / "s.zarr", **options)
        store = gfmdask.open(tmp_path / "s.zarr")
        rows = store.query("FROM components ORDER BY recording, frame, component")
        assert rows.harmonic.max() == 12 if has_tracks else rows.harmonic.isna().all()
    for name, part in rows.groupby("recording"):
        found = harmonics(store[name], store.tracks(name).f0)
        used = store[name].weight.notnull().values
        np.testing.assert_array_equal(part.harmonic.astype(float), found.harmonic.values[used])
        np.testing.assert_array_equal(part.amplitude, found.amplitude.values[used])
    second = "recording = 'low' AND harmonic = 2 AND time BETWEEN 0.7 AND 0.9"
    answer = store.query(
        f"SELECT min(amplitude), max(amplitude), avg(center) FROM components WHERE {second}"
    )
    np.testing.assert_allclose(answer.iloc[0], [0.1, 0.1, 440], rtol=0.005)
    assert gfmdask.partials(store["phone"]).partial.nunique() == 3
