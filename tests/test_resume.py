"""Runs that are killed, starved or robbed of their workers."""

import collections
import contextlib
import itertools
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from distributed import KilledWorker, WorkerPlugin

import gfmdask
from benchmarks.kills import GFMDASK, run_with_kills
from gfmdask.errors import StoreError
from gfmdask.io.store.format import RUNNING
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.writer import claimed
from gfmdask.pipeline.cluster import blame, connection, stalls
from gfmdask.pipeline.cluster.dispatch import Dispatcher
from gfmdask.pipeline.cluster.signals import handled, uninterrupted
from gfmdask.pipeline.jobs import analyse
from gfmdask.pipeline.jobs.erase import Erase
from gfmdask.pipeline.watcher import Watcher
from gfmdask.stages.registry import STAGES
from tests.stores import (
    assert_whole,
    differences,
    interrupted,
    modified,
    open_tree,
    results,
    statuses,
    write_take,
    write_takes,
)


def test_real_kills_end_in_the_bytes_of_a_clean_run(client, tmp_path):
    for seed in range(3):
        write_take(tmp_path / f"audio/{seed}.wav", seed, seconds=340)
    gfmdask.run(tmp_path / "audio", tmp_path / "clean", client=client)
    kills = run_with_kills(tmp_path / "audio", tmp_path / "killed", ["worker", "run"], seed=0)
    assert kills == 2
    assert differences(tmp_path / "killed", tmp_path / "clean") == []


@pytest.mark.slow
def test_a_worker_that_is_killed_as_it_starts_is_started_again(tmp_path):
    die_once = f"""
import os
if not os.path.exists({str(tmp_path / "died")!r}):
    os.mkdir({str(tmp_path / "died")!r})
    os._exit(1)
"""
    with connection.local_cluster(0) as client:
        spec = client.cluster.new_spec
        client.cluster.new_spec = spec | {"options": spec["options"] | {"preload": die_once}}
        client.cluster.scale(1)
        client.wait_for_workers(1, timeout=60)
    assert (tmp_path / "died").exists()


