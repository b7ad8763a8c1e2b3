"""Corpora in tar, zip and Parquet files."""

import gzip
import io
import json
import tarfile
import tracemalloc
import zipfile
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gfmdask.errors import AudioError, GfmdaskError, InputError, NoAudioError
from gfmdask.io.audio import files as audio_files
from gfmdask.io.audio import keep_open, members
from gfmdask.io.corpus import gzipped, list_corpus
from tests.media import encoded, pack, read, sweep, unpack, written

KINDS = ["tar", "tar.gz", "zip", "stored.zip", "parquet"]
CLIPS = {
    "b/one.wav": written(sweep(0.5)),
    "a.flac": written(sweep(0.7), "FLAC"),
    "c.ogg": written(sweep(0.3), "OGG", "VORBIS"),
    "d.m4a": encoded(sweep(0.4), "mp4", "aac"),
}


def ids(corpus):
    return [entry.id for entry in list_corpus(corpus)]


@pytest.mark.parametrize("held", [0, 1 << 20])
@pytest.mark.parametrize("kind", KINDS)
def test_a_shard_is_its_files_and_is_opened_once(tmp_path, monkeypatch, kind, held):
    loose = {entry.id: read(entry) for entry in list_corpus(unpack(tmp_path / "loose", CLIPS))}
    entries = list_corpus(pack(tmp_path / f"shard.{kind}", CLIPS))
    assert [entry.id for entry in entries] == ["b/one", "a", "c", "d"]
    assert entries[0].sources[0].name == f"{tmp_path}/shard.{kind}/b/one.wav"
    opened, open_file = [], audio_files.open_file
    monkeypatch.setattr(
        audio_files, "open_file", lambda path: opened.append(path) or open_file(path)
    )
    monkeypatch.setattr(members, "_HELD_IN_MEMORY", held)
    with keep_open():
        for entry in [*entries, *reversed(entries)]:
            samples, found = read(entry)
            assert np.array_equal(samples, loose[entry.id][0])
            assert found == loose[entry.id][1]
    assert len(opened) == 1


def test_a_samples_json_and_text_are_columns(tmp_path):
    files = {
        "./1.json": json.dumps({"speaker": {"age": 30}, "words": ["a"], "code": "007"}).encode(),
        "./1.mic.wav": CLIPS["b/one.wav"],
        "./1.txt": "один\n".encode(),
        "./2.wav": CLIPS["b/one.wav"],
        "./2.json": b'{"speaker": {"age": 41}}',
        "./3.wav": CLIPS["b/one.wav"],
        "./3.json": b"{",
        "./._3.wav": b"",
        "./README": b"",
    }
    first, second, third = list_corpus(pack(tmp_path / "shard.tar", files))
    assert (first.id, first.extras) == ("1.mic", {"speaker_age": 30, "code": "007", "text": "один"})
    assert second.extras == {"speaker_age": 41, "code": "", "text": ""}
    assert "3.json is not JSON" in third.problem


def test_parquet_columns_and_rows_without_names(tmp_path):
    audio = [{"bytes": CLIPS["a.flac"], "path": name} for name in (None, "/far/x.flac", "x.flac")]
    columns = {"audio": [*audio, None], "age": [1, 2, 3, 4], "words": [["a"]] * 4}
    pq.write_table(pa.table(columns), tmp_path / "train.parquet")
    entries = list_corpus(tmp_path)
    assert [entry.extras for entry in entries] == [{"age": age} for age in (1, 2, 3, 4)]
    assert (entries[0].id, len({entry.id for entry in entries})) == ("train/0", 4)
    with pytest.raises(AudioError, match="no audio"):
        read(entries[3])
    pq.write_table(pa.table(columns | {"id": list("wxyz")}), tmp_path / "train.parquet")
    assert ids(tmp_path) == list("wxyz")


def test_folders_patterns_and_lists_of_shards(tmp_path):
    clip = CLIPS["a.flac"]
    shards = [pack(tmp_path / f"s-0{n}.tar", {f"{n}.flac": clip, "0.flac": clip}) for n in (8, 9)]
    expected = ["8", "s-08/0", "9", "s-09/0"]
    for corpus in (tmp_path, shards, tmp_path / "s-{08..09}.tar", tmp_path / "*.{tar,zip}"):
        assert ids(corpus) == expected
    *found, missing = list_corpus(tmp_path / "s-{08..10}.tar")
    assert (found, missing.id) == (list_corpus(tmp_path), "s-10.tar/")
    assert "No such file" in missing.problem
    with pytest.raises(NoAudioError, match="matches"):
        list_corpus(tmp_path / "t-{1..2}.tar")
    with pytest.raises(InputError, match="limit is 100,000"):
        list_corpus(tmp_path / "s-{0..999999999999}.tar")


