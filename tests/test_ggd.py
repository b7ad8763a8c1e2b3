import dask
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from gfmdask.analysis.ggd import fit_ggd
from gfmdask.errors import InputError, SettingsError

OPTIMIZERS = ["trust-region", "quasi-newton", "nelder-mead"]
EXACT = [{"method": name} for name in ("profile", "newton", "hessian")] + [
    {"method": "optimize", "optimizer": name} for name in OPTIMIZERS
]
EVERY = [*EXACT, {"method": "sise"}, {"method": "online"}]
GAUSSIAN, LAPLACIAN, GAMMA = (0.5, 0.5, 2.0), (1.0, 1.0, 1.0), (0.5, 2.0, 1.0)
PARAMETERS = ["eta", "beta", "gamma"]


def draw(truth, size, seed=0):
    eta, beta, gamma = truth
    rng = np.random.default_rng(seed)
    return rng.gamma(eta, 1 / beta, size) ** (1 / gamma) * rng.choice([-1, 1], size)


def parameters(fit):
    return fit[PARAMETERS].to_dataarray().values


def log_density(x, eta, beta, gamma):
    return stats.gengamma.logpdf(abs(x), eta, gamma, scale=beta ** (-1 / gamma)) - np.log(2)


@pytest.mark.parametrize("truth", [GAUSSIAN, LAPLACIAN, GAMMA, (12, 3, 0.6), (0.2, 1, 5)])
def test_every_batch_estimator_is_as_likely_as_scipy(truth):
    x = draw(truth, 20_000)
    theirs = stats.gengamma.logpdf(abs(x), *stats.gengamma.fit(abs(x), floc=0)).mean() - np.log(2)
    for options in [*EXACT, {"method": "sise"}]:
        fit = fit_ggd(x, **options)
        ours = log_density(x, *parameters(fit))
        assert fit.converged, options
        assert ours.mean() > theirs - (1e-5 if options in EXACT else 1e-3), options
        assert float(fit.log_likelihood) == pytest.approx(ours.sum())


@pytest.mark.parametrize("truth", [GAUSSIAN, LAPLACIAN, GAMMA])
def test_online_reaches_the_truth(truth):
    fit = fit_ggd(draw(truth, 50_000), method="online")
    assert fit.converged
    np.testing.assert_allclose(parameters(fit), truth, rtol=0.15)


@pytest.mark.parametrize("gain", [1, 1e-3, 1e3])
def test_online_follows_a_change(gain):
    x = np.r_[gain * draw(GAUSSIAN, 100_000), draw(LAPLACIAN, 100_000, seed=1)]
    np.testing.assert_allclose(parameters(fit_ggd(x, method="online")), LAPLACIAN, rtol=0.15)


@pytest.mark.parametrize("options", EVERY, ids=str)
def test_nothing_to_fit_is_not_converged(options):
    rows = [[0] * 5, [np.nan] * 5, [0.1, -0.1, 0.1, 0.1, 0.1], [1, 2, 0, np.inf, np.nan]]
    fit = fit_ggd(rows, **options)
    assert not fit.converged.any()
    assert np.isnan(parameters(fit)).all()
    assert fit.n_samples.values.tolist() == [0, 0, 5, 2]
    assert not fit_ggd(np.empty(0), **options).converged


@pytest.mark.parametrize("options", EVERY, ids=str)
def test_ten_samples_give_a_finite_answer(options):
    fit = fit_ggd(draw(GAUSSIAN, (12, 10)), **options)
    assert np.isfinite(fit.to_dataarray()).all()


@given(x=arrays(float, st.integers(0, 12)), options=st.sampled_from(EVERY))
def test_any_floats_give_no_infinity(x, options):
    fit = fit_ggd(x, **options)
    assert not np.isinf(fit.to_dataarray()).any()
    assert np.isfinite(parameters(fit)).all() or not fit.converged


def test_a_maximum_at_infinity_is_not_converged():
    skewed_upwards = 1 / draw(LAPLACIAN, 500)
    for options in EXACT:
        assert not fit_ggd(skewed_upwards, **options).converged, options


def test_zeros_and_nan_are_left_out():
    x = draw(LAPLACIAN, 300)
    xr.testing.assert_identical(fit_ggd(np.insert(x, [3, 70], [0, np.nan])), fit_ggd(x))


@pytest.mark.parametrize("gain", [1e-30, 1e30])
def test_gain_changes_only_beta(gain):
    x = draw(GAUSSIAN, 1000)
    eta, beta, gamma = parameters(fit_ggd(x))
    np.testing.assert_allclose(parameters(fit_ggd(gain * x)), [eta, beta / gain**gamma, gamma])


def test_dask_input_stays_lazy_and_keeps_its_labels():
    dims = ("band", "time", "channel")
    data = xr.DataArray(draw(GAMMA, (3, 400, 2)), {"band": [5, 6, 7]}, dims)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        lazy = fit_ggd(data.chunk(band=2, time=150), dim="time")
    xr.testing.assert_identical(lazy.compute(), fit_ggd(data, dim="time"))
    assert lazy.eta.sel(band=6)[1] == fit_ggd(data[1, :, 1]).eta


@pytest.mark.parametrize(
    ("data", "options", "error", "cause"),
    [
        ([1.0], {"method": "guess"}, SettingsError, "method = 'guess'"),
        ([1.0], {"forgetting": 2}, SettingsError, "forgetting"),
        ([1.0], {"dim": "time"}, InputError, "no dim 'time'"),
        ([[1, 2], [3]], {}, InputError, "one array"),
        ([1j], {}, InputError, "real numbers"),
        (1.0, {}, InputError, "a dimension"),
    ],
)
def test_bad_input_is_named(data, options, error, cause):
    with pytest.raises(error, match=cause):
        fit_ggd(data, **options)
