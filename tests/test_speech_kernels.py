import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gfmdask.kernels.speech import running
from gfmdask.kernels.speech.labels import best_labels
from gfmdask.kernels.speech.means import cell_means, row_means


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


@given(length=st.integers(1, 9), price=st.floats(0.01, 3))
def test_no_labelling_beats_the_best(length, price):
    def total(labels):
        return evidence @ labels - price * np.count_nonzero(np.diff(labels))

    evidence = 2 * noise(length)
    best = max(map(total, itertools.product([0, 1], repeat=length)))
    assert total(best_labels(evidence, price).astype(int)) >= best - 1e-5


def test_means_agree_with_numpy():
    rows, cells = noise(9, 13), noise(5, 8, 21)
    np.testing.assert_allclose(row_means(rows), rows.mean(axis=1), atol=1e-6)
    np.testing.assert_allclose(cell_means(cells), cells.mean(axis=1), atol=1e-6)
