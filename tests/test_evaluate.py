import csv
import json
import shutil
import tomllib

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

import gfmdask
from gfmdask.analysis.scoring import count_boundaries, count_speech
from gfmdask.cli.main import main
from gfmdask.errors import InputError
from gfmdask.io.store.reader import StoreReader
from gfmdask.results.scores.truth import read_truths

TAKE = "low/take1"
ticks = st.lists(st.integers(1, 60), unique=True, min_size=1, max_size=25).map(sorted).map(np.array)
spans = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)).map(sorted), max_size=6)


def found(store, tier, recording=TAKE):
    columns = StoreReader(store).segments(recording, tier, ["start", "end", "label"])
    return list(zip(*(column.tolist() for column in columns.values()), strict=True))


def write_csv(path, rows):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([("recording", "tier", "start", "end", "label"), *rows])
    return path


def write_rttm(path, turns):
    lines = (f"SPEAKER {TAKE} 1 {a} {b - a} <NA> <NA> {who} <NA> <NA>\n" for a, b, who in turns)
    path.write_text("".join(lines))
    return path


def tiling(starts):
    return {"start": np.array(starts), "end": np.array([*starts[1:], 1e6])}


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@given(ticks, ticks)
def test_the_matching_is_the_largest_one_to_one(reference, guesses):
    near = csr_array(np.abs(reference[:, None] - guesses) <= 2)
    windows = np.column_stack([reference, reference]) / 100
    counts = count_boundaries(windows, guesses / 100, np.array([[0, 1]]), 0.02)
    assert counts.hits == (maximum_bipartite_matching(near) >= 0).sum()


@given(spans, spans, spans)
def test_speech_time_agrees_with_counting_seconds(reference, guesses, covered):
    lists = reference, guesses, covered
    true, called, scored = ({t for a, b in each for t in range(a, b)} for each in lists)
    counts = count_speech(*(np.array(each, float).reshape(-1, 2) for each in lists))
    expected = scored & true, scored - true, scored & true - called, scored & called - true
    assert list(vars(counts).values()) == list(map(len, expected))


def test_it_agrees_with_the_independent_scorer(store, corpus, common):
    reader, score = StoreReader(store), common.tool("score")
    ours = {t: {id_: found(store, t, id_) for id_ in reader.recordings.index} for t in reader.tiers}
    expected = score.score(score.read(corpus / "reference.csv"), ours)
    for reference in (corpus, corpus / "reference.csv"):
        result = gfmdask.evaluate(store, reference)
        assert list(result.tiers) == ["phones", "speech", "changes"]
        for tier, scores in result.tiers.items():
            assert {key: scores.total[key] for key in expected[tier]} == pytest.approx(
                expected[tier]
            )


def test_only_the_time_that_the_reference_covers_is_scored(store, tmp_path):
    rows = [(TAKE, "phones", *row) for row in found(store, "phones")]
    reference = write_csv(tmp_path / "part.csv", rows[3:9] + rows[15:20])
    scores = gfmdask.evaluate(store, reference, tolerance=0.001).tiers["phones"]
    assert (scores.total["f1"], scores.total["reference"], scores.unlabelled) == (1, 11, 3)


def truth_of(store, reference, tier, chosen=()):
    truths, _ = read_truths(StoreReader(store), reference, [tier], tier, chosen, 0.1)
    return truths[tier].recordings[TAKE]


def test_a_change_may_lie_anywhere_between_two_speakers(store, tmp_path):
    turns = [(0.25, 0.5, "a"), (0.75, 1, "a"), (1.5, 2.5, "b"), (1.75, 2, "a"), (2.25, 3, "c")]
    truth = truth_of(store, write_rttm(tmp_path / "a.rttm", turns), "changes")
    assert truth.spans.tolist() == [[1, 1.5], [2.25, 2.5]]
    counts = truth.count(tiling([0, 0.1, 1.2, 1.4, 2.59]))
    assert (counts.hits, counts.reference, counts.found) == (2, 2, 4)


