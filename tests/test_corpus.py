import gzip
import json
import math
import ntpath
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import fsspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gfmdask.errors import InputError, NoAudioError
from gfmdask.io import urls
from gfmdask.io.audio import digest
from gfmdask.io.corpus import Source, list_corpus
from gfmdask.io.corpus.commands import source_of
from gfmdask.io.corpus.ids import short_ids
from gfmdask.io.urls import absolute, locate


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"audio")


def ids(corpus):
    return [entry.id for entry in list_corpus(corpus)]


def manifest(folder, text, name="manifest.csv", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return list_corpus(folder / name)


def test_a_folder_gives_its_audio_and_nothing_else(tmp_path):
    touch(tmp_path, "b/é 1.2.WAV", "a.wav", "a.FLAC", "c.mp3", "c.TextGrid", "c.txt", "._c.mp3")
    touch(tmp_path, ".git/x.wav", "__MACOSX/x.wav", "store/zarr.json", "store/x.wav", "d.wav/e.wav")
    entries = list_corpus(tmp_path)
    assert [entry.id for entry in entries] == ["a.FLAC", "a.wav", "b/é 1.2", "c", "d.wav/e"]
    assert (entries[3].long_id, entries[3].sources) == ("c.mp3", (Source(f"{tmp_path}/c.mp3"),))
    assert ids(tmp_path / "c.mp3") == ["c"]


@given(
    st.sets(st.lists(st.sampled_from(["a", "wav", "mp3"]), min_size=2, max_size=4).map(".".join))
)
def test_ids_never_collide(names):
    assert len(set(short_ids(list(names)))) == len(names)


@pytest.mark.parametrize(
    "name", ["a[1]*?", "a::b", "~", "x y#%41", "日本", os.fsdecode(b"caf\xe9")]
)
def test_a_local_path_means_itself(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    touch(tmp_path, f"{name}/{name}.wav", "a1/a1.wav")
    for corpus in (name, Path(name), [f"{name}/{name}.wav"], (tmp_path / name).as_uri()):
        (entry,) = list_corpus(corpus)
        assert digest(entry) == digest(list_corpus("a1")[0])
        assert entry.id == name.replace("\udce9", r"\xe9")
        assert entry.sources[0].path.encode()


def test_links_are_followed_once(tmp_path):
    touch(tmp_path, "corpus/real/a.wav", "elsewhere/b.wav", "outside.wav")
    links = {"alias": "real", "far": "../elsewhere", "real/loop": "..", "up": "..", "self": "self"}
    for link, target in (links | {"gone.wav": "nowhere"}).items():
        (tmp_path / "corpus" / link).symlink_to(target)
    entries = list_corpus(tmp_path / "corpus")
    assert [entry.id for entry in entries] == ["far/b", "gone", "real/a"]
    assert "No such file" in entries[1].problem


def test_an_unreadable_folder_is_reported(tmp_path, monkeypatch):
    touch(tmp_path, "a.wav", "locked/b.wav")
    scandir = os.scandir

    def refusing(path):
        if "locked" in path:
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    _, locked = list_corpus(tmp_path)
    assert (locked.id, locked.problem) == (
        "locked/",
        "the folder cannot be read: Permission denied",
    )


def test_no_audio_names_what_was_looked_for(tmp_path):
    touch(tmp_path, "notes.txt")
    with pytest.raises(NoAudioError, match=r"\.flac.*\.wav"):
        list_corpus(tmp_path)
    for corpus in (tmp_path / "missing", []):
        with pytest.raises(NoAudioError):
            list_corpus(corpus)


def test_the_stamp_changes_with_the_file(tmp_path):
    touch(tmp_path, "a.wav")
    before = list_corpus(tmp_path)
    assert list_corpus([tmp_path / "a.wav"]) == before
    os.utime(tmp_path / "a.wav", ns=(1, 1))
    assert list_corpus(tmp_path)[0].stamp != before[0].stamp


def test_a_list_of_paths(tmp_path):
    touch(tmp_path, "x/a, b.wav", "x/c.wav", "y/d.wav", "#1.wav")
    text = (
        f'# mine\r\n x/a, b.wav\r\n\r\n"{tmp_path}/x/c.wav"\r\ny\\d.wav\r\n./x/c.wav\n#1.wav\nz.wav'
    )
    entries = manifest(tmp_path, text, "list.txt", "utf-16")
    assert [entry.id for entry in entries] == ["#1", "x/a, b", "x/c", "y/d", "z"]
    assert [bool(entry.problem) for entry in entries] == [False] * 4 + [True]


CLEAN = "id,path,speaker,age,height\n007,a.wav,José,30,1.5\nb,b.wav,Müller,41,\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((CLEAN, each) for each in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        (CLEAN.replace(",", "\t"), "utf-8"),
        (CLEAN.replace(",", " , "), "utf-8"),
        (CLEAN.replace("\n", ",,\r\n,,,,,,\r\n"), "utf-8"),
        ("sep=;\nMy corpus;;\n\n" + CLEAN.replace(",", ";").replace("1.5", "1,5"), "cp1252"),
        ("Path\n\n" + CLEAN.replace("id,path,speaker", '"ID","File Name","Speaker "'), "utf-8"),
    ],
)
def test_a_csv_however_it_is_saved(tmp_path, text, encoding):
    touch(tmp_path, "a.wav", "b.wav")
    first, second = manifest(tmp_path, text, encoding=encoding)
    assert (first.id, first.long_id, first.problem) == ("007", "", "")
    assert first.extras == {"speaker": "José", "age": 30, "height": 1.5}
    assert second.extras["speaker"] == "Müller"
    assert math.isnan(second.extras["height"])


