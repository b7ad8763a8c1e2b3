"""What a large corpus needs: results during a run, shards, lean stores, and plans."""

import errno
import json
import threading
import time

import filelock
import pytest
from click.testing import CliRunner

import gfmdask
from gfmdask.cli.main import main
from gfmdask.errors import ChangedError, ConflictError, StoreError
from gfmdask.io.store import layout, lock
from gfmdask.io.store.reader import StoreReader
from gfmdask.io.store.writer import claimed
from gfmdask.pipeline.executing import showing
from gfmdask.pipeline.planning import placement
from gfmdask.pipeline.watcher import Watcher
from gfmdask.results.overview import overview
from tests.stores import contents, differences, modified, statuses, write_take, write_takes

FEW = {"gfm": False, "tracks": False, "tiers": ["phones"]}


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("slow", ["a", "e"])
def test_finished_recordings_are_read_while_a_run_waits_for_another(
    threads, tmp_path, monkeypatch, slow
):
    monkeypatch.setattr(placement, "PARTITION_FRAMES", 200)
    monkeypatch.setattr(layout, "ROW_BLOCK", 64)
    audio, store, gate = (
        write_takes(tmp_path / "audio", "abcde"),
        tmp_path / "store",
        tmp_path / "go",
    )

    @gfmdask.stage("measure")
    def waits(recording):
        while recording == slow and not gate.exists():
            time.sleep(0.02)

    options = {"client": threads, "outputs": FEW, "stages": waits}
    with monkeypatch.context() as patch:
        patch.setattr(showing, "SHOW_SECONDS", 0)
        patch.setattr(showing, "SHOWING_SHARE", 1)
        run = threading.Thread(target=gfmdask.run, args=(audio, store), kwargs=options)
        run.start()
        try:
            wait_until(lambda: (store / "zarr.json").exists() and overview(store)["ok"] == 4)
            view, reader = gfmdask.open(store), StoreReader(store)
            early, lazy = view.segments(), view["c"]
            reader.segments("c", "phones", ["end"])
            assert statuses(store)[slow] == "pending"
        finally:
            gate.touch()
            run.join()
    gfmdask.run(audio, tmp_path / "clean", **options)
    assert differences(store, tmp_path / "clean") == []
    assert early.equals(view.segments(sorted({*"abcde"} - {slow})))
    if slow == "e":  # Rows that were joined in order never move.
        reader.check_current()
        assert lazy.equals(view["c"])


def test_adding_a_stage_hides_nothing(threads, tmp_path):
    audio, store, seen = write_takes(tmp_path / "audio", "ab"), tmp_path / "store", []
    gfmdask.run(audio, store, client=threads, outputs=FEW)
    reader, rows = StoreReader(store), gfmdask.open(store).segments()
    reader.segments("a", "phones", ["end"])

    class Onlooker(Watcher):
        def advance(self, amount):
            seen.append(overview(store)["ok"] == 2 and gfmdask.open(store).segments().equals(rows))

    gfmdask.run(audio, store, client=threads, outputs={"gfm": True}, watcher=Onlooker())
    assert set(seen) == {True}
    reader.check_current()


def test_a_reader_notices_a_change_that_leaves_every_shape_the_same(threads, tmp_path):
    audio, store = write_takes(tmp_path / "audio", "ab"), tmp_path / "store"
    for speaker in ("Ann", "Bea"):
        (audio / "list.csv").write_text(f"path,speaker\na.wav,{speaker}\nb.wav,{speaker}\n")
        gfmdask.run(audio / "list.csv", store, client=threads, outputs=FEW)
        view = gfmdask.open(store) if speaker == "Ann" else view  # noqa: F821
        assert set(view.recordings.speaker) == {speaker}
    lazy = view["a"]
    write_take(audio / "a.wav", 9)
    gfmdask.run(audio / "list.csv", store, client=threads)
    with pytest.raises(ChangedError):
        lazy.load()


def test_shards_give_the_rows_of_one_run_and_keep_their_recordings(threads, tmp_path):
    audio, outputs = write_takes(tmp_path / "audio", "abcdef"), FEW | {"gfm": True}
    for part in range(3):
        gfmdask.run(
            audio,
            tmp_path / f"parts/{part}.zarr",
            client=threads,
            outputs=outputs,
            shard=f"{part}/3",
        )
    write_takes(audio / "more", "gh")
    added = [gfmdask.run(audio, tmp_path / f"parts/{n}.zarr", client=threads) for n in range(3)]
    assert sum(each.analysed_seconds for each in added) == 3
    whole = gfmdask.open(
        gfmdask.run(audio, tmp_path / "whole", client=threads, outputs=outputs).store
    )
    parts = gfmdask.open(pattern := tmp_path / "parts/*.zarr")
    assert list(parts) == list(whole)
    assert parts.segments(means=True).equals(whole.segments(means=True))
    assert all(parts[name].equals(whole[name]) for name in whole)
    for table in ("boundaries", "frames", "(SELECT recording, duration, digest FROM recordings)"):
        assert parts.query(sql := f"FROM {table} ORDER BY ALL").equals(whole.query(sql))
    exported = [
        command("export", each, "-", "--format", "csv").stdout for each in (pattern, whole.url)
    ]
    assert exported[0] == exported[1] != ""
    for arguments in (
        ["info"],
        ["verify"],
        ["plot", "f", tmp_path / "f.png"],
        ["report", tmp_path / "r.html"],
    ):
        assert command(arguments[0], pattern, *arguments[1:]).exit_code == 0
    with pytest.raises(ConflictError, match="holds the shard 1/3"):
        gfmdask.run(audio, tmp_path / "parts/1.zarr", shard="2/3")


