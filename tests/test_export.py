import csv
import gzip
import io
import os
import shutil
from pathlib import PurePosixPath
from unittest.mock import Mock
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid

import gfmdask
from benchmarks.made_up import made_up_store
from gfmdask.errors import ChangedError, InputError, StoreError
from gfmdask.io.escaping import as_path, as_word
from gfmdask.io.store.reader import StoreReader
from gfmdask.results.exports import kaldi, one_file, per_recording
from gfmdask.results.exports.formats import FORMATS
from tests.reading import AWKWARD_IDS, command, rows_of, stored_segments

SIZES = {"phones": 7, "speech": 4}


@pytest.fixture(scope="module")
def expected(store):
    return stored_segments(store)


@pytest.fixture(scope="module")
def speech(expected):
    return expected[expected.label == "speech"]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    path = tmp_path_factory.mktemp("awkward") / "store"
    return made_up_store(path, AWKWARD_IDS, SIZES, broken="failed", later="pending")


def files_in(path):
    paths = sorted(path.rglob("*")) if path.is_dir() else [path]
    return {each.relative_to(path): each.read_bytes() for each in paths if each.is_file()}


def test_csv_and_parquet_hold_every_segment_exactly(store, expected, tmp_path):
    command("export", store, tmp_path / "a.csv")
    command("export", store, tmp_path / "a.parquet")
    assert (tmp_path / "a.csv").read_bytes().startswith(b"recording,tier,start,end,label\nhigh/")
    table = pd.read_csv(tmp_path / "a.csv", keep_default_na=False)
    assert rows_of(table) == rows_of(pd.read_parquet(tmp_path / "a.parquet")) == rows_of(expected)


def test_the_scoring_tool_reads_the_csv(store, corpus, common, tmp_path):
    gfmdask.export(store, tmp_path / "a.csv")
    tool = common.tool("score")
    scores = tool.score(tool.read(corpus / "reference.csv"), tool.read(tmp_path / "a.csv"))
    assert scores["phones"]["f1"] > 0.8
    assert scores["speech"]["error"] < 0.1


def test_praatio_and_praat_read_the_textgrids(store, expected, tmp_path):
    parselmouth = pytest.importorskip("parselmouth")
    call = parselmouth.praat.call
    command("export", store, tmp_path, "--format", "TextGrid", "--tiers", "phones,speech,changes")
    for name, rows in expected.groupby("recording"):
        path = str(tmp_path / f"{name}.TextGrid")
        grid, praat = textgrid.openTextgrid(path, True), parselmouth.read(path)
        assert grid.tierNames == ("phones", "speech", "changes")
        assert call(praat, "Get end time") == rows.end.max()
        for number, tier in enumerate(grid.tiers, 1):
            own = rows_of(rows[rows.tier == tier.name][["start", "end", "label"]])
            assert list(map(tuple, tier.entries)) == own
            assert call(praat, "Get number of intervals", number) == len(own)
            assert call(praat, "Get start time of interval", number, len(own)) == own[-1][0]
            assert call(praat, "Get label of interval", number, len(own)) == own[-1][2]


def test_pyannote_reads_the_rttm(store, speech, tmp_path):
    database = pytest.importorskip("pyannote.database.util")
    command("export", store, tmp_path / "a.rttm")
    found = [
        (name, segment.start, round(segment.end, 8), label)
        for name, annotation in database.load_rttm(tmp_path / "a.rttm").items()
        for segment, _, label in annotation.itertracks(yield_label=True)
    ]
    assert found == rows_of(speech.drop(columns="tier").round(8))


def test_crowsetta_reads_the_audacity_labels(store, expected, tmp_path):
    crowsetta = pytest.importorskip("crowsetta")
    command("export", store, tmp_path, "--format", "audacity")
    for (name, tier), rows in expected.groupby(["recording", "tier"]):
        path = tmp_path / f"{name}.{tier}.txt"
        table = pd.read_csv(path, sep="\t", header=None, keep_default_na=False)
        np.testing.assert_allclose(table[[0, 1]], rows[["start", "end"]], atol=1e-6)
        assert list(table[2]) == list(rows.label)
        if tier == "speech":  # Unlike Audacity, crowsetta refuses a label with no text.
            labels = crowsetta.formats.seq.AudSeq.from_file(path)
            assert list(
                zip(labels.start_times, labels.end_times, labels.labels, strict=True)
            ) == rows_of(table)


