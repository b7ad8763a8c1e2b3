import csv
import io
import json
import signal
import sys
import threading

import numpy as np
import pandas as pd
import pytest
import zarr
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import gfmdask
from benchmarks.made_up import made_up_store
from gfmdask.cli.main import main
from gfmdask.errors import InputError
from gfmdask.results.query import scans
from tests.reading import AWKWARD_IDS, chunks_read, command, rows_of, stored_segments
from tests.stores import contents

duckdb = pytest.importorskip("duckdb")

CONDITIONS = st.recursive(
    st.sampled_from(
        [
            *("recording = 'a b'", "recording >= 'd'", "recording IN ('a', '007', 'none')"),
            *("recording LIKE 'a%'", "recording <> 'A'", "recording IS NULL", "tier = 'speech'"),
            *("tier IN ('phones', 'x')", "label = ''", "start < 0.3", "start IS NOT NULL"),
        ]
    ),
    lambda inner: (
        st.builds("NOT ({})".format, inner)
        | st.builds("({}) {} ({})".format, inner, st.sampled_from(["AND", "AND", "OR"]), inner)
    ),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def view(store):
    return gfmdask.open(store)


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    path = tmp_path_factory.mktemp("awkward") / "store"
    made_up_store(path, AWKWARD_IDS, {"phones": 7, "speech": 4}, broken="failed")
    plain = duckdb.connect()
    plain.from_df(stored_segments(path)).create("segments")
    return gfmdask.open(path), plain


@settings(max_examples=25)
@given(CONDITIONS)
def test_filters_give_what_a_plain_table_gives(awkward, condition):
    view, plain = awkward
    sql = f'SELECT recording, "end" FROM segments WHERE {condition} ORDER BY ALL'
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scans, "RANGES", 4)
        assert rows_of(view.query(sql)) == plain.sql(sql).fetchall()


def test_tables_agree_with_the_view(view):
    order = f"ORDER BY recording, list_position({view.tiers}, tier), 3"
    segments = view.segments(means=True)
    assert view.query(f"FROM segments {order}")[list(segments)].equals(segments)
    assert rows_of(view.query(f"FROM boundaries {order}")) == rows_of(view.boundaries())
    assert rows_of(view.query("FROM recordings ORDER BY 1")) == rows_of(
        view.recordings.reset_index()
    )
    found = view.query(f"SELECT recording, tier, start, eta FROM parameters {order}").eta.dropna()
    assert list(map(list, found)) == list(map(list, view.segments(parameters=True).eta.dropna()))


def test_frames_and_components_agree_with_the_arrays(view):
    part = view.recording("high/take2", start=1.3, end=2.51)
    where = "WHERE recording = 'high/take2' AND frame BETWEEN 130 AND 250"
    frames = view.query(f"FROM frames {where} ORDER BY frame")
    for name in ("time", "frame", "tonality", "error_db", "n_components", "converged"):
        np.testing.assert_array_equal(frames[name], part[name])
    names = ["time", "component", "weight", "center", "precision"]
    slots = part[names[2:]].to_dataframe(["time", "component"]).dropna().reset_index()
    found = view.query(f"FROM components {where} ORDER BY frame, component")
    assert rows_of(found[names]) == rows_of(slots[names])
    totals = "SELECT count(*), sum(n_components) - (SELECT count(*) FROM components) FROM frames"
    assert rows_of(view.query(totals)) == [(view.recordings.frame_count.sum(), 0)]


def test_a_query_reads_only_its_recordings_and_columns(tmp_path, monkeypatch):
    ids = [f"take{number}" for number in np.random.default_rng(0).permutation(1000)]
    view = gfmdask.open(made_up_store(tmp_path / "s", ids, {"phones": 400, "speech": 2}))
    where = f"tier = 'phones' AND recording IN ('{ids[0]}', '{ids[-1]}')"
    with chunks_read(monkeypatch) as keys:
        assert len(view.query(f"SELECT start FROM segments WHERE {where}")) == 800
    assert keys == {"segments/phones/start/c/0", "segments/phones/start/c/6"}


@pytest.mark.filterwarnings("ignore:Consolidated")
def test_a_filter_finds_a_column_of_any_name(tmp_path):
    store = made_up_store(tmp_path / "s", ["a", "b"], {"phones": 2})
    odd = 'é (s) "x".y'
    group = zarr.open_group(store)["recordings"]
    group.create_array(odd, data=np.array([1, 2]), dimension_names=["recording"])
    zarr.consolidate_metadata(store)
    sql = 'SELECT recording FROM recordings WHERE "é (s) ""x"".y" = 2'
    assert rows_of(gfmdask.open(store).query(sql)) == [("b",)]


