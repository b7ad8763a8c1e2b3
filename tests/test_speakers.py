"""The tiers `speakers` and `utterances`, and quality, in runs on real speech."""

import importlib
import re

import numpy as np
import pandas as pd
import pytest
import soxr
from click.testing import CliRunner

import gfmdask
from gfmdask.cli.main import main
from gfmdask.results.quality import NAMES

LEAN = {"spectrogram": False, "tiers": ["utterances"]}
BANK = "00d676d7058c49bb"


@pytest.fixture(scope="module")
def talk(common):
    return importlib.import_module("benchmarks.conversations")


@pytest.fixture(scope="module")
def sets(talk):
    bank = talk.labelled("calls/bank")
    call = bank[BANK]
    mix = call.mono().samples
    loud = (40 * mix / abs(mix).max()).clip(-1, 1) / 5
    named = {
        "bank": {name: each.mono() for name, each in bank.items()},
        "booking": {name: each.mono() for name, each in talk.labelled("calls/booking").items()},
        "stereo": bank,
        "timit": talk.from_timit(5, seed=7),
        "made": {
            "bleed": call._replace(samples=call.samples @ np.array([[1, 0.03], [0.3, 0.1]])),
            "ordinary": call._replace(samples=mix * [1, 0.4]),
            "faint": call._replace(samples=mix / 64),
            "copy": call,
            "clipped": call._replace(samples=loud),
            "upsampled": call._replace(samples=soxr.resample(mix, 8000, 22_050), rate=22_050),
            "silent": talk.Conversation(np.zeros((9000, 2)), 8000, []),
            "instant": talk.Conversation(np.ones((1, 1)), 8000, []),
        },
    }
    return {key: {f"{key}/{k}": v for k, v in each.items()} for key, each in named.items()}


@pytest.fixture(scope="module")
def folder(talk, sets, tmp_path_factory):
    everything = {name: each for named in sets.values() for name, each in named.items()}
    return talk.write(tmp_path_factory.mktemp("talk") / "corpus", everything)


@pytest.fixture(scope="module")
def talks(folder, client):
    summary = gfmdask.run(folder, folder.with_suffix(".zarr"), client=client, outputs=LEAN)
    assert not summary.failed
    return folder.with_suffix(".zarr")


def rows(store, tier, recording):
    sql = f"SELECT * FROM segments WHERE tier = '{tier}' AND recording = '{recording}'"
    return gfmdask.open(store).query(f"{sql} ORDER BY start")


@pytest.mark.parametrize(
    ("name", "confusion"), [("bank", 0.03), ("booking", 0.02), ("stereo", 0.003), ("timit", 0.03)]
)
def test_speakers_are_found_and_counted(talk, sets, talks, name, confusion):
    scores = talk.speaker_scores(sets[name], talk.found(talks, "speakers"))
    assert scores["confusion"] < confusion
    assert scores["coverage"] > 0.93
    assert scores["right_count"] >= 0.8


def test_evaluate_scores_the_turns_and_their_changes(folder, talks):
    result = gfmdask.evaluate(talks, folder / "reference.csv").tiers["speakers"]
    calls = result.recordings.filter(regex="^(bank|booking)/", axis=0)
    assert calls.f1.mean() > 0.88
    parts = result.total["miss"] + result.total["false_alarm"] + result.total["confusion"]
    assert result.total["der"] == pytest.approx(parts)
    assert 0 < parts < 0.3


def test_evaluate_gives_pyannotes_error_for_the_exported_rttm(talks, sets, tmp_path):
    metrics = pytest.importorskip("pyannote.metrics.diarization")
    load_rttm = pytest.importorskip("pyannote.database.util").load_rttm
    calls = sets["stereo"] | sets["booking"]
    with open(reference := tmp_path / "reference.rttm", "w") as file:
        for name, call in calls.items():
            for a, b, who in call.turns:
                print(f"SPEAKER {name} 1 {a} {b - a:.3f} <NA> <NA> {who} <NA> <NA>", file=file)
    gfmdask.export(talks, tmp_path / "found.rttm", tiers="speakers", recordings=calls)
    found, theirs = load_rttm(tmp_path / "found.rttm"), metrics.DiarizationErrorRate()
    for name, turns in load_rttm(reference).items():
        assert found[name].labels() == ["S1", "S2"]
        whole = metrics.Annotation().get_timeline().add(type(next(turns.itersegments()))(0, 1e4))
        theirs(turns, found[name], uem=whole)
    total = gfmdask.evaluate(talks, reference).tiers["speakers"].total
    assert total["der"] == pytest.approx(abs(theirs), abs=1e-4)
    assert total["confusion"] == pytest.approx(theirs["confusion"] / theirs["total"], abs=1e-4)


def test_talkers_keep_their_channels_through_bleed(talks):
    for tier in ("speakers", "utterances"):
        for name in ("made/copy", "made/bleed"):
            assert set(rows(talks, tier, name).set_index(["label", "channel"]).index) == {
                ("S1", 2),
                ("S2", 1),
            }
    overlapping = rows(talks, "speakers", "stereo/0002f70f7386445b")
    assert (overlapping.start.values[1:] < overlapping.end.values[:-1]).any()