def test_a_tier_for_each_speaker(store, tmp_path):
    rows = [("s01", 0, 1, "hello"), ("s01", 1, 3, ""), ("s02", 0, 2, ""), ("s02", 2, 3, "hello")]
    reference = write_csv(tmp_path / "a.csv", [(TAKE, *row) for row in rows])
    assert truth_of(store, reference, "changes", ["s01", "s02"]).spans.tolist() == [[1, 2]]
    speech = truth_of(store, reference, "speech", ["s01", "s02"])
    assert (speech.spans.tolist(), speech.covered.tolist()) == ([[0, 1], [2, 3]], [[0, 3]])


@pytest.mark.parametrize("who", ["SP", "Pau", "speech"])
@pytest.mark.parametrize("form", ["rttm", "speakers", "talk"])
def test_a_speaker_may_be_named_like_a_pause(store, tmp_path, who, form):
    turns = [(0, 1, "ann"), (1.5, 2.5, who)]
    reference = write_csv(tmp_path / "a.csv", [(TAKE, form, *turn) for turn in turns])
    if (form, who) != ("talk", "speech"):  # Those are kinds of sound, of which one is speech.
        assert truth_of(store, reference, "speech").spans.tolist() == [[0, 1], [1.5, 2.5]]
    if who != "speech":
        assert truth_of(store, reference, "changes").spans.tolist() == [[1, 1.5]]


def test_a_speakers_own_tier_may_be_named_like_a_pause_or_be_blank(store, tmp_path):
    rows = [("SP", 0, 1, "hello"), ("NS", 2, 3, "speech"), ("mute", 0, 3, "")]
    reference, names = (
        write_csv(tmp_path / "a.csv", [(TAKE, *r) for r in rows]),
        ["SP", "NS", "mute"],
    )
    assert truth_of(store, reference, "changes", names).spans.tolist() == [[1, 2]]
    assert truth_of(store, reference, "speech", names).spans.tolist() == [[0, 1], [2, 3]]


def test_a_supervision_with_no_speaker_is_speech_by_someone_unknown(store, tmp_path):
    turns = [(0, {"speaker": "a"}), (0.75, {}), (1.5, {"speaker": "a"}), (2.25, {"speaker": "b"})]
    items = [{"recording_id": TAKE, "start": at, "duration": 0.5, **who} for at, who in turns]
    (reference := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, items)))
    assert len(truth_of(store, reference, "speech").spans) == 4
    counts = truth_of(store, reference, "changes").count(tiling([0, 2.1]))
    assert (counts.hits, counts.reference, counts.found) == (1, 1, 1)


@pytest.mark.parametrize("tier", ["words", "ctm", "mine"])
def test_the_word_speech_is_one_word_among_others(store, tmp_path, tier):
    words = ["sil", "free", "speech", "matters", ""]
    rows = [(TAKE, tier, index / 2, (index + 1) / 2, word) for index, word in enumerate(words)]
    truth = truth_of(store, write_csv(tmp_path / "a.csv", rows), "speech")
    assert truth.spans.tolist() == [[0.5, 1], [1, 1.5], [1.5, 2]]


def test_among_kinds_of_sound_only_speech_is_speech(store, tmp_path):
    rows = [(TAKE, "events", at, at + 1, kind) for at, kind in enumerate(["dog", "speech", "door"])]
    assert truth_of(store, write_csv(tmp_path / "a.csv", rows), "speech").spans.tolist() == [[1, 2]]


def test_points_are_boundaries_and_a_phones_states_are_not(store, tmp_path):
    (points := tmp_path / "take2.txt").write_text("0.5\t0.5\tH\n1.5\t1.5\tL\n")
    states = ["x^x-sil+a=x[2]", "x^x-sil+a=x[3]", "x^sil-a+x=x[2]", "x^sil-a+x=x[3]"]
    lines = [f"{n}000000 {n + 1}000000 {label}\n" for n, label in enumerate(states)]
    (tmp_path / "low").mkdir()
    (lab := tmp_path / "low/take1.lab").write_text("".join(lines))
    assert truth_of(store, lab, "speech").spans.tolist() == [[0.2, 0.4]]
    truth = truth_of(store, points.rename(tmp_path / "low/take1.txt"), "phones")
    counts = truth.count(tiling([0, 0.5, 1.5, 2.5]))
    assert (counts.hits, counts.reference, counts.found) == (2, 2, 3)