@pytest.mark.parametrize("tables", ["frames JOIN recordings", "recordings JOIN frames"])
def test_a_join_holds_the_recordings_and_streams_the_frames(view, tables):
    sql = f"EXPLAIN (FORMAT json) SELECT max(rate * time) FROM {tables} USING (recording)"
    (node,) = json.loads(view.query(sql).iloc[0, 1])
    while node["name"] != "HASH_JOIN":
        node = node["children"][0]
    streamed, held = map(json.dumps, node["children"])
    assert ("UNION" in streamed, "UNION" in held) == (True, False)


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM segments",
        "COPY (SELECT 1) TO '{store}/zarr.json'",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO '{store}/zarr.json'",
        "SELECT 1; COPY (SELECT 1) TO '{store}/zarr.json'",
        "ATTACH '{store}/new.db'",
        "SET enable_external_access = true",
        "FROM read_text('{store}/zarr.json')",
        "",
    ],
)
def test_a_query_touches_no_file(tmp_path, sql):
    store = made_up_store(tmp_path / "s", ["a"], {"phones": 2})
    before = contents(store)
    with pytest.raises(InputError, match=r"only reads|disabled"):
        gfmdask.open(store).query(sql.format(store=store))
    assert contents(store) == before


def test_csv_and_json_keep_text_and_numbers(awkward):
    store = awkward[0].url
    sql = """SELECT recording, -duration AS "=x", [1.5, NULL] AS x, 0.1::FLOAT AS x,
        'nan'::DOUBLE AS nan, 2::HUGEINT AS big FROM recordings WHERE status = 'ok' ORDER BY 1"""
    result = command("query", store, "-", "--format", "json", stdin=sql)
    assert "1 failed" in result.stderr
    assert json.loads(result.stdout) == [
        {"recording": name, "=x": -0.7, "x": [1.5, None], "x_1": 0.1, "nan": None, "big": 2}
        for name in sorted(AWKWARD_IDS)
    ]
    header, *rows = csv.reader(io.StringIO(command("query", store, sql, "--format", "csv").stdout))
    assert header[:3] == ["recording", "'=x", "x"]
    assert {tuple(row[1:4]) for row in rows} == {("-0.7", "[1.5, null]", "0.1")}
    assert {row[0] for row in rows} ^ set(AWKWARD_IDS) == {
        "=1+1",
        "''=1+1",
        "-x",
        "'-x",
        "@y",
        "'@y",
    }


def test_empty_answers_and_cells_survive(store):
    assert command("query", store, "SELECT 1 a LIMIT 0", "--format", "json").stdout == "[]\n"
    assert command("query", store, "SELECT 1 a LIMIT 0").stdout == "a\n-\n"
    text = command("query", store, "SELECT message FROM recordings", "--format", "csv").stdout
    assert len(pd.read_csv(io.StringIO(text))) == 4


def test_a_table_is_aligned_bounded_and_inert(store):
    sql = "SELECT * FROM (VALUES ('名' || chr(27) || '[2J', 1.5), (NULL, 100.25)) t(id, seconds)"
    assert command("query", store, sql).stdout.splitlines() == [
        "id         seconds",
        "---------  -------",
        "名\\x1b[2J      1.5",
        "NULL        100.25",
    ]
    result = command("query", store, "FROM components")
    assert (len(result.stdout.splitlines()), "first 1,000" in result.stderr) == (1002, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["SELECT start, end FROM segments"], 'as "end"'),
        (["SELECT strat FROM segments"], "start"),
        (["FROM frames"], "has no GFM"),
        (["SELECT recording::INT FROM segments"], "Could not convert"),
        (["SELECT 1", "--memory", "lots"], "emory"),
        (["SELECT list(range) FROM range(9999999)", "--memory", "10MB"], "--memory"),
    ],
)
def test_a_wrong_query_is_explained(awkward, arguments, message):
    assert message in command("query", awkward[0].url, *arguments, status=1).stderr


def test_a_damaged_store_is_named_without_a_traceback(tmp_path):
    store = made_up_store(tmp_path / "s", ["a"], {"phones": 2})
    (store / "segments/phones/end/c/0").write_bytes(b"cut short")
    (line,) = command("query", store, "FROM segments", status=1).stderr.splitlines()
    assert line.startswith(f"Error: {store} is damaged: segments/phones/end")


def test_ctrl_c_ends_a_query(view):
    press = threading.Timer(0.3, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
    press.start()
    with pytest.raises(KeyboardInterrupt):
        view.query("SELECT sum(sin(range)) FROM range(2_000_000_000)")


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
@pytest.mark.usefixtures("common")
@pytest.mark.slow
def test_a_total_over_twenty_million_segments_streams_them(tmp_path):
    from benchmarks.results import measure

    ids = [f"speaker{number:04}/take" for number in range(1000)]
    store = made_up_store(tmp_path / "s", ids, {"phones": 20_000})
    total = (
        "SELECT rate, recording, sum(s.duration) FROM segments s JOIN recordings USING (recording)"
    )
    _, mebibytes = measure("query", store, f"{total} GROUP BY ALL")
    assert int(mebibytes) < 512  # Those columns, held whole, take 800.


def test_a_table_is_printed_in_any_code_page(store):
    result = CliRunner("cp1252").invoke(main, ["query", str(store), "SELECT 'é名'"])
    assert (result.exit_code, result.stdout.split()[-1]) == (0, r"é\u540d")
