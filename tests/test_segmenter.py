"""The costs and searches, against slow plain oracles, and the functions on a caller's features."""

import itertools
import tracemalloc

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from gfmdask import glrt, segment_features
from gfmdask.analysis.segmenting import segmenter
from gfmdask.analysis.segmenting.costs import Cost
from gfmdask.errors import InputError, SettingsError
from gfmdask.kernels.segment import searches
from gfmdask.kernels.segment.curve import prominences, window_sums
from gfmdask.settings.tiers import SegmenterSettings

COSTS, SEARCHES = ("ggd", "scale", "gaussian"), ("partition", "distbic")
seeds = st.integers(0, 2**32 - 1)


def changing(seed, size=3, lengths=(200, 350, 150, 300), ratio=4.0):
    """Noise whose scale goes up and down, and the rows at which it does."""
    rng = np.random.default_rng(seed)
    parts = [rng.normal(size=(n, size)) * ratio ** (i % 2) for i, n in enumerate(lengths)]
    return np.concatenate(parts), np.cumsum(lengths)[:-1]


def best_ggd(x):
    """SciPy's best log-likelihood over η and scale, for each γ of the segmenter."""

    def loss(log_eta, gamma):
        eta = np.exp(log_eta)
        scale = (np.mean(abs(x) ** gamma) / eta) ** (1 / gamma)
        return -(stats.gengamma.logpdf(abs(x), eta, gamma, scale=scale) - np.log(2)).sum()

    return -min(optimize.minimize_scalar(loss, args=(gamma,)).fun for gamma in (0.5, 1, 2))


def gaussian(x):
    return stats.multivariate_normal(x.mean(axis=0), np.cov(x.T, bias=True)).logpdf(x).sum()


def fixed_shape(x):
    scale = (np.sqrt(abs(x)).mean(axis=0) / 4) ** 2
    return stats.gengamma.logpdf(abs(x), 4, 0.5, scale=scale).sum()


ORACLES = {"ggd": lambda x: sum(map(best_ggd, x.T)), "scale": fixed_shape, "gaussian": gaussian}


@pytest.mark.parametrize("cost", COSTS)
def test_the_glrt_is_scipys(cost):
    x, _ = changing(0, lengths=(100, 100))
    curve, fit = glrt(x, cost=cost, window=40, spread=0.001), ORACLES[cost]
    for at in (20, 60, 100, 187):
        left, right = x[max(0, at - 40) : at], x[at : at + 40]
        expected = fit(left) + fit(right) - fit(np.concatenate([left, right]))
        assert curve[at].item() == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("eta", "gamma"), [(0.5, 2), (1, 1), (3, 0.5)])
def test_a_segment_has_its_ggd(eta, gamma):
    x = stats.gengamma.rvs(eta, gamma, scale=0.3, size=20_000, random_state=0)
    found = segment_features(x)
    assert found.sizes == {"segment": 1, "feature": 1}
    fitted = [found[name].item() for name in ("eta", "beta", "gamma")]
    assert fitted == pytest.approx([eta, 0.3**-gamma, gamma], rel=0.04)


@given(seeds, st.integers(1, 40), st.integers(1, 12))
def test_window_sums_are_a_convolution(seed, rows, width):
    x = np.random.default_rng(seed).normal(size=(rows, 1))
    expected = np.convolve(x[:, 0], np.ones(width))
    assert window_sums(x, width)[:, 0] == pytest.approx([0, *expected, 0])


@given(seeds, st.integers(1, 30))
def test_prominences_are_scipys(seed, reach):
    from scipy.signal import find_peaks

    curve = np.random.default_rng(seed).normal(size=80)
    peaks, found = find_peaks(curve, prominence=0, wlen=2 * reach + 1)
    ours = prominences(curve, reach)
    assert np.flatnonzero(ours).tolist() == peaks.tolist()
    assert ours[peaks] == pytest.approx(found["prominences"])