def test_ctrl_c_ends_with_a_message_and_leaves_no_process(corpus, client, tmp_path):
    command = [*GFMDASK, "run", corpus, tmp_path / "store", "--workers", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        next(line for line in process.stderr if line.startswith("Analysing"))
        os.killpg(process.pid, signal.SIGINT)
        said = process.stderr.read()  # This ends only once every worker has.
    assert process.returncode == 1
    assert "Run the same command" in said
    assert "Traceback" not in said
    assert gfmdask.run(corpus, tmp_path / "store", client=client).ok == 4


def test_a_signal_waits_for_the_cluster_to_start_and_spares_its_workers():
    started = []
    child = [sys.executable, "-Sc", "import os, signal; os.kill(os.getpid(), signal.SIGINT)"]

    def start():
        with uninterrupted():
            signal.raise_signal(signal.SIGINT)
            signal.raise_signal(signal.SIGTERM)
            started.append(subprocess.run(child).returncode)

    with (
        handled(signal.SIGINT, signal.default_int_handler),
        handled(signal.SIGTERM, signal.default_int_handler),
        pytest.raises(KeyboardInterrupt),
    ):
        start()
    assert started == [0]


def test_jobs_that_outlive_their_run_cannot_spoil_the_next(threads, tmp_path, monkeypatch):
    audio, store = write_takes(tmp_path / "audio", "a"), tmp_path / "store"
    jobs, submit = [], Dispatcher.submit

    def note(self, name, work, priority):
        jobs.append(work)
        return submit(self, name, work)

    monkeypatch.setattr(Dispatcher, "submit", note)
    gfmdask.run(audio, store, client=threads)
    _survey, *stragglers = jobs
    Objects(store).write(
        RUNNING, stragglers[0].__self__.target.run.encode()
    )  # As a kill leaves it.
    gfmdask.run(audio, store, client=threads, overwrite=True, spectrogram={"window": 256})
    before = modified(store)
    for straggler in stragglers:
        with pytest.raises(StoreError):
            straggler()
    assert modified(store) == before


def test_a_run_that_is_killed_as_it_ends_leaves_nothing_behind(corpus, store, tmp_path):
    copy = Objects(shutil.copytree(store, tmp_path / "store"))
    copy.write(RUNNING, b"killed")
    copy.write(f"zarr.{0:032x}.partial", b"{")
    gfmdask.run(corpus / "manifest.csv", copy.url)
    assert differences(copy.url, store) == []


def test_a_disk_that_fills_at_any_write_shows_nothing_unfinished(threads, tmp_path, monkeypatch):
    audio, store = write_takes(tmp_path / "audio", "abc"), tmp_path / "store"
    few = {"client": threads, "outputs": {"tiers": ["phones"], "spectrogram": False}}
    (audio / "list.csv").write_text("path,take\na.wav,1\nb.wav,2\nc.wav,3\n")
    gfmdask.run(audio / "list.csv", store, **few)
    old = results(store)
    write_take(audio / "a.wav", 8, seconds=1)
    write_take(audio / "d.wav", 9)
    (audio / "list.csv").write_text("path,take\na.wav,1\nb.wav,two\nc.wav,3\nd.wav,4\n")
    gfmdask.run(audio / "list.csv", tmp_path / "fresh", **few)
    new = results(tmp_path / "fresh")

    def check():
        view = gfmdask.open(store)
        assert len(view.recordings) in (3, 4)
        shown = {name: each["/segments/phones/end"] for name, each in results(store).items()}
        rows = view.segments().groupby("recording")["end"]
        for name, ends in (*shown.items(), *rows):
            versions = [each[name] for each in (old, new) if name in each]
            assert ends.tolist() in [each["/segments/phones/end"].tolist() for each in versions]

    assert interrupted(lambda: gfmdask.run(audio / "list.csv", store, **few), check, 7) > 5
    np.testing.assert_equal(results(store), new)
    assert_whole(store)


def test_a_disk_that_is_too_small_stops_the_run_early(corpus, threads, tmp_path, monkeypatch):
    usage = collections.namedtuple("usage", "free")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage(free=1_000_000))
    with pytest.raises(StoreError, match="--no-spectrogram"):
        gfmdask.run(corpus, tmp_path / "store", client=threads)
    assert not (tmp_path / "store/spectrogram/power/c").exists()
    summary = gfmdask.run(
        corpus, tmp_path / "store", client=threads, outputs={"spectrogram": False}
    )
    assert summary.ok == 4


class Saboteur(WorkerPlugin):
    """Makes the decoder take its process down on one recording, as a crash in C would."""

    name = "saboteur"

    def setup(self, worker):
        self.decoded = analyse.decoded
        analyse.decoded = lambda each: os._exit(1) if each.id == "c" else self.decoded(each)

    def teardown(self, worker):
        analyse.decoded = self.decoded


def test_a_recording_that_kills_workers_fails_alone(client, tmp_path, monkeypatch):
    monkeypatch.setattr("gfmdask.pipeline.cluster.dispatch.DEATHS_BEFORE_SUSPICION", 1)
    monkeypatch.setattr(blame, "DEATHS_BEFORE_SUSPICION", 1)
    monkeypatch.setattr(blame, "FEWEST_TRIALS", 1)
    client.register_plugin(Saboteur())
    try:
        summary = gfmdask.run(
            write_takes(tmp_path / "in", "abc"), tmp_path / "store", client=client
        )
    finally:
        client.wait_for_workers(2)
        client.unregister_worker_plugin(Saboteur.name)
    assert statuses(tmp_path / "store") == {"a": "ok", "b": "ok", "c": "failed"}
    assert "killed" in summary.failed["c"]
    assert_whole(tmp_path / "store")


@pytest.mark.parametrize("allowed_failures", [0, 3])
@pytest.mark.parametrize("storm", [1, 2, 3, 100])
def test_no_recording_is_blamed_while_workers_die_anyway(allowed_failures, storm, monkeypatch):
    tasks = itertools.count()

    class Preempted:
        def submit(self, name, work):
            return KilledWorker(name, None, allowed_failures) if next(tasks) < storm else None

    monkeypatch.setattr(blame, "outcome", lambda death: death)
    suspect = collections.namedtuple("recording", "id")("a")
    job = Erase(None, [suspect], "gfm", [], [])
    assert blame.culprits(Preempted(), [job]) == []


