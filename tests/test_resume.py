"""Runs that are killed, starved or robbed of their workers."""

import collections
import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from distributed import KilledWorker, WorkerPlugin

import gfmdask
from benchmarks.kills import GFMDASK, run_with_kills
from gfmdask.errors import StoreError
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.writer import MARKERS, claimed
from gfmdask.pipeline import blame, cluster, placement
from gfmdask.pipeline.dispatch import Dispatcher
from gfmdask.pipeline.jobs import ingest, segment
from gfmdask.pipeline.jobs.job import Target
from gfmdask.pipeline.signals import handled, uninterrupted
from gfmdask.pipeline.watcher import Watcher
from gfmdask.results.overview import overview
from tests.stores import (
    assert_whole,
    differences,
    modified,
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


def test_a_worker_that_is_killed_as_it_starts_is_started_again(tmp_path):
    die_once = f"""
import os
if not os.path.exists({str(tmp_path / "died")!r}):
    os.mkdir({str(tmp_path / "died")!r})
    os._exit(1)
"""
    with cluster.local_cluster(0) as client:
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

    def note(self, name, work):
        jobs.append(work)
        return submit(self, name, work)

    monkeypatch.setattr(Dispatcher, "submit", note)
    gfmdask.run(audio, store, client=threads)
    _survey, *stragglers = jobs
    Objects(store).write(stragglers[0].__self__.target.marker, b"")  # As a kill leaves it.
    gfmdask.run(audio, store, client=threads, overwrite=True, spectrogram={"window": 256})
    before = modified(store)
    for straggler in stragglers:
        with pytest.raises(StoreError):
            straggler()
    assert modified(store) == before


def test_a_run_that_is_killed_as_it_ends_leaves_nothing_behind(corpus, store, tmp_path):
    copy = Objects(shutil.copytree(store, tmp_path / "store"))
    copy.write(f"{MARKERS}/killed", b"")
    copy.write("zarr.0123.partial", b"{")
    gfmdask.run(corpus / "manifest.csv", copy.url)
    assert differences(copy.url, store) == []


def test_a_disk_that_fills_at_any_write_shows_nothing_unfinished(threads, tmp_path, monkeypatch):
    audio, store = write_takes(tmp_path / "audio", "abc"), tmp_path / "store"
    few = {"client": threads, "outputs": {"tiers": ["phones"], "spectrogram": False}}
    gfmdask.run(audio, store, **few)
    old = results(store)
    write_take(audio / "a.wav", 8, seconds=1)
    write_take(audio / "d.wav", 9)
    gfmdask.run(audio, tmp_path / "fresh", **few)
    new, write, writes = results(tmp_path / "fresh"), Objects.write, itertools.count(1)

    def write_or_fail(*arguments):
        if next(writes) % 7 == 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(*arguments)

    monkeypatch.setattr(Objects, "write", write_or_fail)
    for interruptions in range(100):  # noqa: B007
        try:
            gfmdask.run(audio, store, **few)
            break
        except (OSError, StoreError):
            for name, values in results(store).items():
                ends = values["/segments/phones/end"].tolist()
                versions = [each[name] for each in (old, new) if name in each]
                assert ends in [each["/segments/phones/end"].tolist() for each in versions]
    assert interruptions > 5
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
        self.pieces = ingest._pieces
        ingest._pieces = lambda each: os._exit(1) if each.id == "c" else self.pieces(each)

    def teardown(self, worker):
        ingest._pieces = self.pieces


def test_a_recording_that_kills_workers_fails_alone(client, tmp_path, monkeypatch):
    monkeypatch.setattr("gfmdask.pipeline.dispatch.DEATHS_BEFORE_SUSPICION", 1)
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
    job = ingest.Ingest(Target("store", None, ""), [suspect], 0, ["features"])
    assert blame.culprits(Preempted(), [job]) == {}


def test_an_error_in_a_kernel_fails_one_recording_until_a_rerun(threads, tmp_path, monkeypatch):
    audio = write_takes(tmp_path / "audio", "ab")
    write_take(audio / "odd.wav", 9, seconds=1)
    find = segment.find_segments
    with monkeypatch.context() as patch:
        patch.setattr(
            segment, "find_segments", lambda f, *rest: 1 / 0 if f.duration == 1 else find(f, *rest)
        )
        summary = gfmdask.run(audio, tmp_path / "store", client=threads)
    assert list(summary.failed) == ["odd"]
    assert "ZeroDivisionError" in summary.failed["odd"]
    assert_whole(tmp_path / "store")
    assert gfmdask.run(audio, tmp_path / "store", client=threads).ok == 3
    assert_whole(tmp_path / "store")


def test_a_failure_never_erases_what_no_audio_could_bring_back(threads, tmp_path, monkeypatch):
    audio, store = write_takes(tmp_path / "audio", "a"), tmp_path / "store"
    gfmdask.run(audio, store, client=threads, outputs={"tiers": []})
    shutil.rmtree(audio)
    with monkeypatch.context() as patch:
        patch.setattr(segment, "find_segments", lambda *_: 1 / 0)
        with pytest.raises(StoreError, match=r"ZeroDivisionError.*put the audio back"):
            gfmdask.run(audio, store, client=threads)
    assert gfmdask.run(audio, store, client=threads).ok == 1
    assert_whole(store)


def test_no_recording_is_blamed_for_a_damaged_store(threads, tmp_path):
    audio, store = write_takes(tmp_path / "audio", "a"), tmp_path / "store"
    gfmdask.run(audio, store, client=threads, outputs={"gfm": False, "tiers": []})
    (store / "spectrogram/power/c/0/0").write_bytes(bytes(1000))
    with pytest.raises(StoreError, match="damaged in spectrogram/power"):
        gfmdask.run(audio, store, client=threads)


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


def test_info_counts_during_a_run(threads, tmp_path, monkeypatch):
    monkeypatch.setattr(placement, "PARTITION_FRAMES", 200)
    monkeypatch.setattr("gfmdask.pipeline.working.PROGRESS_SECONDS", 0)
    audio, seen = write_takes(tmp_path / "audio", "abc"), set()
    (audio / "bad.wav").touch()

    class Onlooker(Watcher):
        def advance(self, amount):
            facts = overview(tmp_path / "store")
            seen.add((facts["done"], len(facts["failed"]), facts["pending"]))

    gfmdask.run(audio, tmp_path / "store", client=threads, watcher=Onlooker())
    assert {(0, 1, 3), (1, 1, 2), (3, 1, 0)} <= seen


def test_a_busy_store_is_refused(corpus, threads, tmp_path):
    with claimed(tmp_path / "store"), pytest.raises(StoreError, match="busy"):
        gfmdask.run(corpus, tmp_path / "store", client=threads)
