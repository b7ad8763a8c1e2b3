import numpy as np
import pytest
import soundfile

from gfmdask import fit_gfm, partials, spectrogram
from gfmdask.errors import InputError, SettingsError

pytestmark = pytest.mark.filterwarnings("error")
RATE = 16_000
TIME = np.arange(2 * RATE) / RATE


def partials_of(samples, rate=RATE, **options):
    return partials(fit_gfm(spectrogram(samples, rate, **options)))


@pytest.mark.parametrize("seed", range(12))
def test_two_crossing_glides_and_a_vibrato_are_three_partials(seed):
    rng = np.random.default_rng(seed)
    meeting, when = rng.uniform(1200, 2000), rng.uniform(0.8, 1.2)
    glides = [meeting + sign * rng.uniform(150, 800) * (TIME - when) for sign in (1, -1)]
    if seed % 2:
        glides = [meeting * np.exp(0.6 * (glide / meeting - 1)) for glide in glides]
    vibrato = rng.uniform(10, 40) * np.sin(2 * np.pi * rng.uniform(4, 6.5) * TIME)
    truth = np.array([*glides, rng.uniform(4000, 7000) + vibrato])
    amplitudes, phases = rng.uniform(0.08, 0.3, 3), 2 * np.pi * truth.cumsum(axis=1) / RATE
    noise = rng.normal(0, [0, 1e-5, 1e-3][seed % 3], len(TIME))
    found = partials_of(amplitudes @ np.sin(phases + rng.uniform(0, 6, (3, 1))) + noise)
    followed = []
    for _, rows in found.groupby("partial"):
        expected = np.array([np.interp(rows.time, TIME, each) for each in truth])
        errors = abs(expected - rows.frequency.values)
        which = errors.mean(axis=1).argmin()
        away = abs(expected[0] - expected[1]) > 150
        assert len(rows) > 190
        assert errors[which, away].max() < 1
        assert errors[which].max() < 10
        assert abs(20 * np.log10(rows.amplitude / amplitudes[which]))[away].max() < 0.5
        assert rows.measured[away].mean() > 0.95
        followed.append(which)
    assert sorted(followed) == [0, 1, 2]
    assert not found.measured.all()


@pytest.mark.parametrize("options", [{}, {"hop": 0.002}, {"window": 2048}], ids=str)
def test_notes_begin_and_end_and_noise_is_no_note(options):
    first, second = np.sin(2 * np.pi * 440 * TIME), np.sin(2 * np.pi * 660 * TIME)
    noise = np.random.default_rng(0).normal(0, 0.02, len(TIME))
    found = partials_of(first * (TIME < 0.8) + second * (TIME > 1.2) + noise, **options)
    notes = found.groupby("partial")
    np.testing.assert_allclose(notes.frequency.median(), [440, 660], atol=0.1)
    np.testing.assert_allclose(notes.time.agg(["min", "max"]), [[0, 0.8], [1.2, 2]], atol=0.08)


@pytest.mark.parametrize(
    "samples",
    [np.zeros(4000), np.random.default_rng(0).normal(size=20 * RATE), [1.0], np.ones(200)],
)
def test_silence_noise_and_short_clips_have_none(samples):
    found = partials_of(samples)
    assert found.empty
    assert list(found) == ["partial", "time", "frequency", "amplitude", "measured"]


def test_a_violin_has_its_harmonics_and_rain_has_nothing(data):
    violin = partials_of(*soundfile.read(data / "sounds" / "violin-B3.wav")).groupby("partial")
    long = np.sort(violin.frequency.median()[violin.size() > 180])
    np.testing.assert_allclose(long[:6], 247 * np.arange(1, 7), rtol=0.005)
    assert partials_of(*soundfile.read(data / "sounds" / "rain.wav")).empty


def test_the_limits_leave_out_short_and_faint_partials():
    samples = np.sin(2 * np.pi * 440 * TIME) + 0.03 * np.sin(2 * np.pi * 900 * TIME) * (TIME < 1)
    fit = fit_gfm(spectrogram(samples, RATE))
    limits = {}, {"min_duration": 1.5}, {"range_db": 20}, {"min_duration": np.inf}
    assert [partials(fit, **each).partial.nunique() for each in limits] == [2, 1, 1, 0]


def test_wrong_arguments_are_named():
    fit = fit_gfm(spectrogram(np.ones(1600), RATE))
    for wrong in fit[{"frame": 0}], fit.drop_vars("time"), fit[{"frame": [0, 1, 5]}], fit.weight:
        with pytest.raises(InputError):
            partials(wrong)
    with pytest.raises(SettingsError, match="min_duration"):
        partials(fit, min_duration=np.nan)