def test_an_error_in_one_stage_spares_the_others_until_a_rerun(threads, tmp_path, monkeypatch):
    audio, store = write_takes(tmp_path / "audio", "ab"), tmp_path / "store"
    write_take(audio / "odd.wav", 9, seconds=1)
    gfmdask.run(audio, tmp_path / "clean", client=threads)
    with monkeypatch.context() as patch:
        for name in ("phones", "gfm"):
            patch.setitem(
                STAGES, name, replace(STAGES[name], compute=failing(STAGES[name].compute))
            )
        summary = gfmdask.run(audio, store, client=threads)
    assert summary.failed == {"odd": "gfm, phones: ZeroDivisionError: after its results"}
    view, clean = gfmdask.open(store), gfmdask.open(tmp_path / "clean")
    assert view.recordings.phones_version.to_dict() == {"a": 1, "b": 1, "odd": -1}
    assert view.segments("odd", tier="speech").equals(clean.segments("odd", tier="speech"))
    assert view["odd"].power.equals(clean["odd"].power)
    assert "weight" not in view["odd"]
    assert int((open_tree(store)["gfm"].n_components >= 0).sum()) == 2 * 151
    with pytest.raises(gfmdask.GfmdaskError, match=r"no phones.*ZeroDivisionError"):
        view.segments("odd", tier="phones")
    assert "1 recording(s) have no phones" in gfmdask.export(store, tmp_path / "all.csv").note
    shutil.rmtree(audio)
    assert gfmdask.run(audio, store, client=threads).stage_seconds == {"gfm": 1, "phones": 1}
    np.testing.assert_equal(results(store), results(tmp_path / "clean"))
    assert_whole(store)


def failing(compute):
    def fail_on_odd(inputs, settings):
        yield from compute(inputs, settings)
        if inputs.recording == "odd":
            raise ZeroDivisionError("after its results")

    return fail_on_odd


def test_files_that_change_during_a_run_fail_alone(threads, tmp_path):
    audio = write_takes(tmp_path / "audio", "abc")

    class Meddler(Watcher):
        def begin(self, phase, total, unit):
            if phase == "Analysing":
                (audio / "a.wav").unlink(missing_ok=True)
                write_take(audio / "b.wav", 9, seconds=1)

    gfmdask.run(audio, tmp_path / "store", client=threads, watcher=Meddler())
    assert statuses(tmp_path / "store") == {"a": "failed", "b": "failed", "c": "ok"}
    assert_whole(tmp_path / "store")


def test_a_frozen_workers_jobs_go_to_others(client, corpus, store, tmp_path, monkeypatch):
    monkeypatch.setattr(stalls, "LOOK_SECONDS", 0.5)
    monkeypatch.setattr(stalls, "FROZEN_SECONDS", 4)
    monkeypatch.setattr(stalls, "TELL_SECONDS", 2)
    monkeypatch.setattr("gfmdask.pipeline.planning.placement.PARTITION_FRAMES", 1000)
    frozen, notes = min(client.run(os.getpid).values()), []

    class Freezer(Watcher):
        note = staticmethod(notes.append)

        def begin(self, phase, total, unit):
            if phase == "Analysing":
                os.kill(frozen, signal.SIGSTOP)

    try:
        gfmdask.run(corpus, tmp_path / "store", client=client, watcher=Freezer())
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(frozen, signal.SIGKILL)
        client.wait_for_workers(2)
    np.testing.assert_equal(results(tmp_path / "store"), results(store))
    assert any("has been silent" in note for note in notes)


def test_a_busy_store_is_refused(corpus, threads, tmp_path):
    with claimed(tmp_path / "store"), pytest.raises(StoreError, match="busy"):
        gfmdask.run(corpus, tmp_path / "store", client=threads)
