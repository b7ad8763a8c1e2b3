"""TextGrids and ELAN files, written and read, against Praat, praatio and pympi."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid
from pympi import Elan

from gfmdask.io.references import Labels, read_label_file
from gfmdask.io.references.eaf import read_eaf, write_eaf
from gfmdask.io.references.textgrid import read_textgrid, write_textgrid

AWKWARD = ["item [1] intervals [2]", 'say "hi"\nxmin = 3', '"IntervalTier"', " é ! 5 ", "<&>", '"']
spans = st.tuples(st.integers(0, 30), st.integers(0, 4), st.sampled_from(AWKWARD))
tiers = st.lists(spans, max_size=8).map(
    lambda rows: Labels.of("mine", [(a / 8, (a + length) / 8, text) for a, length, text in rows])
)


def labelled(tiers):
    return sorted(row for tier in tiers for row in tier.rows if row[2])


def praats_rows(path):
    parselmouth = pytest.importorskip("parselmouth")
    call, grid, rows = parselmouth.praat.call, parselmouth.read(str(path)), []
    for tier in range(1, call(grid, "Get number of tiers") + 1):
        kind = "interval" if call(grid, "Is interval tier", tier) else "point"
        asks = ["start time", "end time"] if kind == "interval" else ["time", "time"]
        for n in range(1, call(grid, f"Get number of {kind}s", tier) + 1):
            rows.append(tuple(call(grid, f"Get {a} of {kind}", tier, n) for a in [*asks, "label"]))
    return sorted(row for row in rows if row[2]), grid


@given(tier=tiers)
def test_praat_and_gfmdask_read_each_others_textgrids(tmp_path_factory, tier):
    path = tmp_path_factory.getbasetemp() / "grid.TextGrid"
    path.write_text(write_textgrid([tier], 2.0), "utf-8")
    rows, grid = praats_rows(path)
    assert rows == labelled([tier])
    for save in (grid.save_as_text_file, grid.save_as_short_text_file):
        save(str(path))
        assert labelled(read_label_file(str(path)).tiers) == rows


@given(tiers)
def test_an_elan_file_gives_back_its_labels_and_points(tier):
    back = read_eaf(write_eaf([tier], ["/audio/take 1.wav"]), "")
    assert labelled(back) == labelled([tier])
    assert back[0].recording == "take%201.wav"


def test_a_time_near_zero_has_no_exponent(tmp_path):
    text = write_textgrid(
        [Labels.of("a", [(6.25e-5, 1, "x")]), Labels.of("b", [(1e-7, 1e-7, "H")])], 1
    )
    (tmp_path / "a.TextGrid").write_text(text)
    grid = textgrid.openTextgrid(str(tmp_path / "a.TextGrid"), False)
    assert [tier.entries[0][0] for tier in grid.tiers] == [6.25e-5, 1e-7]


def test_an_excerpts_files_line_up_with_its_audio():
    tier = Labels.of("words", [(0.1, 0.3, "a")])
    for back in (
        *read_textgrid(write_textgrid([tier], 1, offset=20), ""),
        *read_eaf(write_eaf([tier], ["/a.wav"], offset=20), ""),
    ):
        assert (labelled([back]), back.on_file_clock) == ([(20.1, 20.3, "a")], True)


def test_elans_dependent_tiers_share_their_parents_time(tmp_path):
    document = Elan.Eaf()
    document.add_annotation("default", 1000, 1900, "ta ki mo")
    document.add_linguistic_type("parts", "Time_Subdivision")
    document.add_linguistic_type("glosses", "Symbolic_Subdivision", timealignable=False)
    for name, kind, parent in [("words", "parts", "default"), ("morphs", "glosses", "words")]:
        document.add_tier(name, kind, parent)
    first, last = next(iter(document.tiers["default"][0].values()))[:2]
    slots = [first, document.generate_ts_id(), document.generate_ts_id(), last]
    for n, word in enumerate(["ta", "ki", "mo"]):
        document.tiers["words"][0][f"a1{n}"] = (slots[n], slots[n + 1], word, None)
    document.tiers["morphs"][1].update(a21=("a11", "i", "a20", None), a20=("a11", "k", None, None))
    document.to_file(tmp_path / "a.eaf")
    _, words, morphs = read_label_file(str(tmp_path / "a.eaf")).tiers
    assert words.rows == [(1, 1.3, "ta"), (1.3, 1.6, "ki"), (1.6, 1.9, "mo")]
    assert morphs.rows == [(1.3, 1.45, "k"), (1.45, 1.6, "i")]


def test_public_textgrids_are_read_as_praat_reads_them(data):
    paths = sorted(data.glob("labels/*/*.TextGrid"))
    for path in paths:
        assert labelled(read_label_file(str(path)).tiers) == praats_rows(path)[0], path.name
    assert len(paths) == 10


def test_rounding_makes_neither_an_overlap_nor_a_gap():
    tier = Labels.of("a", [(0, 0.1 + 0.2, "x"), (0.3, 0.499999, "y"), (0.5, 1, "z")])
    (back,) = read_textgrid(write_textgrid([tier], 1), "")
    assert back.labels == ["x", "y", "z"]