def test_stores_that_clash_are_refused(threads, tmp_path):
    for name, ids, changes in (("a1", "x", {}), ("a2", "x", {}), ("b1", "y", {"count": 9})):
        audio = write_takes(tmp_path / f"audio-{name}", ids)
        gfmdask.run(audio, tmp_path / f"{name}.zarr", client=threads, outputs=FEW, phones=changes)
    for pattern, cause in (
        ("a?", "both hold the id 'x'"),
        ("?1", "phones.count is 20"),
        ("c*", "no gfmdask"),
    ):
        with pytest.raises(StoreError, match=cause):
            gfmdask.open(tmp_path / f"{pattern}.zarr")


def test_a_store_of_speech_alone_takes_under_300_bytes_a_second(data, client, tmp_path):
    outputs = {"tiers": ["speech"], "spectrogram": False, "features": False}
    files = sorted((data / "voices").rglob("*.o*"))[::2]
    summary = gfmdask.run(files, tmp_path / "store", client=client, outputs=outputs)
    assert sum(map(len, contents(tmp_path / "store").values())) / summary.seconds < 300


def test_a_dry_run_foretells_the_work_and_changes_nothing(threads, tmp_path):
    audio, store = write_takes(tmp_path / "audio", "ab"), tmp_path / "store"
    dry = gfmdask.run(audio, store, client=threads, outputs=FEW, dry_run=True)
    assert not store.exists()
    real = gfmdask.run(audio, store, client=threads, outputs=FEW)
    assert (dry.stage_seconds, dry.added_bytes) == (real.stage_seconds, real.added_bytes)
    assert dry.core_hours > 0
    before = modified(store)
    said = command(
        "run", audio, store, "--dry-run", "--overwrite", "--set", "phones.count=9"
    ).stdout
    assert "discard the present results of: phones" in said
    assert modified(store) == before


def test_json_lines_give_progress_the_summary_and_the_kind_of_an_error(borrowed_cluster, tmp_path):
    audio, store = write_takes(tmp_path / "audio", "a"), tmp_path / "store"
    (audio / "bad.wav").touch()
    ran = command("run", audio, store, "--json", "--no-spectrogram", "--tiers", "phones")
    *events, summary = map(json.loads, ran.stdout.splitlines())
    assert (ran.exit_code, summary["event"], summary["ok"], list(summary["failed"])) == (
        3,
        "summary",
        1,
        ["bad"],
    )
    last = [each for each in events if each.get("phase") == "Analysing"][-1]
    assert last["done"] == pytest.approx(last["total"]) == 1.5
    ran = command("run", audio, store, "--json", "--set", "phones.count=9")
    assert (ran.exit_code, json.loads(ran.stdout)["kind"]) == (2, "ConflictError")


def test_a_run_in_which_every_file_fails_does_not_say_that_nothing_was_new(
    borrowed_cluster, tmp_path
):
    (tmp_path / "bad.wav").touch()
    ran = command("run", tmp_path / "bad.wav", tmp_path / "store")
    assert ran.exit_code == 3
    assert "nothing new" not in ran.stdout


def test_a_file_system_with_no_locks_gets_a_lease(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOLCK, "No locks available")

    with (
        claimed(tmp_path / "a"),
        pytest.raises(StoreError, match=r"delete .*/lock"),
        claimed(tmp_path / "a"),
    ):
        pass
    monkeypatch.setattr(filelock.FileLock, "acquire", refuse)
    monkeypatch.setattr(lock, "RENEW_SECONDS", 0.05)
    with claimed(tmp_path / "b"), pytest.raises(StoreError, match="busy"), claimed(tmp_path / "b"):
        pass


def test_stores_read_as_one_take_a_stages_settings_from_those_that_hold_it(threads, tmp_path):
    def run(name, hop):
        outputs = {"spectrogram": bool(hop), "gfm": False, "tracks": False, "tiers": []}
        audio, store = write_takes(tmp_path / name, name), tmp_path / f"{name}.zarr"
        gfmdask.run(audio, store, client=threads, outputs=outputs, spectrogram={"hop": hop or 0.01})

    for name, hop in ("a", None), ("b", 0.02), ("c", None):
        run(name, hop)
    assert gfmdask.open(tmp_path / "*.zarr")["b"].time[1] == 0.02
    run("d", 0.03)
    with pytest.raises(StoreError, match=r"spectrogram\.hop is 0\.02"):
        gfmdask.open(tmp_path / "*.zarr")