@given(seeds, st.sampled_from(COSTS), st.integers(1, 25))
def test_the_partition_is_the_best_of_all_subsets(seed, name, shortest):
    rng = np.random.default_rng(seed)
    cost, count = Cost(name, 2, 0.1), 8
    x = rng.normal(size=(count * 10, 2)) * rng.uniform(1, 4, count).repeat(10)[:, None]
    pieces, penalties = cost.sums(x, pool=10), rng.uniform(0, 8, count)

    def score(cuts):
        if np.diff([0, *cuts, count]).min() * 10 < shortest:
            return -np.inf
        return cost.log_likelihood(np.add.reduceat(pieces, [0, *cuts])).sum() - sum(penalties[cuts])

    places = np.arange(count + 1) * 10
    verdicts = searches.best_partition(cost.model, pieces, places, shortest, penalties, True)
    subsets = (cuts for n in range(count) for cuts in itertools.combinations(range(1, count), n))
    best = max(score(list(cuts)) for cuts in subsets)
    assert score(np.flatnonzero(verdicts)[1:].tolist()) == pytest.approx(best)


def test_distbic_gives_the_delta_bic_of_its_two_segments():
    x, _ = changing(1, lengths=(200, 300))
    found = segment_features(
        x, cost="gaussian", search="distbic", context=0, penalty=1, spread=0.001
    )
    _, cut = found.start.values
    gain = gaussian(x[:cut]) + gaussian(x[cut:]) - gaussian(x)
    penalty = 0.5 * 9 * np.log(500) * 500 / (500 - 3 - 1)
    assert found.delta_bic[1].item() == pytest.approx(gain - penalty, abs=0.1)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("cost", COSTS)
def test_any_cost_works_with_any_search(cost, search):
    x, cuts = changing(2)
    found = segment_features(x, cost=cost, search=search)
    assert found.start.values == pytest.approx([0, *cuts], abs=3)
    assert (found.delta_bic[1:] > 0).all()
    assert found.glrt[1:].values == pytest.approx(glrt(x, cost=cost)[found.start[1:].values].values)
    steady = np.random.default_rng(3).normal(size=(20_000, 3))
    assert segment_features(steady, cost=cost, search=search).sizes["segment"] == 1


def test_each_cost_sees_what_it_models():
    rng = np.random.default_rng(4)
    noise = rng.normal(size=(1000, 4))
    reshaped, correlated = noise.copy(), noise.copy()
    reshaped[500:] = rng.gamma(0.5, 1.15, (500, 4)) * np.sign(noise[500:])
    correlated[500:] = (noise[500:] + 3 * rng.normal(size=(500, 1))) / np.sqrt(10)
    assert segment_features(reshaped).start.values == pytest.approx([0, 500], abs=10)
    found = segment_features(correlated, cost="gaussian")
    assert found.start.values == pytest.approx([0, 500], abs=10)


