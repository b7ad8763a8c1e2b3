import csv

import numpy as np
import pandas as pd
import pytest

from gfmdask.errors import InputError
from gfmdask.io.escaping import as_path
from gfmdask.io.references import read_label_file, read_reference
from gfmdask.io.references.roles import choose_tiers
from gfmdask.io.references.textgrid import read_textgrid

TIERS = ("phones", "speech", "changes")
GRID = """File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n2\n<exists>\n1
"IntervalTier"\n"phones"\n0\n2\n2\n0\n0.125\n"é"\n0.125\n2\n"b\""""


def recordings(*ids, rate=16_000):
    columns = {"status": "ok", "duration": 2.0, "rate": rate}
    return pd.DataFrame({"path": [f"/audio/{id_}.wav" for id_ in ids], **columns}, index=list(ids))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_public_label_files(data):
    with open(data / "labels/expected.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["last_end"]]
    checked = 0
    for row in rows:
        if row["file"].endswith("reco2dur") or row["form"].startswith("manifest"):
            continue
        tiers = read_label_file(str(data / "labels" / row["file"])).tiers
        last = max(labels.spans.max() / (16_000 if labels.in_samples else 1) for labels in tiers)
        assert last == pytest.approx(float(row["last_end"]), abs=1e-6), row["file"]
        assert sum(len(labels.labels) for labels in tiers) == int(row["entries"]), row["file"]
        checked += 1
    assert checked == 23
    with pytest.raises(InputError, match="two times"):
        read_label_file(str(data / "labels/nnmnkwii/phrase01.lab"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.TextGrid", GRID),
        ("a.PHN", "0 2000 é\n2000 32000 b\n"),
        ("a.lab", "0 1250000 é -3.5\n1250000 20000000 b -1\n"),
        ("a.lab", "0 0.125 é\n0.125 2 b\n"),
        ("a.lab", "signal a\nnfields 1\n#\n\t0.125\t125\té\n\t2.0\t125\tb\n"),
        ("a.txt", "0,000\t0,125\té\n\\\t10\t20\n0,125\t2,000\tb\n"),
        ("a.csv", "Labels\n\nStart (ms);End (ms);Label\n125;2000;b\n0;125;é\n;;\n"),
        ("all.csv", "recording,start,duration,label\na.wav,0,0.125,é\na.wav,0:00.125,1.875,b\n"),
        ("all.rttm", "SPEAKER a 1 0 .125 <NA> <NA> é <NA>\nSPEAKER a 1 .125 1.875 <NA> <NA> b"),
        ("all.csv", "recording,tier,start,end,label\nA,Mine,0,0.125,é\n./a.wav,mine,.125,2,b\n"),
        ("all.ctm", ";; aligned\na 1 0 0.125 é\na 1 0.125 1.875 b 0.9\n"),
    ],
    ids=lambda value: value[:8],
)
def test_every_format_gives_the_same_labels(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))
    for location in (tmp_path, tmp_path / name):
        (by_id,) = read_reference(location, recordings("a", "b")).tiers.values()
        assert by_id["a"].spans.tolist() == [[0, 0.125], [0.125, 2]]
        assert by_id["a"].labels == ["é", "b"]


