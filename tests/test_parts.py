"""Rows that select a part of a file, and spans of a recording."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gfmdask.errors import AudioError, InputError
from gfmdask.io.audio import cursor, decode_span, digest, keep_open, split_channels
from gfmdask.io.audio.decoder import BLOCK
from gfmdask.io.corpus import list_corpus
from tests.media import RATE, entry_of, read, sweep, written

TAKE = sweep(3)


@pytest.fixture
def listed(tmp_path):
    (tmp_path / "take.wav").write_bytes(written(TAKE))

    def listing(name, text):
        (tmp_path / name).write_text(text)
        return list_corpus(tmp_path / name)

    return listing


def nemo(*rows):
    return "\n".join(json.dumps({"audio_filepath": "take.wav", **row}) for row in rows)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "path,offset,duration\ntake.wav,1.25,0.5\ntake.wav,0,1\n"),
        ("a.csv", "Path;Start;End\ntake.wav;1,25;1,75\ntake.wav;0;1\n"),
        ("a.csv", "recording,path,start,end\ntake,take.wav,1.25,1.75\ntake,take.wav,0,1\n"),
        ("a.json", nemo({"offset": 1.25, "duration": 0.5}, {"offset": 0, "duration": 1})),
    ],
)
def test_a_row_selects_its_part(listed, name, text):
    first, second = listed(name, text)
    assert (first.id, second.id) == ("take-00000000-00001000", "take-00001250-00001750")
    assert (second.source_id, second.offset) == ("take", 1.25)
    assert np.array_equal(read(first)[0], TAKE[:RATE])
    samples, found = read(second)
    assert np.array_equal(samples, TAKE[20_000:28_000])
    assert found.digest == digest(second) != digest(first)
    assert np.array_equal(next(decode_span(second, found, 4000, 9 * RATE))[:, 0], samples[4000:])


@pytest.mark.parametrize(
    ("name", "text", "seconds"),
    [
        ("a.csv", "path,duration\ntake.wav,1\n", 3),
        ("a.csv", "path,start,end\ntake.wav,2020-01-31,2020-02-01\n", 3),
        ("a.csv", "path,start,end\ntake.wav,0,3.04\n", 3),
        ("a.jsonl", nemo({"duration": 2.95, "text": "a"}), 3),
        ("a.jsonl", nemo({"duration": 3.05}), 3),
        ("a.jsonl", nemo({"offset": 0, "duration": None}), 3),
        ("a.jsonl", nemo({"duration": 1}), 1),
    ],
)
def test_a_rounded_length_or_a_date_cuts_nothing(listed, name, text, seconds):
    (entry,) = listed(name, text)
    assert entry.id == "take"
    assert np.array_equal(read(entry)[0], TAKE[: seconds * RATE])


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        ("4,5", "past the end of its file: 4.000 to 5.000 s, of 3.000 s"),
        ("2,4", "past the end"),
        ("1e300,1e301", "past the end"),
        ("2,1", "does not end after"),
        ("-1,1", "starts before"),
        ("1,1.000001", "shorter than one sample"),
    ],
)
def test_a_row_outside_its_file_fails_alone(listed, times, cause):
    entries = {
        e.id: e for e in listed("a.csv", f"id,path,start,end\na,take.wav,{times}\nb,take.wav,1,2")
    }
    with keep_open():
        with pytest.raises(AudioError, match=cause):
            read(entries["a"])
        assert np.array_equal(read(entries["b"])[0], TAKE[RATE : 2 * RATE])


def test_a_time_that_is_not_seconds_is_refused(listed):
    with pytest.raises(InputError, match="line 2: the start '1:30' is not a number of seconds"):
        listed("a.csv", "path,start\ntake.wav,1:30\n")


@pytest.mark.slow
def test_lhotse_cuts_are_the_samples_that_lhotse_loads(tmp_path):
    lhotse = pytest.importorskip("lhotse")
    (tmp_path / "call.wav").write_bytes(written(np.column_stack([TAKE, TAKE[::-1]]), rate=22_050))
    both = lhotse.Recording.from_file(tmp_path / "call.wav").to_cut()
    second = both.with_channels(1).truncate(offset=0.33, duration=1.01).with_id("second")
    second.supervisions = [lhotse.SupervisionSegment("s", "call", 0, 1, 1, "hi", speaker="B")]
    padded = second.pad(2).with_id("padded")
    lhotse.CutSet([both, second, padded]).to_file(tmp_path / "cuts.jsonl.gz")
    entries = {entry.id: entry for entry in list_corpus(tmp_path / "cuts.jsonl.gz")}
    assert np.array_equal(read(entries["second"])[0], second.load_audio()[0])
    assert entries["second"].extras == {"text": "hi", "speaker": "B"}
    assert np.array_equal(read(split_channels(entries[both.id])[1])[0], both.load_audio()[1])
    assert "not of one recording" in entries["padded"].problem


@pytest.fixture(scope="module", params=["WAV", "FLAC", "MP3", "OGG"])
def long_file(request):
    entry = entry_of(written(sweep(60, 8000), request.param, None, 8000), f"long.{request.param}")
    return entry, *read(entry)


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 4 * BLOCK), st.integers(1, 2 * BLOCK)), max_size=4))
def test_spans_in_any_order_are_exact(long_file, spans):
    entry, whole, found = long_file
    with keep_open():
        for first, count in spans:
            blocks = decode_span(entry, found, first, first + count)
            samples = np.concatenate([np.empty((0, 1)), *blocks])[:, 0]
            assert np.array_equal(samples, whole[first : first + count])


def test_overlapping_spans_in_order_take_one_pass(long_file, monkeypatch):
    entry, whole, found = long_file
    opened, open_decoder = [], cursor.open_decoder
    monkeypatch.setattr(cursor, "open_decoder", lambda *how: opened.append(1) or open_decoder(*how))
    with keep_open():
        for first in range(0, len(whole) - 50_000, 20_000):
            assert sum(map(len, decode_span(entry, found, first, first + 50_000))) == 50_000
    assert len(opened) == 1