@pytest.mark.parametrize("name", ["made/ordinary", "made/faint"])
def test_ordinary_stereo_and_gain_change_nothing(talks, name):
    turns, mono = rows(talks, "speakers", name), rows(talks, "speakers", f"bank/{BANK}")
    assert (turns.label.tolist(), set(turns.channel)) == (mono.label.tolist(), {0})
    np.testing.assert_allclose(turns[["start", "end"]], mono[["start", "end"]], atol=0.011)


def test_a_run_gives_what_the_function_does(sets, talks):
    call = sets["bank"][f"bank/{BANK}"]
    for tier in ("speakers", "utterances"):
        direct = gfmdask.segment(call.samples[:, 0], call.rate, tier=tier).to_dataframe()
        stored = rows(talks, tier, f"bank/{BANK}")[direct.columns]
        assert direct.values.tolist() == stored.values.tolist()


def test_one_side_of_a_call_stays_one_speaker(sets):
    sides = (side for call in sets["stereo"].values() for side in call.samples.T)
    labels = [set(gfmdask.segment(side, 8000, tier="speakers").label.values) for side in sides]
    assert labels.count({"S1"}) >= 11


def test_the_count_comes_from_the_flag_or_the_manifest(folder, borrowed_cluster, tmp_path):
    counts = {f"bank/{BANK}": "", "made/copy": 4, "made/bleed": 1, "made/silent": 2}
    table = pd.DataFrame({"id": list(counts), "speakers": list(counts.values())})
    table.assign(path=[folder / f"{name}.wav" for name in counts]).to_csv(
        tmp_path / "m.csv", index=False
    )
    paths = [str(tmp_path / name) for name in ("m.csv", "m.zarr")]
    flags = ["--no-spectrogram", "--no-features", "--tiers", "utterances", "--speakers", "3"]
    assert CliRunner().invoke(main, ["run", *paths, *flags]).exit_code == 0
    assert [rows(paths[1], "speakers", name).label.nunique() for name in counts] == [3, 4, 1, 0]
    # With no features, utterances and recordings keep their quality, and other spans have none.
    assert rows(paths[1], "utterances", "made/copy").snr_db.min() > 10
    assert rows(paths[1], "speakers", "made/copy").snr_db.isna().all()


def test_utterances_hold_one_speaker_and_most_of_the_speech(talk, sets, talks):
    said = talk.found(talks, "utterances")
    mixed, longest, kept = talk.utterance_scores(sets["bank"] | sets["booking"], said)
    assert (mixed < 0.04, longest <= 30, kept > 0.9) == (True, True, True)


def test_a_spans_quality_is_that_of_its_samples(sets, talks):
    samples = sets["made"]["made/copy"].samples
    for tier in ("speech", "speakers", "utterances"):
        spans = rows(talks, tier, "made/copy")
        for span in spans[(spans.duration > 1) & (spans.level_db > -60)].itertuples():
            cut = samples[round(span.start * 8000) : round(span.end * 8000)]
            own = cut if pd.isna(span.channel) else cut[:, int(span.channel) - 1]
            assert span.peak_db == pytest.approx(20 * np.log10(abs(cut).max()), abs=0.1)
            assert span.level_db == pytest.approx(10 * np.log10(own.var()), abs=0.3)
            assert np.isnan(span.snr_db) == (span.label == "nonspeech")


def test_sql_and_the_report_find_the_faulty_recordings(talks, tmp_path):
    def where(condition):
        return set(
            gfmdask.open(talks).query(f"SELECT * FROM recordings WHERE {condition}").recording
        )

    assert where("clipped > 0.001") == {"made/clipped"}
    assert where("bandwidth < 0.3 * rate") == {"made/upsampled"}
    assert where("snr_db IS NULL") == {"made/silent", "made/instant"}
    assert where("music > 0.2") == set()
    assert set(NAMES) < set(gfmdask.open(talks).query("SELECT * FROM recordings"))
    gfmdask.write_report(talks, tmp_path / "report.html", samples=0)
    page = re.sub(r"(<[^>]*>|\s)+", " ", (tmp_path / "report.html").read_text("utf-8"))
    assert "are clipped 1 made/clipped " in page
    assert "as after upsampling 1 made/upsampled " in page
    assert f"copies of one another 2 made/copy stereo/{BANK} " in page
    seconds = rows(talks, "speakers", "made/copy").groupby("label").duration.sum()
    assert f"made/copy S1 {seconds.S1:.3g} s, S2 {seconds.S2:.3g} s" in page


def test_snr_is_that_of_the_mix(common, client, tmp_path):
    paths = sorted((common.mixes() / "noisy").glob("dr[15]-f*.flac"))
    gfmdask.run(paths, tmp_path / "s.zarr", client=client, outputs=LEAN)
    found = gfmdask.open(tmp_path / "s.zarr").query("SELECT recording, snr_db FROM recordings")
    truth = found.recording.str.extract(r"(\d+)dB")[0].astype(int)
    assert set(truth) == {0, 10, 20}
    np.testing.assert_allclose(found.snr_db, truth, atol=2)