@given(seeds, st.sampled_from(COSTS), st.sampled_from(SEARCHES), st.sampled_from([0, 3, 10]))
def test_blocks_give_what_one_piece_does(seed, cost, search, context):
    lengths = np.random.default_rng(seed).integers(5, 400, 12)
    x, _ = changing(seed, 2, lengths, ratio=2.5)
    options = {"cost": cost, "search": search, "context": context, "window": 10, "sensitivity": 2}
    whole = segment_features(x, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(segmenter, "BLOCK_VALUES", 1)
        xr.testing.assert_allclose(segment_features(x, **options), whole, rtol=1e-7)


@given(seeds, st.integers(1, 60), st.integers(1, 70), st.sampled_from(SEARCHES))
def test_segments_tile_any_features(seed, rows, window, search):
    x = np.random.default_rng(seed).choice([0, 0, 1, -3, 1e9, np.nan], (rows, 2))
    found = segment_features(x, window=window, search=search, sensitivity=50)
    assert [0, *found.end.values] == [*found.start.values, rows]
    assert (found.end - found.start >= min(rows, round(window / 2))).all()
    assert np.isfinite(found.delta_bic[1:]).all()
    assert np.isfinite(glrt(x, window=window)).all()


@pytest.mark.parametrize("cost", COSTS)
@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_units_do_not_matter(cost, scale):
    x, _ = changing(5)
    expected = segment_features(x, cost=cost).start
    xr.testing.assert_equal(segment_features(x * [scale, 1, 7], cost=cost).start, expected)


@pytest.mark.parametrize("cost", COSTS)
@pytest.mark.parametrize("value", [0, 3.3, np.nan])
def test_a_constant_is_one_segment(cost, value):
    assert segment_features(np.full((3000, 2), value), cost=cost).sizes["segment"] == 1


def test_a_loud_passage_does_not_drown_what_follows():
    x, cuts = changing(6)
    x[: cuts[0]] *= 1e12
    assert segment_features(x).start.values == pytest.approx([0, *cuts], abs=3)


def test_missing_rows_are_left_out():
    x, cuts = changing(7)
    x[::7, 1] = x[300:420] = np.nan
    assert segment_features(x).start.values == pytest.approx([0, *cuts], abs=3)


def test_labels_are_kept_whatever_the_order_of_dims():
    x, _ = changing(8)
    coords = {"sensor": list("abc"), "time": np.arange(len(x)) / 100}
    array = xr.DataArray(x.T, coords, ("sensor", "time")).chunk(time=300)
    found = segment_features(array)
    assert found.time.values == pytest.approx(segment_features(x).start.values / 100)
    assert found.sensor.values.tolist() == list("abc")
    xr.testing.assert_equal(glrt(array).time, array.time)


@pytest.mark.parametrize("search", SEARCHES)
def test_memory_does_not_grow_on_steady_noise(search):
    cost, peaks = Cost("scale", 20, 1), []
    settings = SegmenterSettings(search=search, window=5, prominence=0, penalty=5)
    noise = cost.sums(np.random.default_rng(9).normal(size=(3000, 20)))
    for steps in (30_000, 30_000, 300_000):
        tracemalloc.start()
        batches = segmenter.Segmenter(cost, settings).segments(lambda a, b: +noise[: b - a], steps)
        assert [len(batch["start"]) for batch in batches] == [1]
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


@pytest.mark.parametrize(
    ("features", "options", "error", "message"),
    [
        ([], {}, InputError, "real numbers"),
        (["a", "b"], {}, InputError, "real numbers"),
        ([[1, 2], [3]], {}, InputError, "one array"),
        (xr.Dataset(), {}, InputError, "Dataset"),
        ([1, np.inf], {}, InputError, "within"),
        ([1, 2], {"dim": "when"}, InputError, "no dim 'when'"),
        (np.ones((13, 5000)), {"cost": "gaussian"}, InputError, "Does time run along"),
        ([1, 2], {"cost": "l2"}, SettingsError, "cost"),
        ([1, 2], {"window": 0}, SettingsError, "window"),
    ],
)
def test_bad_input_is_named(features, options, error, message):
    for function in (glrt, segment_features):
        with pytest.raises(error, match=message):
            function(features, **options)


def test_a_far_offset_hides_no_change_from_the_gaussian():
    values = np.random.default_rng(0).normal(size=(600, 3)) * np.repeat([1, 5], 300)[:, None]
    ends = segment_features(values + 1e9, cost="gaussian").end.values
    assert ends == pytest.approx([300, 600], abs=2)


def test_dim_may_name_a_coordinate():
    values = np.random.default_rng(0).normal(size=(3, 200))
    features = xr.DataArray(values, {"second": ("row", np.arange(200) / 10)}, ("band", "row"))
    assert np.array_equal(glrt(features, dim="second"), glrt(features, dim="row"))
