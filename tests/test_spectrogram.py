import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from gfmdask.analysis.framing import Framer, Grid
from gfmdask.analysis.spectra import excerpt_power, spectrogram
from gfmdask.errors import InputError, SettingsError
from gfmdask.settings.spectrogram import SpectrogramSettings


@pytest.mark.parametrize(("rate", "size"), [(16_000, 512), (44_100, 2048)])
def test_agrees_with_scipy(rate, size):
    samples = np.random.default_rng(0).standard_normal(rate) + 0.3
    window = signal.windows.gaussian(size, size / 6, sym=False)
    transform = signal.ShortTimeFFT(window, rate // 100, rate, scale_to="magnitude")
    power = spectrogram(samples, rate, analysis_rate=rate, window=size)
    expected = transform.spectrogram(samples, p0=0, p1=101).T
    np.testing.assert_allclose(power, expected, rtol=1e-3, atol=1e-9)
    np.testing.assert_allclose(power.frequency, transform.f)


@pytest.mark.parametrize("rate", [8_000, 16_000, 22_050, 48_000])
def test_a_click_is_in_the_frame_at_its_time(rate):
    samples = np.zeros(rate)
    samples[round(0.62 * rate)] = 1
    energy = spectrogram(samples, rate).sum("frequency")
    assert float(energy.time[np.argmax(energy.values)]) == pytest.approx(0.62)
    assert float(energy[61]) == pytest.approx(float(energy[63]), rel=0.01)


@given(
    rate=st.sampled_from([8_000, 16_000, 44_100]),
    length=st.integers(1, 30_000),
    cuts=st.lists(st.floats(0, 1), max_size=5),
    block=st.integers(1, 60),
    hop=st.sampled_from([0.01, 0.1]),
)
def test_pieces_give_the_same_frames_as_the_whole(rate, length, cuts, block, hop):
    samples = np.random.default_rng(length).standard_normal(length)
    settings = SpectrogramSettings(hop=hop)
    framer = Framer(Grid(16_000, settings.hop_samples, 512, block), rate)
    pieces = np.split(samples, sorted(int(cut * length) for cut in cuts))
    blocks = [
        excerpt_power(excerpt, settings)
        for piece in pieces
        for excerpt in framer.feed(piece, last=piece is pieces[-1])
    ]
    np.testing.assert_array_equal(np.concatenate(blocks), spectrogram(samples, rate, hop=hop))


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        (np.zeros((100, 2)), 16_000, "mono"),
        ([], 16_000, "no samples"),
        ([0.0, np.nan], 16_000, "finite"),
        (["a"], 16_000, "real numbers"),
        ([[0.0, 1.0], [0.0]], 16_000, "one array"),
        ([0.0], 0, "rate"),
    ],
)
def test_bad_samples_are_named(samples, rate, cause):
    with pytest.raises(InputError, match=cause):
        spectrogram(samples, rate)


def test_only_silent_frames_hold_zeros():
    tone = np.sin(2 * np.pi * 1000 * np.arange(8000) / 16_000)
    power = spectrogram(np.r_[tone, np.zeros(8000)], 16_000).values
    assert (power[:52].min(axis=1) >= 0.99e-16 * power[:52].max(axis=1)).all()
    assert not power[52:].any()


def test_an_unknown_option_is_named():
    with pytest.raises(SettingsError, match="unknown setting widow"):
        spectrogram([0.0], 16_000, widow=3)