def test_what_was_unpacked_or_holds_no_audio_adds_nothing(tmp_path):
    pack(tmp_path / "download.zip", CLIPS)
    pack(tmp_path / "papers.tar", {"a.pdf": b"words"})
    pq.write_table(pa.table({"start": [1.0]}), tmp_path / "segments.parquet")
    assert ids(unpack(tmp_path, CLIPS)) == ["a", "b/one", "c", "d"]
    with pytest.raises(NoAudioError, match="save a table of paths as CSV"):
        list_corpus(tmp_path / "segments.parquet")


@pytest.mark.parametrize("kind", KINDS)
def test_a_truncated_shard_fails_alone(tmp_path, kind):
    noise = {f"{n}.wav": written(np.random.default_rng(n).normal(0, 0.1, 9000)) for n in range(5)}
    path = pack(tmp_path / f"cut.{kind}", noise)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    pack(tmp_path / f"whole.{kind}", CLIPS)
    entries = list_corpus(tmp_path)
    (failed,) = (entry for entry in entries if entry.problem)
    assert failed.id == f"cut.{kind}/"
    assert "cut short" in failed.problem
    assert len([read(entry) for entry in entries if not entry.problem]) == 4 + 2 * ("tar" in kind)


def test_a_tar_that_ends_between_members_is_cut_short(tmp_path):
    path = pack(tmp_path / "cut.tar", {"a.wav": bytes(512), "b.wav": bytes(512)})
    path.write_bytes(path.read_bytes()[:1024])
    assert "after a.wav" in list_corpus(path)[1].problem


@pytest.mark.parametrize("kind", KINDS)
def test_bad_members_fail_alone_and_names_stay_inside(tmp_path, kind):
    files = {"page.wav": b"<html>", "../../up.flac": CLIPS["a.flac"], "/root.flac": CLIPS["a.flac"]}
    page, *others = list_corpus(pack(tmp_path / f"shard.{kind}", files))
    with keep_open():
        with pytest.raises(AudioError, match="web page"):
            read(page)
        assert [entry.id for entry in others if read(entry)] == ["up", "root"]


def test_a_zip_checks_its_members(tmp_path):
    path = pack(tmp_path / "stored.zip", CLIPS)
    path.write_bytes(path.read_bytes()[:5000] + b"!" + path.read_bytes()[5001:])
    with pytest.raises(AudioError, match="shard is damaged"):
        read(list_corpus(path)[0])


def test_an_archive_that_unpacks_too_far_is_refused(tmp_path):
    info = tarfile.TarInfo("silence.wav")
    info.size = 2 << 30
    (tmp_path / "a.tgz").write_bytes(gzip.compress(info.tobuf() + bytes(1 << 20)))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("silence.wav", bytes(1000))
        archive.infolist()[0].file_size = 2 << 30
    info.type = tarfile.XHDTYPE
    (tmp_path / "a.tar").write_bytes(info.tobuf(tarfile.GNU_FORMAT))
    for name in ("a.tgz", "a.zip", "a.tar"):
        with pytest.raises(InputError, match="past the limit"):
            list_corpus(tmp_path / name)


@pytest.mark.parametrize("kind", KINDS)
def test_memory_does_not_grow_with_the_shard(tmp_path, kind):
    clips = {f"{n}.wav": written(np.random.default_rng(n).normal(0, 0.1, 8000)) for n in range(150)}
    entries = list_corpus(pack(tmp_path / f"shard.{kind}", clips))
    tracemalloc.start()
    with keep_open():
        for entry in entries:
            read(entry)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < sum(map(len, clips.values())) / 3


@given(st.lists(st.tuples(st.integers(0, 70_000), st.integers(0, 30_000)), max_size=6))
def test_a_gzip_file_is_read_from_any_place(reads):
    content = np.random.default_rng(0).integers(0, 9, 60_000, np.uint8).tobytes()
    packed = gzip.compress(content[:25_000], mtime=0) + gzip.compress(content[25_000:], mtime=0)
    with mock.patch.multiple(gzipped, _BOOKMARK_BYTES=7000, _INPUT_BYTES=300, _OUTPUT_BYTES=500):
        file = gzipped.Gunzipped(io.BytesIO(packed))
        for start, count in reads:
            file.seek(start)
            assert file.read(count) == content[start : start + count]


@pytest.mark.parametrize("kind", KINDS)
def test_any_damage_to_a_shard_gives_audio_or_a_cause(tmp_path, kind):
    path, random = (
        pack(tmp_path / f"a.{kind}", {"a.wav": written(sweep(0.01)), "a.txt": b"a"}),
        np.random.default_rng(0),
    )
    whole, causes = np.frombuffer(path.read_bytes(), np.uint8), set()
    for _ in range(60):
        content = whole.copy()
        content[random.integers(0, min(len(whole), 1600), 2)] = random.integers(0, 256, 2)
        path.write_bytes(content)
        try:
            assert all(len(read(entry)[0]) for entry in list_corpus(path))
        except (GfmdaskError, OSError) as error:
            causes.add(str(error))
    assert causes
