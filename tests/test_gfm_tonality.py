import dask
import numpy as np
import pytest
import soundfile
import xarray as xr

from gfmdask import component_tonality, fit_gfm, sinusoids, spectrogram
from gfmdask.errors import InputError

RATE = 16_000


def tones(frequencies, amplitudes, **options):
    rate = options.get("analysis_rate", RATE)
    phases = 2 * np.pi * np.outer(np.arange(rate // 5) / rate, frequencies) + 1
    return spectrogram(np.sin(phases) @ np.asarray(amplitudes), rate, **options)[6:12]


@pytest.mark.parametrize(
    "options", [{}, {"sigmas": 10}, {"analysis_rate": 44_100, "window": 2048}], ids=str
)
def test_a_clean_sinusoid_is_read_off(options):
    rng = np.random.default_rng(0)
    for frequency in 1000, 1015.625, *rng.uniform(150, 7800, 25):
        amplitude = 10 ** rng.uniform(-4, 0)
        power = tones([frequency], [amplitude], **options)
        fit = fit_gfm(power)
        found = sinusoids(fit, power)
        assert (found.frequency.count("component") == 1).all()
        assert abs(found.frequency - frequency).max() < 0.05 * power.frequency[1]
        assert abs(20 * np.log10(found.amplitude / amplitude)).max() < 0.2
        assert fit.tonality.min() > 0.75


def test_each_note_of_a_chord_is_read_off_lazily():
    frequencies, amplitudes = [330, 777, 2500, 6001], [0.5, 0.1, 0.2, 0.02]
    power = tones(frequencies, amplitudes).chunk(frame=2, frequency=100)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        found = sinusoids(fit_gfm(power), power)
    first = found.compute().isel(frame=0).dropna("component")
    np.testing.assert_allclose(first.frequency, frequencies, atol=1.5)
    np.testing.assert_allclose(first.amplitude, amplitudes, rtol=0.02)


def test_silence_has_no_sinusoids():
    power = tones([440], [0])
    assert sinusoids(fit_gfm(power), power).amplitude.isnull().all()
    with pytest.raises(InputError, match="is not that of"):
        sinusoids(fit_gfm(power[:2]), power)


def test_a_component_is_measured_against_the_window():
    frequency = tones([440], [1]).frequency
    window = (2 * np.pi * 512 / 6 / RATE) ** 2
    fit = xr.Dataset({"precision": ("component", window * np.array([0, 0.5, 1, 3, np.nan]))})
    expected = [0, 0.25, 1, 1, np.nan]
    np.testing.assert_allclose(component_tonality(fit, frequency), expected, atol=0.02)
    np.testing.assert_allclose(component_tonality(fit, frequency.drop_attrs()), expected, atol=0.02)


@pytest.mark.parametrize("options", [{}, {"analysis_rate": 44_100, "window": 2048}], ids=str)
def test_instruments_are_more_tonal_than_weather(data, options):
    def tonality(name):
        samples, rate = soundfile.read(data / "sounds" / f"{name}.wav")
        return fit_gfm(spectrogram(samples, rate, **options)).tonality.median()

    assert min(tonality("flute-A4"), tonality("violin-B3")) > 0.75
    assert max(tonality("rain"), tonality("ocean")) < 0.3
