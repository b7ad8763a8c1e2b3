"""`measure`, against slow arithmetic on the stored tracks and against published vowels."""

import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import gfmdask
from gfmdask.analysis.tracks.means import mean_of
from gfmdask.cli.main import main
from gfmdask.errors import GfmdaskError

IDS = ["high/take1", "low/take1", "low/take2"]


@pytest.fixture(scope="module")
def labelled(store, tmp_path_factory):
    """The store with random spans, some tiny, overlapping or past an end, and with points."""
    folder, rng, rows = tmp_path_factory.mktemp("measure"), np.random.default_rng(0), []
    for id_ in IDS:
        duration = gfmdask.open(store).recordings["duration"][id_]
        for tier, longest in ("mine", 0.4), ("label", 1.5), ("tones", 0):
            starts = [-0.1, duration - 0.01, duration + 0.1, *rng.uniform(0, duration, 17)]
            lengths = longest * rng.choice([0.01, 0.3, 1], 20)
            texts = rng.choice(["a", "a*", "ã", "i"], 20)
            rows += zip([id_] * 20, [tier] * 20, starts, starts + lengths, texts, strict=True)
    table = pd.DataFrame(rows, columns=["recording", "tier", "start", "end", "label"])
    table.to_csv(folder / "a.csv", index=False)
    gfmdask.import_labels(shutil.copytree(store, folder / "a.zarr"), folder / "a.csv")
    return gfmdask.open(folder / "a.zarr")


def value_at(track, time):
    if not 0 <= time < len(track) / 100:
        return np.nan
    line = np.interp(time * 100, np.arange(len(track)), track)
    return track[min(int(time * 100 + 0.5), len(track) - 1)] if np.isnan(line) else line


@pytest.mark.parametrize("tier", ["mine", "tones"])
def test_means_and_points_agree_with_slow_arithmetic(labelled, tier):
    table = gfmdask.measure(labelled, tier=tier, at=[0, 12.5, 100])
    tracks = {id_: labelled.tracks(id_).load() for id_ in IDS}
    assert table["f2"].notna().sum() > 10
    for row in table.to_dict("records"):
        own, start, end = tracks[row["recording"]], row["start"], row["end"]
        inside = (own.time.values >= start - 1e-9) & (own.time.values < end - 1e-9)
        for name in ("f0", "f2", "intensity_db"):
            values = pd.Series(own[name].values[inside], dtype=float)
            mean = values.mean()
            if name == "intensity_db":
                mean = 10 * np.log10((10 ** (values / 10)).mean())
            times = [(start + end) / 2, start, start + (end - start) / 8, end]
            middle, *points = (value_at(own[name].values, time) for time in times)
            found = [row[name + ending] for ending in ("", "_0", "_12_5", "_100")]
            expected = [mean if inside.any() else middle, *points]
            assert found == pytest.approx(expected, rel=1e-4, nan_ok=True)


def test_a_spans_moments_are_those_of_its_mean_spectrum():
    hertz, spectra = np.arange(50.0) * 100, np.random.default_rng(0).random((6, 50)) ** 8

    def moments(power):
        mean, variance, *shape = stats.rv_discrete(values=(hertz, power / power.sum())).stats(
            moments="mvsk"
        )
        return mean, np.sqrt(variance), *shape

    mean, decibels = mean_of("cog"), 10 * np.log10(spectra.sum(axis=1))
    weight, *terms = np.sum(mean.terms(decibels, *np.array(list(map(moments, spectra))).T), axis=1)
    found = mean.finish(*np.array(terms)[:, None] / weight)
    assert np.ravel(found) == pytest.approx(moments(spectra.sum(axis=0)))


def test_a_row_has_its_neighbours_its_holders_and_the_manifests_columns(labelled):
    table = gfmdask.measure(labelled, tier="mine").astype(object).fillna("none")
    for id_, own in table.groupby("recording"):
        assert own["previous_label"].tolist() == ["none", *own["label"][:-1]]
        assert own["next_label"].tolist() == [*own["label"][1:], "none"]
        assert set(own["speaker"]) == {labelled.recordings["speaker"][id_]}
        spans, points = (labelled.segments(id_, tier=tier) for tier in ("label", "tones"))
        for row in own.itertuples():
            middle = (row.start + row.end) / 2
            holders = spans.label[(spans.start <= middle) & (middle < spans.end)]
            within = points.label[(row.start <= points.start) & (points.start < row.end)]
            assert row.tier_label in (set(holders) or {"none"})
            assert row.tones == [*within, "none"][0]


def test_files_sql_and_a_cluster_give_the_same_table(labelled, tmp_path, client, monkeypatch):
    expected = gfmdask.measure(labelled, tier="mine", at=[20, 50, 80])
    sql = (
        "SELECT * EXCLUDE (tier, mine) FROM measures WHERE tier = 'mine' ORDER BY recording, start"
    )
    pd.testing.assert_frame_equal(labelled.query(sql)[list(expected)], expected)
    monkeypatch.setattr("gfmdask.results.measures.measure.BATCH_ROWS", 25)
    out = tmp_path / "a.parquet"
    assert gfmdask.measure(labelled, out, tier="mine", at=[20, 50, 80], client=client) == 60
    pd.testing.assert_frame_equal(pd.read_parquet(out), expected)
    words = ["measure", labelled.url, str(tmp_path / "a.csv"), "--tier=mine", "--at=20,50,80"]
    assert "60 span(s)" in CliRunner().invoke(main, words).stderr
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a.csv"), expected, check_dtype=False)
    assert "--overwrite" in CliRunner().invoke(main, words).stderr


@pytest.mark.parametrize(
    ("label", "kept"),
    [("a*", {"a*"}), ("[ai]", {"a", "i"}), (["a\u0303", "a?"], {"ã", "a*"})],
)
def test_labels_are_chosen_by_name_or_else_by_pattern(labelled, label, kept):
    assert set(gfmdask.measure(labelled, tier="mine", label=label)["label"]) == kept


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label": "a|i"}, "no label is like"),
        ({"at": 0.5}, "percentages"),
        ({"at": ["middle"]}, "percentages"),
        ({"out": "a.xlsx"}, "must end in"),
        ({"tier": "words"}, "no tier 'words'"),
    ],
)
def test_what_cannot_be_meant_is_refused(labelled, options, cause):
    with pytest.raises(GfmdaskError, match=cause):
        gfmdask.measure(labelled, **{"tier": "mine"} | options)


def test_f2_is_near_the_published_value(data, tmp_path, client):
    published, store = pd.read_csv(data / "vowels/formants.csv"), tmp_path / "a.zarr"
    published = published[published["point"] == "50%"].dropna(subset="f2")
    paths = [next(data.glob(f"vowels/{id_}.*")) for id_ in published["recording"][::3]]
    manifest = pd.DataFrame({"id": published["recording"][::3], "path": paths})
    manifest.to_csv(tmp_path / "a.csv", index=False)
    outputs = {"spectrogram": False, "tracks": True, "tiers": []}
    gfmdask.run(tmp_path / "a.csv", store, client=client, outputs=outputs)
    gfmdask.import_labels(store, data / "vowels/reference.csv", tiers="phones:vowels")
    both = gfmdask.measure(store, tier="vowels", at=50).merge(published, on="recording")
    assert len(both) == len(paths)
    assert (abs(both["f2_50"] / both["f2_y"] - 1) < 0.1).mean() > 0.96