def test_lhotse_reads_the_supervisions_and_the_kaldi_segments(store, corpus, speech, tmp_path):
    lhotse = pytest.importorskip("lhotse")
    names = speech.recording.unique()
    (tmp_path / "wav.scp").write_text("".join(f"{each} {corpus}/{each}.wav\n" for each in names))
    command("export", store, tmp_path, "--format", "lhotse")
    command("export", store, tmp_path, "--format", "kaldi")
    recordings, from_kaldi, _ = lhotse.load_kaldi_data_dir(tmp_path, 16_000)
    supervisions = lhotse.load_manifest(tmp_path / "supervisions.jsonl.gz").to_eager()
    lhotse.validate_recordings_and_supervisions(recordings, supervisions)
    assert [each.id for each in supervisions] == [each.id for each in from_kaldi]
    assert {each.tier for each in supervisions} == {"speech"}
    for manifest in (supervisions, from_kaldi):
        assert [each.recording_id for each in manifest] == list(speech.recording)
        times = [(each.start, each.end) for each in manifest]
        np.testing.assert_allclose(times, speech[["start", "end"]], atol=1e-4)


@pytest.mark.parametrize("format", ["csv", "textgrid", "audacity", "rttm"])
def test_an_export_scores_perfectly_as_its_own_reference(store, format, tmp_path):
    done = gfmdask.export(store, f"{tmp_path}/out/", format=format)
    scores = gfmdask.evaluate(store, done.path, tier="speech")
    assert scores.tiers["speech"].total["error"] == pytest.approx(0, abs=1e-5)
    assert not scores.skipped


@pytest.mark.parametrize("format", [name for name in FORMATS if not FORMATS[name].cuts_audio])
def test_batches_change_nothing(awkward, format, tmp_path, monkeypatch):
    gfmdask.export(awkward, tmp_path / "whole", format=format)
    for module, name, size in [(one_file, "BATCH_ROWS", 50), (per_recording, "BATCH_ROWS", 5)]:
        monkeypatch.setattr(module, name, size)
    monkeypatch.setattr(one_file, "LINE_ROWS", 7)
    monkeypatch.setattr(kaldi, "BATCH_ROWS", 5)
    gfmdask.export(awkward, tmp_path / "cut", format=format)
    read = (lambda path: rows_of(pd.read_parquet(path))) if format == "parquet" else files_in
    assert read(tmp_path / "whole") == read(tmp_path / "cut")


def test_recordings_and_tiers_are_chosen(store, expected):
    options = "--recording", "low/*", "--recording", "high/take2", "--tiers", "changes, speech"
    lines = command("export", store, "-", "--format", "csv", *options).stdout.splitlines()
    wanted = expected[
        (expected.recording != "high/take1") & expected.tier.isin(["changes", "speech"])
    ]
    assert [tuple(line.split(",")[:2]) for line in lines[1:]] == rows_of(wanted.iloc[:, :2])


