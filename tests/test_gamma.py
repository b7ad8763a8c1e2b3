import numpy as np
from scipy import special

from gfmdask.kernels.gamma import best_eta, digamma, profile, trigamma

SHAPES = np.geomspace(1e-3, 1e5, 200)


def test_digamma_and_trigamma_agree_with_scipy():
    np.testing.assert_allclose([*map(digamma, SHAPES)], special.digamma(SHAPES), 1e-11, 1e-12)
    np.testing.assert_allclose([*map(trigamma, SHAPES)], special.polygamma(1, SHAPES), 1e-11)


def test_best_eta_inverts_the_spread():
    spreads = np.log(SHAPES) - special.digamma(SHAPES)
    np.testing.assert_allclose([*map(best_eta, spreads)], SHAPES, 1e-8)


def test_best_eta_is_the_top_of_the_profile():
    for spread in (0.001, 0.5, 30.0):
        assert profile(spread, best_eta(spread)) >= max(profile(spread, eta) for eta in SHAPES)


def test_constant_data_has_a_finite_eta():
    assert 1e9 < best_eta(0.0) == best_eta(-1e-15) < np.inf
