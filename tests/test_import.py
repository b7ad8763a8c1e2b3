"""Labels go into a store, stay there, and come out as they were."""

import csv
import json
import shutil
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
import soundfile
from pympi import Elan

import gfmdask
from gfmdask.errors import InputError
from gfmdask.io.references import Labels, read_label_file
from gfmdask.io.references.textgrid import write_textgrid
from tests.reading import command
from tests.stores import write_take, write_takes
from tests.test_label_files import labelled, praats_rows

TIERS = [
    Labels.of("A - words/x", [(0, 0.25, ""), (0.25, 1, 'item [1] "=é"\nb'), (1, 1.5, "@")]),
    Labels.of("tones", [(0.5, 0.5, "H*"), (1.25, 1.25, "L%")]),
    Labels.of("empty", [], is_points=True),
]
LEAN = {"spectrogram": False, "gfm": False, "tiers": ["speech"]}


def rows(store, tier, recording):
    table = gfmdask.open(store).segments(recording, tier=tier)
    return list(table[["start", "end", "label"]].itertuples(index=False, name=None))


@pytest.fixture(scope="module")
def original(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("import")
    gfmdask.run(
        write_takes(folder / "audio", "abc"), folder / "a.zarr", client=client, outputs=LEAN
    )
    for name in ("a", "b", "stray"):
        (folder / f"audio/{name}.TextGrid").write_text(write_textgrid(TIERS, 1.5), "utf-8")
    printed = command("import", folder / "a.zarr", folder / "audio").stdout
    assert "tones: 4 point(s) in 2 recording(s)" in printed
    assert "stray.TextGrid: matches no recording" in printed
    return folder


@pytest.fixture(scope="module")
def parts(tmp_path_factory, client):
    """Both channels of two parts of one file, each with a label from one RTTM file."""
    folder = tmp_path_factory.mktemp("parts")
    soundfile.write(folder / "call.wav", np.random.default_rng(0).normal(0, 0.1, (32_000, 2)), 8000)
    (folder / "a.csv").write_text("id,path,offset,duration\nx,call.wav,0,2\ny,call.wav,2,2\n")
    turns = [(1, 0.25), (2, 0.5), (1, 2.75), (2, 3)]
    (folder / "a.rttm").write_text("".join(f"SPEAKER call {c} {t} 0.5 x x a\n" for c, t in turns))
    store, outputs = folder / "a.zarr", LEAN | {"tiers": []}
    gfmdask.run(
        folder / "a.csv", store, client=client, outputs=outputs, audio={"channels": "split"}
    )
    gfmdask.import_labels(store, folder / "a.rttm", tiers="rttm:mine")
    starts = gfmdask.open(store).segments().set_index("recording")["start"].to_dict()
    assert starts == {"x-ch1": 0.25, "x-ch2": 0.5, "y-ch1": 0.75, "y-ch2": 1}
    return store


@pytest.fixture
def mine(original, tmp_path):
    return shutil.copytree(original / "a.zarr", tmp_path / "a.zarr")


@pytest.mark.parametrize("form", ["textgrid", "eaf"])
def test_tiers_come_out_as_they_went_in(mine, tmp_path, form):
    gfmdask.export(mine, tmp_path / "out", format=form)
    a, _, c = (read_label_file(str(path)).tiers for path in sorted((tmp_path / "out").iterdir()))
    assert [(t.name, t.is_points, t.rows) for t in a[1:]] == [
        (t.name, t.is_points, t.rows) for t in TIERS
    ]
    assert [tier.name for tier in c] == ["speech"]


def test_audacity_labels_keep_their_tiers_names(mine, tmp_path):
    gfmdask.export(mine, tmp_path / "out", format="audacity", tiers=["tones", "A - words/x"])
    done = gfmdask.import_labels(mine, tmp_path / "out")
    assert ({name: tier.replaced for name, tier in done.tiers.items()}, done.skipped) == (
        {"A - words/x": 2, "tones": 2},
        {},
    )
    assert rows(mine, "tones", "a") == TIERS[1].rows


def test_importing_again_replaces_only_the_recordings_that_are_named(mine, tmp_path):
    (tmp_path / "a.csv").write_text("recording,start,end,label\nb,1,1,H\nc,0.1,0.1,L\n")
    done = json.loads(
        command("import", mine, tmp_path / "a.csv", "--tier", "csv:tones", "--json").stdout
    )
    assert done["tiers"]["tones"] == {"recordings": 2, "replaced": 1, "rows": 2, "points": True}
    assert [rows(mine, "tones", id_) for id_ in "abc"] == [
        TIERS[1].rows,
        [(1, 1, "H")],
        [(0.1, 0.1, "L")],
    ]
    assert rows(mine, TIERS[0].name, "b") == TIERS[0].rows


def test_a_computed_tier_is_never_replaced(mine, tmp_path):
    before = rows(mine, "speech", "a")
    (tmp_path / "a.csv").write_text("tier,start,end,label\nspeech,0,1,speech\nmy notes,0,1,x\n")
    with pytest.raises(InputError, match="--tier speech:my_speech --tier 'my notes'"):
        gfmdask.import_labels(mine, tmp_path / "a.csv")
    assert "my notes" not in gfmdask.open(mine).tiers
    gfmdask.import_labels(mine, tmp_path / "a.csv", tiers="speech:my_speech")
    assert rows(mine, "speech", "a") == before
    from_file = gfmdask.evaluate(mine, tmp_path / "a.csv").tiers["speech"]
    for reference in (None, mine):
        assert gfmdask.evaluate(mine, reference).tiers["speech"].total == from_file.total


def test_labels_outlast_runs_and_are_flagged_when_the_audio_changes(
    original, mine, tmp_path, client
):
    audio = shutil.copytree(original / "audio", tmp_path / "audio")
    gfmdask.run(audio, mine, client=client)
    write_take(audio / "a.wav", 9, seconds=2)
    gfmdask.run(audio, mine, client=client, overwrite=True, speech={"sensitivity": 2})
    assert [rows(mine, "tones", id_) for id_ in "ab"] == [TIERS[1].rows] * 2
    assert gfmdask.open(mine).recordings["caveats"].tolist() == ["labels_older_than_audio", "", ""]
    assert "1 recording(s) has changed" in gfmdask.export(mine, tmp_path / "a.csv").note
    gfmdask.import_labels(mine, audio / "a.TextGrid")
    assert gfmdask.open(mine).recordings["caveats"].tolist() == ["", "", ""]


def test_the_gaps_between_words_are_no_utterances(mine, tmp_path):
    done = command("export", mine, "-", "--format", "rttm", "--tier", TIERS[0].name)
    assert [line.split()[3] for line in done.stdout.splitlines()] == ["0.25", "1"] * 2


def test_public_label_files_go_in_and_come_out(data, tmp_path, client):
    with open(data / "labels/expected.csv") as file:
        files = [row for row in csv.DictReader(file) if "manifest" not in row["form"]]
    files = {row["file"]: row for row in files if row["last_end"] and "reco2dur" not in row["file"]}
    read = {name: read_label_file(str(data / "labels" / name)) for name in files}
    (tmp_path / "audio").mkdir()
    for name, file in read.items():
        rate = 16_000 if file.tiers[0].in_samples else 1000
        for id_ in {tier.recording or file.stem for tier in file.tiers}:
            silence = np.zeros(int(float(files[name]["last_end"]) * rate * 0.7) + 1, np.int16)
            soundfile.write(tmp_path / f"audio/{id_}.wav", silence, rate)
    store, outputs = tmp_path / "a.zarr", LEAN | {"tiers": []}
    gfmdask.run(tmp_path / "audio", store, client=client, outputs=outputs | {"tracks": False})
    gfmdask.import_labels(store, data / "labels")
    gfmdask.import_labels(store, data / "labels/lhotse/kaldi/segments")
    for form in ("parquet", "textgrid", "eaf"):
        gfmdask.export(store, f"{tmp_path}/out/", format=form)
    stored = pd.read_parquet(tmp_path / "out/segments.parquet")
    assert len(stored) == sum(int(row["entries"]) for row in files.values())
    expected = defaultdict(list)
    for file in read.values():
        for tier in file.tiers:
            scale = 16_000 if tier.in_samples else 1
            timed = ((start / scale, end / scale, text) for start, end, text in labelled([tier]))
            expected[tier.recording or file.stem] += timed
    for id_, own in expected.items():
        assert praats_rows(tmp_path / f"out/{id_}.TextGrid")[0] == sorted(own), id_
        elan = Elan.Eaf(tmp_path / f"out/{id_}.eaf")
        found = [row for tier in elan.tiers for row in elan.get_annotation_data_for_tier(tier)]
        assert sorted((row[0], row[2]) for row in found if row[2]) == sorted(
            (round(start * 1000), text) for start, _, text in own
        ), id_


@pytest.mark.parametrize("form", ["textgrid", "eaf", "audacity", "csv", "rttm", "lhotse"])
def test_channels_of_parts_of_a_file_get_their_own_exports_back(parts, tmp_path, form):
    store = shutil.copytree(parts, tmp_path / "a.zarr")
    gfmdask.export(store, f"{tmp_path}/out/", format=form, tiers="mine")
    name = {"rttm": "rttm", "lhotse": "jsonl"}.get(form, "mine")
    assert not gfmdask.import_labels(store, tmp_path / "out", tiers={name: "back"}).skipped
    for id_ in gfmdask.open(store):
        assert [row[:2] for row in rows(store, "back", id_) if row[2]] == [
            row[:2] for row in rows(store, "mine", id_)
        ]
