"""The commands run, info and demo, as a user meets them."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from benchmarks.kills import GFMDASK
from gfmdask.cli.main import main
from tests.stores import open_tree, write_takes

pytestmark = pytest.mark.usefixtures("borrowed_cluster")


def gfmdask(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_a_bad_file_fails_alone_and_the_status_is_3(tmp_path):
    audio, store = write_takes(tmp_path / "audio", "ab"), tmp_path / "store"
    (audio / "[red]\x1b[2J.wav").write_text("<!doctype html><title>404</title>")
    ran = gfmdask("run", audio, store)
    assert ran.exit_code == 3
    assert re.search(r"Dashboard: http://127.0.0.1:\d+", ran.stderr)
    assert "Expected size of the store" in ran.stderr
    assert "0:00:03 of audio" in ran.stderr
    assert "2 ok (0:00:03 of audio), 1 failed" in ran.stdout
    assert "[red]\\x1b[2J: " in ran.stdout
    assert "2 done, 1 failed, 0 pending" in gfmdask("info", store).stdout
    assert json.loads(gfmdask("info", store, "--json").stdout)["ok"] == 2
    (audio / "[red]\x1b[2J.wav").unlink()
    assert gfmdask("run", audio, store).exit_code == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_flags_win_over_a_file_as_windows_saves_it(encoding, tmp_path):
    text = "# réglages\n[gfm]\ncomponents = 5\npenalty = 0.5\n[outputs]\ntiers = ['phones']\n"
    (tmp_path / "s.toml").write_text(text, encoding, newline="\r\n")
    audio, store = write_takes(tmp_path / "audio", "a"), tmp_path / "store"
    gfmdask("run", audio, store, "--config", tmp_path / "s.toml", "--set", "gfm.components=6")
    tree = open_tree(store)
    assert (tree["gfm"].sizes["component"], tree.attrs["settings"]["gfm"]["penalty"]) == (6, 0.5)
    assert list(tree["segments"]) == ["phones"]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--set", "gfm.componets=3"], "unknown setting gfm.componets"),
        (["--set", "workers.x=3"], "unknown setting workers"),
        (["--set", "gfm.components=-1"], "gfm.components = -1"),
        (["--set", "gfm.components=true"], "gfm.components = True"),
        (["--set", "spectrogram.hop=nan"], "spectrogram.hop"),
        (["--set", "spectrogram.window=1000000000"], "spectrogram.window"),
        (["--set", "components"], "gfm.components=20"),
        (["--tiers", "phones,words"], "'words'"),
        (["--channels", "0"], "counted from 1"),
        (["--gfm", "--no-spectrogram"], "needs one"),
        (["--workers", "0"], "workers = 0"),
        (["--workers", "2", "--scheduler", "tcp://127.0.0.1:1"], "local cluster"),
    ],
)
def test_wrong_settings_are_named_before_any_work(options, named, corpus, tmp_path):
    ran = gfmdask("run", corpus, tmp_path / "store", *options)
    assert ran.exit_code == 2
    assert named in ran.stderr
    assert not (tmp_path / "store").exists()


def test_errors_are_one_line_with_status_1(corpus, tmp_path):
    for arguments in (
        ["run", tmp_path / "nowhere", tmp_path / "store"],
        ["run", tmp_path, tmp_path / "store"],
        ["run", corpus, tmp_path / "store", "--config", tmp_path / "none.toml"],
        ["run", corpus, corpus / "manifest.csv" / "store"],
        ["info", tmp_path],
    ):
        ran = gfmdask(*arguments)
        assert (ran.exit_code, ran.stderr.count("\n")) == (1, 1), ran.stderr
    assert not list(tmp_path.iterdir())


def test_a_newer_format_is_refused(corpus, store, tmp_path):
    root = shutil.copytree(store, tmp_path / "store") / "zarr.json"
    root.write_text(root.read_text().replace('"format_version": 2', '"format_version": 3'))
    for arguments in (["info", root.parent], ["run", corpus, root.parent]):
        assert "format version 3" in gfmdask(*arguments).stderr


def test_demo_finds_the_boundaries_and_never_overwrites(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found, known = re.search(r"Found (\d+) of (\d+) phone", gfmdask("demo").stdout).groups()
    assert int(found) > 0.9 * int(known)
    assert gfmdask("demo", "gfmdask-demo/corpus/low").exit_code == 0
    for folder in ("gfmdask-demo", "gfmdask-demo-2"):
        assert (tmp_path / folder / "picture.png").read_bytes().startswith(b"\x89PNG")


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", *GFMDASK[1:], "--help"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "click" in loaded
    assert not re.search("numpy|pydantic|dask\\b(?<!gfmdask)", loaded)