@pytest.mark.parametrize(("rate", "end"), [(8000, 16_000), (8000, 32_000), (48_000, 96_000)])
def test_samples_are_at_the_rate_of_the_audio_or_of_timit(tmp_path, rate, end):
    write(tmp_path, {"a.phn": f"0 {end // 2} a\n{end // 2} {end} b\n"})
    labels = read_reference(tmp_path, recordings("a", rate=rate)).tiers["phn"]["a"]
    assert labels.spans.tolist() == [[0, 1], [1, 2]]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "0\t1\ta\n1\tx\tb\n", "line 2: 'x' is not a time"),
        ("a.lab", "0 1 a\n2 1.5 b\n", "line 2 ends at 1.5, before it starts"),
        ("a.csv", "start,end\n0,nan\n", "line 2: 'nan' is not a time"),
        ("a.csv", 'start,end\n0,0.5\n0.5,"1,500"\n', "line 3: the comma"),
        ("a.rttm", "SPEAKER a 1 0\n", "line 1 has too few fields"),
        ("a.TextGrid", "ooBinaryFile", "Save as text file"),
        ("a.TextGrid", GRID[:-10], "cut short in tier 1"),
        ("a.TextGrid", GRID + '\n2\n3\n"c"', "more than its sizes say"),
        ("a.eaf", "<ANNOTATION_DOCUMENT", "not a whole ELAN file"),
    ],
)
def test_a_faulty_file_names_itself_and_the_cause(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_reference(write(tmp_path, {name: text}), recordings("a"))


def test_files_are_matched_by_path_and_the_rest_are_reported(tmp_path):
    labels = "0 0.1 a\n0.1 0.2 b\n"
    names = ["x/sa1", "y/SA1", "sx2", "z/sa1", "sa1", "x/failed"]
    write(tmp_path, {f"{name}.lab": labels for name in names})
    write(tmp_path, {"x/long.lab": "0 900.5 a", "x/sa1.txt": "0 32000 She had", "y/mute.lab": "hi"})
    table = recordings("x/sa1", "y/sa1", "y/sx2", "x/long", "x/failed", "y/mute")
    table.loc["x/failed", "status"] = "failed"
    reference = read_reference(tmp_path, table)
    assert {tier: sorted(by_id) for tier, by_id in reference.tiers.items()} == {
        "lab": ["x/sa1", "y/sa1", "y/sx2"]
    }
    reasons = {
        "sa1": "2 recordings",
        "z/sa1": "no recording",
        "x/long": "units",
        "x/failed": "fail",
    }
    reasons["y/mute"] = "no labels"
    assert len(reference.skipped) == len(reasons)
    assert all(reason in reference.skipped[f"{name}.lab"] for name, reason in reasons.items())
    assert list(read_reference(tmp_path / "y/SA1.lab", table).tiers["lab"]) == ["y/sa1"]


def test_labels_beside_the_audio_find_a_manifests_id(tmp_path):
    table = recordings("utt1", "a").assign(path=[f"{tmp_path}/a.wav", f"{tmp_path}/b.wav"])
    reference = read_reference(write(tmp_path, {"a.TextGrid": GRID}), table)
    assert list(reference.tiers["phones"]) == ["utt1"]


@pytest.mark.parametrize(
    ("name", "text", "asked", "chosen", "plan"),
    [
        ("a.TextGrid", GRID, [], [], {"phones": ["phones"]}),
        ("a.TextGrid", GRID, ["speech"], [], {"speech": ["phones"]}),
        ("a.TextGrid", GRID.replace("phones", "mine"), ["phones"], ["Mine"], {"phones": ["mine"]}),
        ("a.lab", "0 0.1 a\n0.1 0.2 b", [], [], {"phones": ["lab"]}),
        ("a.lab", "0 0.1 speech", [], [], {"speech": ["lab"]}),
        ("a.rttm", "SPEAKER a 1 0 1 x x ann", [], [], {"speech": ["rttm"], "changes": ["rttm"]}),
        ("a.rttm", "SPEAKER a 1 0 1 x x speech", [], [], {"speech": ["rttm"]}),
    ],
)
def test_which_tier_is_scored_against_which(tmp_path, name, text, asked, chosen, plan):
    reference = read_reference(write(tmp_path, {name: text}), recordings("a"))
    assert choose_tiers(reference, asked, chosen, TIERS) == plan


def test_an_unclear_tier_is_not_guessed(tmp_path):
    write(tmp_path, {"a.TextGrid": GRID.replace("phones", "words")})
    reference = read_reference(tmp_path, recordings("a"))
    assert np.array_equal(reference.tiers["words"]["a"].spans[:, 1], [0.125, 2])
    with pytest.raises(InputError, match=r"'words'.*--reference-tier"):
        choose_tiers(reference, [], [], TIERS)
    with pytest.raises(InputError, match="no tier 'phones', only 'words'"):
        choose_tiers(reference, [], ["phones"], TIERS)


def test_a_textgrid_may_start_before_zero_and_hold_exponents(tmp_path):
    praat = pytest.importorskip("parselmouth").praat
    grid = praat.call("Create TextGrid", -0.5, 1, "phones", "")
    for time in (6.25e-5, 0.5):
        praat.call(grid, "Insert boundary", 1, time)
    grid.save(str(tmp_path / "take.TextGrid"))
    (labels,) = read_textgrid((tmp_path / "take.TextGrid").read_text(), "")
    assert labels.spans.tolist() == [[-0.5, 6.25e-5], [6.25e-5, 0.5], [0.5, 1]]


def test_ids_that_an_export_encoded_are_told_apart(tmp_path):
    lines = [f"SPEAKER {name} 1 0 1 x x ann\n" for name in ("a%20b", "a_b", "%2520")]
    write(tmp_path, {"all.rttm": "".join(lines)})
    reference = read_reference(tmp_path, recordings("a b", "a_b", "%20"))
    assert set(reference.tiers["rttm"]) == {"a b", "a_b", "%20"}


def test_a_missing_reference_is_called_missing(tmp_path):
    with pytest.raises(InputError, match=r"grids: .*No such file"):
        read_reference(tmp_path / "grids", recordings("a"))


def test_tiers_keep_the_order_of_their_file(tmp_path):
    rows = "".join(f"{tier},0,1\n" for tier in ("words", "Tones", "phones"))
    write(tmp_path, {"a.csv": f"tier,start,end\n{rows}"})
    assert list(read_reference(tmp_path, recordings("a")).tiers) == ["words", "Tones", "phones"]


def call(channels, offsets=(0.0,)):
    """The recordings that a run makes of one file, by the channels and excerpts that it takes."""
    parts = [(channel, offset) for channel in channels for offset in offsets]
    ids = ["call"] if len(parts) == 1 else [f"call-{channel}-{at:g}" for channel, at in parts]
    channel, offset = zip(*parts, strict=True)
    source = {"source_id": "call", "source_channel": channel, "source_offset": offset}
    return recordings(*ids).assign(path="/audio/call.wav", **source)


def rows_by_id(location, table):
    (by_id,) = read_reference(location, table).tiers.values()
    return {id_: labels.rows for id_, labels in by_id.items()}


SUPERVISION = (
    '{{"recording_id": "call", "start": {}, "duration": 1, "speaker": "{}", "channel": {}}}\n'
)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rttm", "SPEAKER call 1 0 1 x x ann\nSPEAKER call 2 1 1 x x bob\n"),
        ("a.ctm", "call A 0 1 ann\ncall B 1 1 bob\n"),
        ("a.ctm", "call 0 0 1 ann\ncall 1 1 1 bob\n"),
        ("a.jsonl", SUPERVISION.format(0, "ann", 0) + SUPERVISION.format(1, "bob", [1])),
    ],
)
def test_labels_go_to_the_channel_that_they_name(tmp_path, name, text):
    write(tmp_path, {name: text})
    ann, bob = (0, 1, "ann"), (1, 2, "bob")
    assert rows_by_id(tmp_path, call([0])) == {"call": [ann, bob]}
    assert rows_by_id(tmp_path, call([2])) == {"call": [bob]}
    assert rows_by_id(tmp_path, call([1, 2])) == {"call-1-0": [ann], "call-2-0": [bob]}
    assert "channel 3 was analysed" in read_reference(tmp_path, call([3])).skipped["call"]