def test_an_rttm_covers_the_whole_recording_or_its_uem(store, tmp_path):
    reference = write_rttm(tmp_path / "a.rttm", [(1, 2, "s01")])
    duration = found(store, "speech")[-1][1]
    assert truth_of(store, reference, "speech").covered.tolist() == [[0, duration]]
    (tmp_path / "a.uem").write_text(f"{TAKE} 1 0.5 2.5\n")
    assert truth_of(store, reference, "speech").covered.tolist() == [[0.5, 2.5]]


@pytest.mark.parametrize(
    ("form", "name"),
    [("csv", "a.csv"), ("textgrid", "grids"), ("audacity", "tracks"), ("rttm", "a.rttm")],
)
def test_a_store_scores_perfectly_against_its_own_export(store, tmp_path, form, name):
    gfmdask.export(store, tmp_path / name, format=form)
    result = gfmdask.evaluate(store, tmp_path / name)
    assert "speech" in result.tiers
    assert not result.skipped
    for scores in result.tiers.values():
        assert (
            scores.total.get("hits") == scores.total.get("found") == scores.total.get("reference")
        )
        assert scores.total.get("error", 0) < 1e-3


def test_public_label_files_score_as_their_csv(data, tmp_path, client):
    for folder, name in [("timit", "dr1-fvmh0"), ("voxangeles", "ace"), ("meetings", "trn02.wav")]:
        store = tmp_path / f"{folder}.zarr"
        outputs = {"gfm": False, "spectrogram": False}
        gfmdask.run(data / folder / name, store, client=client, outputs=outputs)
        ((tier, expected),) = gfmdask.evaluate(store, data / folder / "reference.csv").tiers.items()
        beside = gfmdask.evaluate(store, data / folder).tiers[tier]
        assert beside.against != ["speech"]
        assert beside.total == pytest.approx(expected.total, abs=1e-3)


def test_references_that_match_nothing_are_reported(store, tmp_path):
    stray = [("nobody", "phones", 0, 1, "a"), ("take1", "phones", 0, 1, "a")]
    with pytest.raises(InputError, match="nobody: matches no recording"):
        gfmdask.evaluate(store, write_csv(tmp_path / "a.csv", stray))
    reference = write_csv(tmp_path / "a.csv", [*stray, (TAKE, "phones", 0, 0.1, "a")])
    assert "take1: matches 2 recordings" in command("evaluate", store, reference).stdout
    result = json.loads(command("evaluate", store, reference, "--json").stdout)
    assert list(result["skipped"]) == ["nobody", "take1"]
    assert result["tiers"]["phones"]["recordings"][TAKE]["recall"] is None


def test_tune_finds_the_sensitivity_that_made_the_reference(store, corpus, tmp_path, client):
    other = shutil.copytree(store, tmp_path / "other.zarr")
    manifest = corpus / "manifest.csv"
    gfmdask.run(manifest, other, client=client, overwrite=True, phones={"sensitivity": 4})
    ids = StoreReader(store).recordings.index
    rows = [(id_, "phones", *row) for id_ in ids for row in found(other, "phones", id_)]
    reference, output = write_csv(tmp_path / "a.csv", rows), tmp_path / "tuned.toml"
    printed = command("tune", store, reference, "--output", output, "--json").stdout
    tuning = json.loads(printed)["tiers"]["phones"]
    assert tuning["before"] == gfmdask.evaluate(store, reference).tiers["phones"].total
    assert tuning["before"]["f1"] < tuning["held_out"]["f1"] == 1
    assert tomllib.loads(output.read_text()) == {"phones": {"sensitivity": 4}}
    assert "--overwrite" in command("tune", store, reference, "--output", output).stderr


def test_a_held_out_recording_has_no_say_in_its_own_score(store, tmp_path):
    """One recording wants few boundaries and the other many, so each suffers the other's pick."""
    dense = [(TAKE, "phones", tick / 30, (tick + 1) / 30, "") for tick in range(90)]
    sparse = [("high/take1", "phones", *span, "") for span in [(0, 1), (1, 3)]]
    tuning = gfmdask.tune(store, write_csv(tmp_path / "a.csv", dense + sparse)).tiers["phones"]
    assert tuning.folds == [["high/take1"], [TAKE]]
    assert tuning.held_out["f1"] < tuning.curve["f1"].max() - 0.1
    alone = command("tune", store, write_csv(tmp_path / "a.csv", dense), "-o", tmp_path / "a.toml")
    assert "none can be held out" in alone.stdout
