import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from gfmdask.kernels.speech import rows, running
from gfmdask.kernels.speech.decimate import LOW_PASS, decimate
from gfmdask.kernels.speech.labels import best_labels


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


@given(length=st.integers(1, 60), radius=st.integers(0, 70), row=st.sampled_from([(), (3,)]))
def test_running_statistics_agree_with_plain_windows(length, radius, row):
    values = noise(length, *row)
    windows = [values[max(0, i - radius) : i + radius + 1] for i in range(length)]
    for name in ("sum", "mean", "max", "min"):
        expected = [getattr(window, name)(axis=0) for window in windows]
        found = getattr(running, f"running_{name}")(values, radius)
        np.testing.assert_allclose(found, expected, atol=1e-5)


@given(length=st.integers(0, 10_000))
def test_decimate_agrees_with_scipy(length):
    samples = noise(length)
    expected = np.zeros(length // 4 + 1)
    if length >= len(LOW_PASS):
        inside = signal.correlate(samples, LOW_PASS, "valid")[::4]
        expected[4 : 4 + len(inside)] = inside
    np.testing.assert_allclose(decimate(samples), expected, atol=1e-5)


@given(length=st.integers(1, 9), price=st.floats(0.01, 3))
def test_no_labelling_beats_the_best(length, price):
    def total(labels):
        return evidence @ labels - price * np.count_nonzero(np.diff(labels))

    evidence = 2 * noise(length)
    best = max(map(total, itertools.product([0, 1], repeat=length)))
    assert total(best_labels(evidence, price).astype(int)) >= best - 1e-5


def test_row_kernels_agree_with_numpy():
    a, b = noise(9, 24), noise(24, 13)
    np.testing.assert_allclose(rows.product(a, b), a @ b, atol=1e-5)
    np.testing.assert_allclose(rows.row_means(a, 2, 7), a[:, 2:7].mean(axis=1), atol=1e-6)
    slopes = a[:, 5:] - a[:, 3:-2]
    slopes /= np.linalg.norm(slopes, axis=1, keepdims=True)
    expected = np.pad((slopes[4:] * slopes[:-4]).sum(axis=1), 2)
    np.testing.assert_allclose(rows.ripple_correlations(a, 3, 24, 2), expected, atol=1e-3)


def test_the_peak_of_three_parabolas_is_at_their_mean():
    parabolas = 50 - np.square(np.arange(8) - np.array([[2.3], [4.1], [-5]])).astype(np.float32)
    heights, places = rows.summed_peaks(parabolas)
    np.testing.assert_allclose(places, [3.2, 0, 0], atol=1e-4)
    np.testing.assert_allclose(heights[1], parabolas.sum(axis=0).max())
