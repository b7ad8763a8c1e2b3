"""`fit_gfm` and `reconstruct`: what they take, what they give, and the awkward curves."""

import dask
import numpy as np
import pytest
import soundfile
import soxr
import xarray as xr

from gfmdask import fit_gfm, reconstruct, spectrogram
from gfmdask.analysis.gfm.fit import GFM_VARIABLES
from gfmdask.errors import InputError, SettingsError
from gfmdask.io.synthetic import RATE, synthesise
from gfmdask.kernels.gfm.options import SOLVERS
from gfmdask.kernels.rounding import keep_bits
from tests.gfm_oracles import curves, error_db, gaussians_on_a_floor, log_components, mixture

pytestmark = pytest.mark.filterwarnings("error")
SECOND = np.arange(RATE) / RATE


@pytest.fixture(scope="module")
def speech():
    return synthesise(["low"], np.random.default_rng(0))[0][: 2 * RATE]


@pytest.fixture(scope="module")
def power(speech):
    return spectrogram(speech, RATE)[::4]


def as_stored(fit):
    kept = {each.name: keep_bits(fit[each.name].values, each.bits or 23) for each in GFM_VARIABLES}
    return fit.copy(data=kept)


def test_timit_is_fitted_within_its_bounds(data):
    files = sorted((data / "timit").glob("*/*.wav"))
    errors = np.concatenate([fit_gfm(spectrogram(*soundfile.read(f))).error_db for f in files])
    assert len(files) == 80
    assert errors.mean() <= 2.38
    assert errors.max() <= 4.5


SOUNDS = {
    "speech": lambda speech: (speech, RATE),
    "telephone": lambda speech: (soxr.resample(speech, RATE, 8000), 8000),
    "empty top band": lambda speech: (soxr.resample(speech[::2], 8000, RATE), RATE),
    "tone": lambda _: (np.sin(2 * np.pi * 440 * SECOND), RATE),
    "tone on a bin": lambda _: (np.sin(2 * np.pi * 1000 * SECOND), RATE),
    "chirp": lambda _: (np.sin(2 * np.pi * 3000 * SECOND**2), RATE),
    "clicks": lambda _: (1.0 * (np.arange(RATE) % 331 == 0), RATE),
    "constant": lambda _: (np.ones(RATE), RATE),
}


@pytest.mark.parametrize("sound", SOUNDS)
def test_the_error_can_be_recomputed_from_what_the_store_keeps(sound, speech):
    power = spectrogram(*SOUNDS[sound](speech))[::3]
    fit = fit_gfm(power)
    band, stored = power.sel(frequency=slice(power.frequency.bandwidth)), as_stored(fit)
    np.testing.assert_allclose(fit.error_db, error_db(fit, band), atol=0.002)
    np.testing.assert_allclose(stored.error_db, error_db(stored, band), atol=0.02)
    change = reconstruct(stored, band.frequency) / reconstruct(fit, band.frequency)
    assert abs(10 * np.log10(change)).max() < 0.02


def test_the_slots_are_sorted_and_then_empty(power):
    fit = fit_gfm(power, price=2)
    used = np.arange(40) < fit.n_components.values[:, None]
    assert not used.all()
    for name in "weight", "center", "precision":
        np.testing.assert_array_equal(np.isfinite(fit[name]), used)
    assert not (fit.center.diff("component") < 0).any()
    assert not (fit.precision < 0).any()
    xr.testing.assert_identical(fit.time, power.time)
    assert all(fit[name].attrs.keys() == {"units", "description"} for name in fit)


@pytest.mark.parametrize("options", [{"solver": name} for name in SOLVERS] + [{"target_db": 3}])
def test_a_frame_does_not_depend_on_its_neighbours(power, options):
    rng = np.random.default_rng(0)
    y = power.values[:30].astype(float)
    y[::3] = np.where(rng.random(y[::3].shape) < np.linspace(0, 1, 10)[:, None], np.nan, y[::3])
    y[1], y[4], y[7] = 0, 1e300, np.exp(-((np.arange(257) / 10) ** 2))
    together, order = fit_gfm(curves(y), **options), rng.permutation(30)
    xr.testing.assert_identical(fit_gfm(curves(y[order]), **options), together.isel(frame=order))
    alone = xr.concat([fit_gfm(curves(row), **options) for row in y], "frame")
    xr.testing.assert_identical(alone, together)


def test_dask_arrays_stay_lazy_and_give_the_same(power):
    stack = xr.concat([power, 2 * power], "take").transpose("frame", "frequency", "take")
    start = fit_gfm(power[0], components=5).drop_vars("time")
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        lazy = fit_gfm(stack.chunk(frame=7, frequency=100, take=1), start=start)
        lazy_curves = reconstruct(lazy.chunk(component=9), power.frequency)
    eager = fit_gfm(stack, start=start)
    assert eager.weight.dims == ("frame", "take", "component")
    xr.testing.assert_identical(lazy.compute(), eager)
    xr.testing.assert_identical(lazy_curves.compute(), reconstruct(eager, power.frequency))


def test_reconstruct_sums_the_gaussians(power):
    fit, x = fit_gfm(power), np.linspace(0, 8000, 1000)
    np.testing.assert_allclose(reconstruct(fit, x), np.exp(log_components(fit, x)).sum(1))


@pytest.mark.parametrize("scale", [1e-300, 1e-30, 1e30, 1e300])
def test_the_scale_of_the_data_only_scales_the_weights(power, scale):
    plain, scaled = fit_gfm(power), fit_gfm(power.astype(float) * scale)
    np.testing.assert_allclose(scaled.weight / scale, plain.weight, rtol=1e-3)
    np.testing.assert_allclose(scaled.error_db, plain.error_db, rtol=1e-3)