def test_csv_is_in_order_of_id_and_text_stays_text(awkward, tmp_path):
    result = command("export", awkward, tmp_path / "a.csv.gz")
    assert "1 failed and 1 pending" in result.stderr
    with gzip.open(tmp_path / "a.csv.gz", "rt", encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    guarded = {"=1+1", "'=1+1", "-x", "@y"}
    assert [(row[0], row[1], float(row[2])) for row in rows] == [
        ("'" * (name in guarded) + name, tier, start)
        for name, tier, start, _, _ in rows_of(stored_segments(awkward))
    ]


def test_ids_break_no_column_and_kaldi_is_sorted(awkward):
    def lines(format):
        options = "--format", format, "--tiers", "phones,speech"
        return command("export", awkward, "-", *options).stdout.splitlines()

    rttm, kaldi = lines("rttm"), lines("kaldi")
    assert {len(line.split()) for line in rttm} == {10}
    assert {len(line.split()) for line in kaldi} == {4}
    assert len({line.split()[0] for line in kaldi}) == len(rttm) == 9 * len(AWKWARD_IDS)
    assert kaldi == sorted(kaldi, key=str.encode)
    assert {unquote(line.split()[1]) for line in rttm + kaldi} == set(AWKWARD_IDS)
    ids = pd.read_json(io.StringIO("\n".join(lines("lhotse"))), lines=True).recording_id
    assert set(ids) == set(AWKWARD_IDS)


def test_no_id_leaves_the_folder(awkward, tmp_path):
    out = tmp_path / "deep" / "er" / "out"
    gfmdask.export(awkward, out, format="textgrid")
    assert len(files_in(out)) == len(files_in(tmp_path)) == len(AWKWARD_IDS)
    assert (out / "día" / "名前.TextGrid").exists()


@given(st.text(st.sampled_from("./\\% 2Ea\n\0é\u2028"), min_size=1))
def test_escapes_are_safe_and_can_be_undone(name):
    path = as_path(name)
    assert str(PurePosixPath(path)) == os.path.normpath(f"/in/{path}")[4:] == path
    assert unquote(path) == unquote(as_word(name)) == name
    assert len(as_word(name).split()) == 1


def test_no_folder_takes_the_name_of_another_ids_file():
    assert as_path("a.TextGrid/a.speech.txt/a.txt") == "a%2ETextGrid/a.speech%2Etxt/a.txt"


def test_existing_files_stay_unless_asked(store, tmp_path):
    (tmp_path / "low").mkdir()
    for name in ("a.csv", "low/take2.TextGrid", "notes.txt"):
        (tmp_path / name).write_text("mine")
    before = files_in(tmp_path)
    for arguments in ([tmp_path / "a.csv"], [tmp_path, "--format", "textgrid"]):
        assert "--overwrite" in command("export", store, *arguments, status=1).stderr
        assert files_in(tmp_path) == before
    command("export", store, tmp_path, "--format", "textgrid", "--overwrite")
    assert "ooTextFile" in (tmp_path / "low/take2.TextGrid").read_text()
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["a.csv", "--recording", "a b.wav"], 1, "its ids are like 'a b'"),
        (["a.csv", "--recording", "broken"], 1, "no results (failed): made up"),
        (["a.csv", "--recording", "z*"], 1, "no recording like"),
        (["a.csv", "--tiers", "changes"], 1, "it has: phones, speech"),
        (["a.xlsx"], 2, "--format must be one of"),
        (["a.json", "--format", "lhotse"], 2, "JSON lines"),
        (["-", "--format", "textgrid"], 2, "must be a folder"),
        (["memory://a.csv"], 1, "is a URL"),
    ],
)
def test_a_wrong_request_is_explained(awkward, arguments, status, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in command("export", awkward, *arguments, status=status).stderr
    assert not list(tmp_path.iterdir())


def test_the_store_is_no_place_for_an_export(awkward):
    with pytest.raises(InputError, match="is in the store"):
        gfmdask.export(awkward, awkward / "zarr.json", format="csv", overwrite=True)


@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 100)])
def test_a_damaged_store_leaves_the_old_file(awkward, damage, tmp_path):
    copy = shutil.copytree(awkward, tmp_path / "store")
    damage(copy / "segments/speech/end/c/0")
    (out := tmp_path / "a.csv").write_text("mine")
    with pytest.raises(StoreError, match=r"damaged|lacks"):
        gfmdask.export(copy, out, overwrite=True)
    assert out.read_text() == "mine"
    assert sorted(os.listdir(tmp_path)) == ["a.csv", "store"]


def test_an_export_that_a_run_overtakes_is_dropped(awkward, tmp_path, monkeypatch):
    monkeypatch.setattr(StoreReader, "check_current", Mock(side_effect=ChangedError("try again")))
    with pytest.raises(StoreError, match="try again"):
        gfmdask.export(awkward, tmp_path / "a.csv")
    assert not list(tmp_path.iterdir())