@pytest.mark.parametrize("cells", [["007", "8"], ["1.1", "1.10"], ["1", "x"], ["9" * 20, "1"]])
def test_a_column_stays_text_where_numbers_would_lose_something(tmp_path, cells):
    entries = manifest(tmp_path, "path,code\na.wav,{}\nb.wav,{}\n".format(*cells))
    assert [entry.extras["code"] for entry in entries] == cells


@pytest.mark.parametrize(
    ("row", "size"),
    [
        ("1.200;1.234,5", 1200),
        ("1,200;1,234.5", 1200),
        ("1\xa0200;0,5", 1200),
        ("1,200;7", "1,200"),
    ],
)
def test_thousands_are_read_where_the_table_shows_its_decimal_mark(tmp_path, row, size):
    assert manifest(tmp_path, f"path;size;other\na.wav;{row}\n")[0].extras["size"] == size


def test_common_voice(tmp_path):
    touch(tmp_path, "clips/a.mp3", "clips/b.mp3")
    entries = manifest(tmp_path, 'path\tsentence\na.mp3\t"Open\nb.mp3\tShut" it\n', "validated.tsv")
    assert [entry.extras["sentence"] for entry in entries] == ['"Open', 'Shut" it']
    assert not any(entry.problem for entry in entries)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,path\na,a.wav\na,b.wav\n", "line 2 and line 3 both have the id 'a'"),
        ("path,age\na.wav,0\na.wav,5\n", "one row for each recording"),
        ("id,path\na,\n", "line 2 has no path"),
        ("id,path\na,a.wav,x\n", "line 2 has 3 cells"),
        ('path,note\na.wav,"open\nb.wav,x\n', "line 2: a quote is never closed"),
        ("path,Age,age\na.wav,1,2\n", "two columns are named age"),
        ("name,age\nx,3\n", "one of the columns path"),
        ("a.wav,s01\nb.wav,s02\n", "one of the columns path"),
        ("s01,a.wav\ns02,b.wav\n", "one of the columns path"),
        ("id,path\n", "no recordings"),
    ],
)
def test_a_faulty_csv_names_the_cause(tmp_path, text, cause):
    touch(tmp_path, "a.wav", "b.wav")
    with pytest.raises(InputError, match=cause):
        manifest(tmp_path, text)


def test_a_kaldi_folder(tmp_path):
    touch(tmp_path, "audio/a.sph", "audio/b c.wav", "data/train/stray.wav")
    folder = tmp_path / "data/train"
    (folder / "utt2spk").write_text("a s01\nb s02\n")
    (folder / "spk2gender").write_text("s01 f\n")
    script = f"a sph2pipe -f wav -c 2 audio/a.sph |\nb\taudio/b c.wav\nc touch {tmp_path}/ran |\n"
    a, b, c = manifest(folder, script, "wav.scp")
    assert list_corpus(folder) == [a, b, c]
    assert a.sources == (Source(f"{tmp_path}/audio/a.sph", (1,)),)
    assert (a.extras, b.problem) == ({"speaker": "s01", "gender": "f"}, "")
    assert "not run" in c.problem
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("command", "channels"),
    [
        ("cat a.x |", None),
        ("flac -c -d -s a.x |", None),
        ("flac -cds 'a.x'|", None),
        ("sox a.x -t wav - |", None),
        ("/usr/bin/sox -q -t sph a.x -t wav - remix 2 |", (1,)),
        ("tools/sph2pipe -f wav -p -c 1 a.x |", (0,)),
    ],
)
def test_a_plain_command_names_its_file(command, channels):
    assert source_of(command) == ((Source("a.x", channels),), "")