@pytest.mark.parametrize(("origin", "unit"), [(0, 1e-9), (1e12, 3), (-5, 1e12), (0, -1)])
def test_the_units_and_order_of_the_grid_do_not_matter(origin, unit):
    curve, _ = gaussians_on_a_floor(0)
    moved = curves(curve.values, origin + unit * curve.frequency.values).rename(frequency="x")
    fit = fit_gfm(moved[np.random.default_rng(0).permutation(400)], dim="x")
    expected = fit_gfm(curve)
    assert fit.n_components == expected.n_components
    np.testing.assert_allclose(
        reconstruct(fit, moved.x), reconstruct(expected, curve.frequency), 0.01
    )


def test_the_coordinate_need_not_be_a_dim(power):
    xr.testing.assert_identical(fit_gfm(power.swap_dims(frequency="bin")), fit_gfm(power))


def test_only_the_band_that_the_audio_has_is_fitted(speech):
    power = spectrogram(soxr.resample(speech, RATE, 8000), 8000)[::8]
    xr.testing.assert_identical(fit_gfm(power), fit_gfm(power[:, :129]))


@pytest.mark.parametrize("solver", SOLVERS)
def test_silence_and_gaps(solver):
    fit = fit_gfm(curves([[0.0, 0, np.nan], [np.nan] * 3]), solver=solver)
    assert fit.weight.isnull().all()
    np.testing.assert_array_equal(fit.n_components, [0, -1])
    np.testing.assert_array_equal(fit.converged, [True, False])
    for values in fit.error_db, fit.tonality, reconstruct(fit, [1])[:, 0]:
        np.testing.assert_array_equal(values, [0, np.nan])
    assert fit_gfm(curves(np.empty((0, 9)))).weight.shape == (0, 40)


def test_zeros_are_missing_unless_there_is_an_offset(power):
    holes = power.frequency % 1000 == 0
    xr.testing.assert_equal(fit_gfm(power.where(~holes, 0)), fit_gfm(power.where(~holes)))
    step = curves(1.0 * (np.arange(100) < 50))
    assert reconstruct(fit_gfm(step), 75).item() == pytest.approx(1, abs=1e-3)
    assert reconstruct(fit_gfm(step, offset=0.01), 75).item() < 1e-3


@pytest.mark.parametrize("points", [1, 2, 3, 16, 17, 1000])
def test_a_constant_is_one_flat_component(points):
    fit = fit_gfm(curves(np.full(points, 7))).dropna("component")
    assert fit.precision.values.tolist() == [0]
    assert fit.weight.item() == pytest.approx(7, rel=1e-3)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("initial", ["peaks", "even"])
@pytest.mark.parametrize("y", [[5], [1, 4], [3, 1, 2], [0, 0, 1, 0], [1, 1e6, 1, np.nan, 1]])
def test_fewer_points_than_parameters(y, initial, solver):
    fit = fit_gfm(curves(y), solver=solver, initial=initial)
    assert 1 <= fit.n_components <= len(y)
    assert np.isfinite(fit.dropna("component", how="all").to_dataarray()).all()
    assert fit.error_db == pytest.approx(error_db(fit, curves(y)), rel=1e-3, abs=0.002)


@pytest.mark.parametrize(
    ("power", "message"),
    [
        (curves([1, -0.5, 2]), "negative values, such as -0.5"),
        (curves([1, np.inf]), "infinite"),
        (curves([1j, 2]), "real numbers"),
        (curves([1, 2], [0, np.nan]), "finite numbers"),
        (curves([1, 2], ["a", "b"]), "finite numbers"),
        (curves([]), "0 points"),
        (xr.DataArray([1, 2], dims="x"), "no dim 'frequency'"),
        (curves([[1, 2]]).rename(frame="component"), "rename it"),
        (curves([1, 2]).assign_coords(weight=70), "'weight'.*rename it"),
        (np.ones(3), "DataArray"),
    ],
)
def test_bad_curves_are_named(power, message):
    with pytest.raises(InputError, match=message):
        fit_gfm(power)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (mixture([1], [0], [-1]), "0 or more"),
        (mixture([1], [np.nan], [1]), "finite centres"),
        (mixture([1] * 3, [0] * 3, [1] * 3), "3 components, but components = 2"),
        (mixture([1], [0], [1]).expand_dims(frame=2), "sizes"),
        (xr.Dataset(), "variables weight"),
    ],
)
def test_a_bad_start_is_named(start, message):
    with pytest.raises(InputError, match=message):
        fit_gfm(curves([1, 2]), start=start, components=2)


@pytest.mark.parametrize(
    "options",
    [{"components": 0}, {"k": 3}, {"solver": "em", "offset": 1}, {"solver": "em", "target_db": 1}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(SettingsError):
        fit_gfm(curves([1, 2]), **options)


def test_components_are_reconstructed_one_by_one_or_not_at_all():
    fit, x = mixture([1, 2], [0, 3], [0.5, 0.1]), np.arange(6.0).reshape(2, 3)
    second = reconstruct(fit.isel(component=1), x)
    np.testing.assert_allclose(second, 2 * np.exp(-0.1 * (x - 3) ** 2), rtol=1e-6)
    assert reconstruct(fit.isel(component=[]), [1, 2]).values.tolist() == [0, 0]


def test_wrong_arguments_of_reconstruct_are_named():
    power = curves([[1, 2]])
    fit = fit_gfm(power)
    for *arguments, cause in [(power, [1], "Dataset"), (fit, "x", "real"), (fit, power, "frame")]:
        with pytest.raises(InputError, match=cause):
            reconstruct(*arguments)
