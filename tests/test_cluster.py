"""Clusters: separate processes, unfit workers, sockets and the dashboard."""

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import distributed
import psutil
import pytest
from distributed import Client

import gfmdask
from benchmarks.kills import GFMDASK
from benchmarks.ports import free_ports
from gfmdask.errors import ClusterError, SettingsError
from gfmdask.pipeline.cluster.connection import check_cluster
from gfmdask.pipeline.cluster.remote import Requirements, build
from gfmdask.pipeline.watcher import Watcher
from tests.stores import differences

pytestmark = pytest.mark.slow
PACKAGE = Path(gfmdask.__file__).parent


@contextlib.contextmanager
def dask(*arguments, first_on_path=PACKAGE.parent):
    options = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "dask", *arguments, *options],
        env=os.environ | {"PYTHONPATH": str(first_on_path)},
        stderr=subprocess.DEVNULL,
    )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def free_address():
    return f"tcp://127.0.0.1:{free_ports(1)[0]}"


def worker(address, **options):
    return dask("worker", address, "--nthreads", "1", "--no-nanny", **options)


@pytest.fixture(scope="module")
def without_gfmdask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lacking")
    (folder / "gfmdask.py").write_text("raise ModuleNotFoundError('gfmdask')")
    return folder


@pytest.fixture(scope="module")
def scheduler(without_gfmdask):
    address = free_address()
    with dask("scheduler", "--port", address.rpartition(":")[2], first_on_path=without_gfmdask):
        yield address


def test_workers_join_and_leave_a_separate_scheduler(scheduler, corpus, store, tmp_path):
    with contextlib.ExitStack() as processes:
        workers = []

        class Operator(Watcher):
            def note(self, text):
                if text.startswith("Waiting for a worker"):
                    workers.append(processes.enter_context(worker(scheduler)))

            def begin(self, phase, total, unit):
                if phase == "Analysing":
                    workers[0].kill()
                    processes.enter_context(worker(scheduler))

        manifest = corpus / "manifest.csv"
        gfmdask.run(manifest, tmp_path / "store", client=scheduler, watcher=Operator())
    assert differences(tmp_path / "store", store) == []


def test_unfit_workers_are_all_reported_before_any_work(
    scheduler, without_gfmdask, corpus, tmp_path
):
    older = shutil.copytree(PACKAGE, tmp_path / "older/gfmdask") / "__init__.py"
    older.write_text(older.read_text().replace(gfmdask.__version__, "0.0.1"))
    with (
        worker(scheduler, first_on_path=without_gfmdask),
        worker(scheduler, first_on_path=tmp_path / "older"),
        Client(scheduler, set_as_default=False) as client,
    ):
        client.wait_for_workers(2)
        with pytest.raises(ClusterError) as refusal:
            gfmdask.run(corpus, tmp_path / "store", client=client)
    assert "gfmdask is not installed there" in str(refusal.value)
    assert "it has gfmdask 0.0.1" in str(refusal.value)
    assert not (tmp_path / "store/spectrogram/power/c").exists()


def test_workers_that_cannot_see_the_paths_are_reported(client, store):
    with pytest.raises(ClusterError, match="cannot see the store"):
        check_cluster(client, Requirements(build(), str(store), "no-such-run", ()))
    with pytest.raises(ClusterError, match="cannot see the audio, such as /mnt/a"):
        check_cluster(client, Requirements(build(), str(store), None, ("/mnt/a.wav",)))
    with pytest.raises(ClusterError, match="cannot reach the storage: unknown://"):
        check_cluster(client, Requirements(build(), "unknown://store", "a-run", ()))


def test_a_client_that_cannot_be_used_is_named(client, corpus, tmp_path):
    with Client(client.cluster, set_as_default=False) as closed:
        pass
    for wrong in (client.cluster, closed, 4):
        with pytest.raises(SettingsError, match=r"cluster\.get_client"):
            gfmdask.run(corpus, tmp_path / "store", client=wrong)


def test_a_lost_scheduler_is_one_line(corpus, tmp_path):
    address = free_address()
    command = [*GFMDASK, "run", corpus, tmp_path / "store", "--scheduler", address]
    with (
        dask("scheduler", "--port", address.rpartition(":")[2]) as scheduler,
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run,
    ):
        next(line for line in run.stderr if line.startswith("Waiting for a worker"))
        scheduler.kill()
        said = run.stderr.read()
    assert said == "Error: the Dask scheduler was lost; run the same command to go on\n"


def test_a_local_cluster_listens_on_loopback_only(client):
    pids = [os.getpid(), *client.run(os.getpid).values()]
    sockets = [each for pid in pids for each in psutil.Process(pid).net_connections()]
    listening = [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN]
    assert len(listening) >= 6
    assert set(listening) == {"127.0.0.1"}


def test_a_script_needs_no_main_guard(corpus, tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import sys, gfmdask\n"
        "print(gfmdask.run(*sys.argv[1:], workers=1, outputs={'gfm': False, 'tiers': []}).ok)\n"
    )
    ran = subprocess.run(
        [sys.executable, script, corpus, tmp_path / "store"],
        env=os.environ | {"PYTHONPATH": str(PACKAGE.parent)},
        capture_output=True,
        text=True,
    )
    assert (ran.stdout, ran.stderr) == ("4\n", "")


def test_no_audio_or_array_passes_through_the_client(client, corpus, tmp_path):
    with distributed.get_task_stream(client) as stream:
        gfmdask.run(corpus, tmp_path / "store", client=client)
    assert len(stream.data) > 5
    assert max(task["nbytes"] for task in stream.data) < 2_000


def test_a_local_cluster_takes_work_only_from_its_own_client(client):
    assert client.scheduler.address.startswith("tls://")
    assert client.cluster.security.require_encryption


def test_a_cluster_that_cannot_start_and_a_corpus_of_none_get_a_message(corpus, tmp_path):
    command = [
        "bash",
        "-c",
        'ulimit -v 1200000; exec "$@"',
        "-",
        *GFMDASK,
        "run",
        corpus,
        tmp_path / "s",
    ]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert (ran.returncode, "ulimit -v" in ran.stderr, "Traceback" in ran.stderr) == (
        1,
        True,
        False,
    )
    with pytest.raises(gfmdask.GfmdaskError, match="must be a path"):
        gfmdask.run(None, tmp_path / "s")