@pytest.mark.parametrize(
    "command",
    [
        "cat a.x b.x |",
        "cat a.x | sox -t wav - -t wav - speed 0.9 |",
        "cat $HOME/a.x |",
        "cat 'a.x |",
        "flac -cd --skip=100 a.x |",
        "sox -r 16000 a.x -r 8000 -t wav - |",
        "sox a.x -r inf -t wav - |",
        "sox a.x -b 8 -t wav - |",
        "sox a.x -e u-law -t wav - |",
        "sox a.x -t wav - trim 0 1 |",
        "sox a.x -t wav - remix 1,2 |",
        "sox a.x -t mp3 - |",
        "sph2pipe -t 1:2 a.x |",
        "sph2pipe -u a.x |",
        "fetch --password secret a.x |",
        "|",
    ],
)
def test_any_other_command_fails_with_the_reason(command):
    sources, problem = source_of(command)
    assert sources == ()
    assert "not run" in problem
    assert "secret" not in problem


def test_a_lhotse_manifest(tmp_path):
    touch(tmp_path, "l.wav", "r.wav", "s.wav")

    def recording(id_, *sources, **others):
        keys = ("type", "channels", "source")
        return {
            "id": id_,
            "sources": [dict(zip(keys, each, strict=True)) for each in sources],
        } | others

    items = [
        recording("a", ("file", [1], "r.wav"), ("command", [0], "cat l.wav"), custom={"age": 3}),
        recording("b", ("file", [0, 1], "s.wav"), channel_ids=[1], duration=1.0),
        recording("c", ("file", [0], "s.wav"), transforms=[{"name": "Speed"}]),
    ]
    a, b, c = manifest(tmp_path, json.dumps(items, indent=2), "recordings.json")
    assert a.sources == (Source(f"{tmp_path}/l.wav"), Source(f"{tmp_path}/r.wav"))
    assert (a.extras, b.sources) == ({"age": 3}, (Source(f"{tmp_path}/s.wav", (1,)),))
    assert "transforms" in c.problem
    (tmp_path / "r.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, items)).encode()))
    assert ids(tmp_path / "r.jsonl.gz") == ["a", "b", "c"]


def test_public_manifests(data):
    folder = data / "labels/lhotse"
    counts = {"recordings.json": 4, "recordings.jsonl.gz": 3, "kaldi": 3}
    assert {name: len(list_corpus(folder / name)) for name in counts} == counts
    cuts = json.loads((folder / "cuts.json").read_text())
    assert set(ids(folder / "cuts.json")) == {cut["id"] for cut in cuts}
    with pytest.raises(InputError, match="not a Lhotse recording or cut"):
        list_corpus(folder / "ES2011a_sups.jsonl.gz")


def test_object_storage_is_listed_once_a_folder(monkeypatch):
    memory = fsspec.filesystem("memory")
    names = ["x/a[1].wav", "x/b c.wav", "y/d.wav", "y/e.wav", "y/.f.wav", "s/zarr.json", "s/g.wav"]
    for name in names:
        memory.pipe_file(f"/listed/{name}", b"audio")
    memory.pipe_file("/listed/lists/all.txt", "\n".join(f"../{n}" for n in names[:4]).encode())
    entries = list_corpus("memory://listed")
    assert [entry.id for entry in entries] == ["x/a[1]", "x/b c", "y/d", "y/e"]
    assert len({digest(entry) for entry in entries}) == 1
    listed, ls = [], memory.ls
    monkeypatch.setattr(memory, "ls", lambda path, **how: listed.append(path) or ls(path, **how))
    assert list_corpus("memory://listed/lists/all.txt") == entries
    assert len(listed) <= 4  # Two folders: to find where relative paths start, then for stamps.


@pytest.mark.parametrize(
    "url",
    [
        "memory://key:hunter2@bucket/a.wav",
        "memory://key:hun/ter+hunter2@bucket/a.wav",
        "memory://hunter2@bucket/a.wav",
        "memory://bucket/a.wav?X-Amz-Signature=hunter2",
        "simplecache::memory://key:hunter2@bucket/a.wav",
    ],
)
def test_credentials_are_refused_and_never_repeated(tmp_path, url):
    for attempt in (locate, list_corpus, lambda url: manifest(tmp_path, f"path\n{url}\n")):
        with pytest.raises(InputError, match="by environment") as refusal:
            attempt(url)
        assert "hunter2" not in str(refusal.value)
    assert "hunter2" not in repr(manifest(tmp_path, f"path,origin\na.wav,{url}\n"))


@pytest.mark.parametrize("url", ["http://localhost:8000/a@b.wav", "abfs://container@account/a.wav"])
def test_an_at_sign_alone_is_not_a_credential(url):
    assert absolute(url) == url


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("Новосибирск", "cp1251"),
        ("Иван", "koi8-r"),
        ("Łódź", "cp1250"),
        ("Dvořák", "cp1250"),
        ("Αθήνα", "cp1253"),
        ("Işık Doğan", "cp1254"),
        ("שלום", "cp1255"),
        ("東京 田中", "shift_jis"),
        ("北京", "gbk"),
        ("José Müller", "mac_roman"),
    ],
)
def test_another_code_page_is_refused_until_it_is_named(tmp_path, words, encoding):
    with pytest.raises(InputError, match=r"looks like .* --encoding"):
        manifest(tmp_path, f"path,place\na.wav,{words}\n", encoding=encoding)
    for saved_as in (encoding, "utf-8", "utf-16"):
        (tmp_path / "a.csv").write_text(f"path,place\na.wav,{words}\n", saved_as)
        assert list_corpus(tmp_path / "a.csv", encoding=encoding)[0].extras["place"] == words
    with pytest.raises(InputError, match="not an encoding"):
        list_corpus(tmp_path / "a.csv", encoding="rot13")