def test_a_grid_for_a_file_that_was_split_is_not_given_to_both_channels(tmp_path):
    reference = read_reference(write(tmp_path, {"call.TextGrid": GRID}), call([1, 2]))
    assert "matches 2 recordings" in reference.skipped["call.TextGrid"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("all.ctm", "call 1 1 10 a\ncall 1 11.5 0.25 b\n"),
        ("call.txt", "1\t11\ta\n11.5\t11.75\tb\n"),
        ("all.csv", "id,start,end,label\ncall-0-0,1,2,a\ncall-0-10,0,1,a\ncall-0-10,1.5,1.75,b\n"),
    ],
)
def test_labels_for_a_whole_file_are_cut_to_its_excerpts(tmp_path, name, text):
    found = rows_by_id(write(tmp_path, {name: text}), call([0], [0.0, 10.0]))
    assert found == {"call-0-0": [(1, 2, "a")], "call-0-10": [(0, 1, "a"), (1.5, 1.75, "b")]}


def test_another_code_page_is_read_when_it_is_named(tmp_path):
    (tmp_path / "a.txt").write_bytes("0\t1\tНовосибирск\n1\t2\tпривет\n".encode("cp1251"))
    with pytest.raises(InputError, match="--encoding"):
        read_reference(tmp_path, recordings("a"))
    reference = read_reference(tmp_path, recordings("a"), encoding="cp1251")
    assert reference.tiers["txt"]["a"].labels == ["Новосибирск", "привет"]


def test_a_name_that_an_export_shortened_is_matched(tmp_path):
    ids = ["x/" + "long é" * 60 + ending for ending in "ab"]
    write(tmp_path, {f"{as_path(id_)}.TextGrid": GRID for id_ in ids})
    assert sorted(read_reference(tmp_path, recordings(*ids)).tiers["phones"]) == ids
