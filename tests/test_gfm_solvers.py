"""The solvers against plain NumPy and SciPy, and how many components they keep."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import optimize

from gfmdask import fit_gfm, reconstruct, spectrogram
from gfmdask.io.synthetic import RATE, synthesise
from gfmdask.kernels.gfm.options import SOLVERS
from tests.gfm_oracles import (
    curves,
    error_db,
    gaussians_on_a_floor,
    log_components,
    log_errors,
    mixture,
    objective,
)

X = np.arange(100.0)
BUMPS = curves(2 + np.sin(X / 6) + np.exp(-(((X - 50) / 4) ** 2)))
START = mixture([2, 3, 2.5], [10, 48, 85], [0.01, 0.02, 0.015])


@pytest.fixture(scope="module")
def power():
    return spectrogram(synthesise(["high"], np.random.default_rng(0))[0], RATE)[::8]


@pytest.mark.parametrize(
    "kind", [{}, {"widths": (0.015, 0.04)}, {"widths": (0.08, 0.15)}, {"noise_db": 0.3}], ids=str
)
def test_gaussians_on_a_floor_come_back_with_their_own_number(kind):
    exact = 0
    for seed in range(100):
        curve, truth = gaussians_on_a_floor(seed, **kind)
        fit = fit_gfm(curve)
        assert error_db(fit, curve) < 0.5
        exact += fit.n_components.item() == truth.sizes["component"]
    assert exact >= 90


def test_peaks_at_the_dense_end_of_a_logarithmic_grid():
    x = np.logspace(0, 4, 400)
    centers = x[[40, 120, 200, 280, 360]]
    truth = mixture([1, 0.01, 0.1, 1, 0.003, 1e-4], [*centers, 0], [*100 / centers**2, 0])
    fit = fit_gfm(curves(np.exp(log_components(truth, x)).sum(0), x), penalty=0)
    assert fit.n_components == 6
    assert fit.error_db < 0.05


def test_they_come_back_with_their_own_parameters():
    curve, truth = gaussians_on_a_floor(1)
    fit = fit_gfm(curve).dropna("component")
    fit, truth = fit.sortby("precision"), truth.sortby("precision")
    np.testing.assert_allclose(fit.weight, truth.weight, rtol=0.005)
    np.testing.assert_allclose(fit.precision, truth.precision, rtol=0.005)
    np.testing.assert_allclose(fit.center[1:], truth.center[1:], atol=0.05)


@pytest.mark.parametrize("solver", ["fast", "paper"])
def test_flat_and_idle_components_go(solver):
    curve = curves(0.1 + np.exp(-0.02 * (X - 30) ** 2))
    start = mixture([0.04, 0.03, 0.03, 1, 1e-9], [0, 50, 99, 31, 70], [0, 0, 0, 0.02, 0.1])
    fit = fit_gfm(curve, start=start, solver=solver, tolerance=1e-4)
    assert fit.n_components == 2
    assert fit.error_db < 0.1


def test_a_higher_price_or_penalty_keeps_fewer_components(power):
    default = fit_gfm(power).n_components.mean()
    assert fit_gfm(power, price=3).n_components.mean() < default - 3
    assert fit_gfm(power, penalty=30).n_components.mean() < default - 3


def test_a_target_is_reached_with_few_components(power):
    counts = []
    for target in 1.5, 3, 5:
        fit = fit_gfm(power, target_db=target, components=100)
        assert (error_db(fit, power) <= target).all()
        fewer = [
            fit_gfm(frame, components=int(count) - 1).error_db
            for frame, count in zip(power, fit.n_components, strict=True)
            if count > 1
        ]
        assert np.mean(np.greater(fewer, target)) > 0.9
        counts.append(fit.n_components.mean())
    assert counts[0] > counts[1] > counts[2]


def test_a_target_out_of_reach_uses_every_component(power):
    fit = fit_gfm(power, target_db=0.1, components=20)
    assert fit.n_components.mean() > 19.9
    assert fit.error_db.mean() <= fit_gfm(power, components=20).error_db.mean() + 0.01


@st.composite
def problems(draw):
    points = draw(st.integers(1, 70))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    logs = draw(arrays(float, points, elements=st.floats(-30, 30) | st.just(np.nan)))
    logs[0] = draw(st.floats(-30, 30))
    y = np.exp(logs + draw(st.sampled_from([0, 0.1, 3])) * rng.normal(size=points))
    x = np.arange(points) if draw(st.booleans()) else np.sort(rng.uniform(0, points, points))
    options = {
        "components": draw(st.integers(3, 40)),
        "penalty": draw(st.sampled_from([0, 0.01, 10])),
        "offset": draw(st.sampled_from([0, 0, 1e-3, 1])) * np.nanmax(y),
    }
    start = mixture(np.exp(rng.uniform(-40, 40, 3)), rng.uniform(-20, 90, 3), rng.uniform(0, 1, 3))
    return curves(y, x), options, draw(st.sampled_from([None, start]))


@settings(max_examples=150)
@given(problems())
def test_the_default_solver_never_ends_above_its_start(problem):
    curve, options, start = problem
    first = fit_gfm(curve, start=start, iterations=0, **options)
    fit = fit_gfm(curve, start=start, **options)
    again = fit_gfm(curve, start=fit, **options)
    values = [
        objective(f, curve, options["penalty"], options["offset"]) for f in (first, fit, again)
    ]
    assert values[1] <= values[0] * (1 + 1e-9) + 1e-9
    assert values[2] <= values[1] * (1 + 1e-9) + 1e-20


@settings(max_examples=150)
@given(problems(), st.sampled_from(SOLVERS))
def test_every_solver_reports_its_true_error(problem, solver):
    curve, options, start = problem
    options["offset"] *= solver != "em"
    fit = fit_gfm(curve, start=start, solver=solver, **options)
    assert 1 <= fit.n_components <= options["components"]
    assert 0 <= fit.tonality <= 1
    expected = error_db(fit, curve, options["offset"])
    assert fit.error_db == pytest.approx(expected, rel=1e-3, abs=0.01)


@pytest.mark.parametrize(
    ("solver", "penalty", "offset"),
    [*itertools.product(["fast", "paper"], [0, 5], [0, 3]), ("fast", 0, 1e9)],
)
def test_it_ends_where_scipy_does(solver, penalty, offset):
    def residuals(p):
        fit = mixture(np.exp(p[:3]), p[3:6], p[6:] ** 2)
        return np.r_[log_errors(fit, BUMPS, offset), np.sqrt(2 * penalty) * p[6:]] * (1 + offset)

    first = np.r_[np.log(START.weight), START.center, np.sqrt(START.precision)]
    best = optimize.least_squares(residuals, first, diff_step=1e-4).cost / (1 + offset) ** 2
    options = {"penalty": penalty, "offset": offset, "components": 3, "tolerance": 0}
    fit = fit_gfm(BUMPS, start=START, solver=solver, iterations=1000, **options)
    assert objective(fit, BUMPS, penalty, offset) == pytest.approx(best, rel=0.01, abs=0)


def algorithm_1(start, y, power, penalty):
    """One step, as the paper writes it, but with x centred on each component."""
    logs = log_components(start, X)
    relevances = np.exp(logs) / np.exp(logs).sum(0)
    rows = []
    for rho, mu, eta in zip(relevances, start.center.values, start.precision.values, strict=True):
        d = X - mu
        weighted = rho**power * np.array([d**0, 2 * eta * d, -(d**2)])
        target = -weighted @ np.log(y * rho) + [0, 0, penalty]
        h = weighted @ np.array([d**2, d, d**0]).T
        z = np.linalg.solve(h, target)
        if z[0] >= 0:
            shift = -z[1] / (2 * z[0])
            rows.append((np.exp(z[0] * shift**2 - z[2]), mu + shift, z[0]))
            continue
        (v, multiplier), *_ = np.linalg.lstsq(np.c_[-h[:, 2], [0, 0, 1]], target)
        rows.append(
            (np.exp(v if multiplier >= 0 else -target @ h[:, 2] / (h[:, 2] @ h[:, 2])), 0, 0)
        )
    return mixture(*np.transpose(rows))


@pytest.mark.parametrize(("solver", "power"), [("paper", 1), ("paper-squared", 2)])
@pytest.mark.parametrize(
    ("curve", "start", "penalty", "flats"),
    [
        (BUMPS, START, 0.5, 0),
        (curves(1 + ((X - 40) / 30) ** 2), mixture([1], [55], [0.01]), 0, 1),
        (curves(np.exp(-X / 30) + (X / 80) ** 4), mixture([1], [10], [0.05]), 0, 1),
    ],
)
def test_a_step_of_algorithm_1(solver, power, curve, start, penalty, flats):
    expected = algorithm_1(start, curve.values, power, penalty)
    fit = fit_gfm(curve, start=start, solver=solver, iterations=1, penalty=penalty, price=0)
    assert (expected.precision == 0).sum() == flats
    np.testing.assert_allclose(reconstruct(fit, X), reconstruct(expected, X), rtol=0.002)


def test_a_step_of_em():
    parts = np.exp(log_components(START, X))
    shares = BUMPS.values * parts / parts.sum(0)
    mass = shares.sum(1)
    mean = shares @ X / mass
    variance = shares @ X**2 / mass - mean**2
    fit = fit_gfm(BUMPS, start=START, solver="em", iterations=1).dropna("component")
    np.testing.assert_allclose(fit.weight, mass / np.sqrt(2 * np.pi * variance), rtol=1e-3)
    np.testing.assert_allclose(fit.center, mean, rtol=1e-3)
    np.testing.assert_allclose(fit.precision, 0.5 / variance, rtol=1e-3)


@pytest.mark.parametrize("solver", SOLVERS)
def test_each_frame_says_whether_it_converged(power, solver):
    assert fit_gfm(power, solver=solver).converged.mean() > 0.8
    assert not fit_gfm(power, solver=solver, iterations=1).converged.any()


def test_a_start_far_from_the_data_still_arrives():
    curve = curves(np.exp(-0.01 * (X - 60) ** 2))
    for start in mixture([1e-25], [5], [2]), mixture([1e25], [300], [1e-3]):
        assert fit_gfm(curve, start=start).error_db < 0.1