@pytest.mark.parametrize(
    "words",
    [
        "Zoë",
        "à",
        "MUÑOZ",
        "Søren Åse",
        "Þórður",
        "città più",
        "«\xa0Où ça\xa0?\xa0»",
        "5 µs",
        "£5 20°",
        "it’s “so” – €",
    ],
)
def test_windows_1252_needs_no_option(tmp_path, words):
    (entry,) = manifest(tmp_path, f"path,note\na.wav,{words}\n", encoding="cp1252")
    assert entry.extras["note"] == words


@pytest.mark.parametrize(("stored", "typed"), [("e\u0301", "\xe9"), ("\xe9", "e\u0301")])
def test_accents_match_composed_or_not(tmp_path, stored, typed):
    touch(tmp_path, f"{typed}/{stored}/caf{stored}.wav")
    (entry,) = manifest(tmp_path / typed, f"path\n{typed}/caf{typed}.wav\n")
    assert (entry.id, entry.problem) == ("\xe9/caf\xe9", "")
    assert digest(entry)
    assert ids(tmp_path / typed) == [entry.id]


def test_a_prefix_goes_before_each_id(tmp_path):
    touch(tmp_path, "a.wav")
    (tmp_path / "a.csv").write_text("id,path\ncall,a.wav\n")
    (by_path,), (named,) = (list_corpus(tmp_path / each, prefix="day1/") for each in (".", "a.csv"))
    assert (by_path.id, by_path.long_id, by_path.source_id) == ("day1/a", "day1/a.wav", "")
    assert (named.id, named.source_id) == ("day1/call", "call")


def test_a_windows_path_has_slashes_between_its_folders(monkeypatch):
    monkeypatch.setattr(urls, "os", SimpleNamespace(path=ntpath, fsdecode=os.fsdecode))
    assert absolute("C:\\corpus\\manifest.csv") == "C:/corpus/manifest.csv"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves tmp_path with no ETag. It is busy for as many requests as `busy` says."""

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            served.busy -= 1
            return self.send_error(503) if served.busy >= 0 else super().send_head()

    monkeypatch.setattr("gfmdask.io.web._WAITS", (0, 0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as served:
        served.busy, served.url = 0, f"http://127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=[0.01]).start()
        yield served
        served.shutdown()


def test_a_web_server_that_is_busy_or_has_no_etag(tmp_path, server):
    touch(tmp_path, "a.wav")
    (before,) = list_corpus([f"{server.url}/a.wav"])
    os.utime(tmp_path / "a.wav", (1e9, 1e9))
    server.busy = 3
    (after,) = list_corpus(f"{server.url}/a.wav")
    assert (after.problem, after.stamp != before.stamp) == ("", True)
    server.busy = 3
    assert digest(after) == digest(list_corpus(tmp_path)[0])
    assert "No such file" in list_corpus([f"{server.url}/b.wav"])[0].problem
    server.busy = 1000
    assert "answers 503" in list_corpus([f"{server.url}/a.wav"])[0].problem
    with pytest.raises(OSError, match="answers 503"):
        digest(after)
