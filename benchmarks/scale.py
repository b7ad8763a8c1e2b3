"""Runs at scale: two workers against one, memory, many files, and the size of a store."""

import contextlib
import resource
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil

import gfmdask
from benchmarks.common import DATA, SCRATCH, print_table, speech_corpus
from benchmarks.kills import GFMDASK
from gfmdask.pipeline.cluster import connection
from gfmdask.pipeline.watcher import Watcher

STORE = SCRATCH / "scale.zarr"
ARITHMETIC = ("gfmdask/kernels", "gfmdask/analysis", "gfmdask/io/audio")


class Stopwatch(Watcher):
    """When each phase began, in seconds from now."""

    def __init__(self) -> None:
        self.zero, self.began = time.perf_counter(), {}

    def begin(self, phase: str, total: float, unit: str) -> None:
        self.began.setdefault(phase, self.now())

    def now(self) -> float:
        return time.perf_counter() - self.zero


def timed_run(corpus: Path, **options) -> tuple[float, Stopwatch]:
    shutil.rmtree(STORE, ignore_errors=True)
    gfmdask.run(corpus, STORE, watcher=(watch := Stopwatch()), **options)
    return watch.now(), watch


def arithmetic_samples(node: dict) -> int:
    """Samples of Dask's profiler that lie in decoding and the analysis functions."""
    if any(part in node["description"]["filename"] for part in ARITHMETIC):
        return node["count"]
    return sum(map(arithmetic_samples, node["children"].values()))


def speed_up() -> None:
    connection.LOCAL_CONFIG["distributed.worker.profile.interval"] = "10ms"
    hours = {"720 files": speech_corpus("many", 720, 5), "one file": speech_corpus("one", 1, 3600)}
    seconds, shares = {}, {}
    for workers in (1, 2):
        with connection.local_cluster(workers) as client:
            timed_run(hours["720 files"], client=client)  # Loads the kernels.
            for name, corpus in hours.items():
                start = time.time()
                seconds[name, workers] = min(timed_run(corpus, client=client)[0] for _ in range(2))
                profile = client.profile(start=start)
                shares[name] = arithmetic_samples(profile) / profile["count"]
    rows = [
        [
            name,
            *(f"{seconds[name, n]:.1f} s" for n in (1, 2)),
            f"{seconds[name, 1] / seconds[name, 2]:.2f}×",
            f"{shares[name]:.0%}",
        ]
        for name in hours
    ]
    header = ["an hour as", "1 worker", "2 workers", "ratio", "task time in decoding and analysis"]
    print_table("Workers", header, rows)


def peak_memory(corpus: Path) -> tuple[float, float, float]:
    """The client's and the largest worker's peak in MiB, and the seconds, of the command."""
    shutil.rmtree(STORE, ignore_errors=True)
    peaks, start = {}, time.perf_counter()
    command = [*GFMDASK, "run", corpus, STORE, "--workers", "2"]
    run = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    waiter = threading.Thread(target=run.wait)
    waiter.start()
    while waiter.is_alive():
        with contextlib.suppress(psutil.Error, OSError, IndexError):
            for process in (run, *run.children()):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peaks[process.pid] = int(status.split("VmHWM:")[1].split()[0]) / 1024
        waiter.join(0.2)
    assert run.returncode == 0
    return peaks.pop(run.pid), max(peaks.values()), time.perf_counter() - start


def memory() -> None:
    rows = []
    for minutes in (8, 80, 600):
        client, worker, seconds = peak_memory(corpus := speech_corpus("long", 1, 60 * minutes))
        rows.append(
            [f"{minutes} min", f"{client:.0f} MiB", f"{worker:.0f} MiB", f"{seconds:.0f} s"]
        )
        shutil.rmtree(corpus)
    print_table("Memory", ["one recording of", "client", "largest worker", "whole command"], rows)
    files = [path for path in STORE.rglob("*") if path.is_file()]
    size = sum(path.stat().st_size for path in files)
    print_table("Ten hours", ["bytes", "objects"], [[f"{size / 1e9:.2f} GB", f"{len(files):,}"]])


def many_files() -> None:
    rows = []
    for files in (10_000, 100_000):
        seconds, watch = timed_run(corpus := speech_corpus("short", files, 0.5), workers=2)
        start = time.perf_counter()
        gfmdask.open(STORE)[f"{files // 2000:03}/{files // 2:06}"].power.load()
        rows.append(
            [
                f"{files:,}",
                f"{watch.began['Surveying']:.1f} s",
                f"{watch.began['Analysing']:.1f} s",
                f"{1000 * seconds / files:.2f} ms",
                f"{time.perf_counter() - start:.2f} s",
                f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB",
            ]
        )
        shutil.rmtree(corpus)
    header = ["half-second files", "survey starts", "analysis starts", "time a file"]
    print_table("Many files", [*header, "open, and read one", "client's peak"], rows)


def size() -> None:
    timed_run(DATA / "timit", workers=1)
    seconds = float(gfmdask.open(STORE).recordings["duration"].sum())
    parts = {
        folder.name: sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        for folder in sorted(STORE.iterdir())
        if folder.is_dir()
    }
    parts["all"] = sum(parts.values())
    rates = [f"{size / seconds / 1000:.1f}" for size in parts.values()]
    print_table("Size, in kB a second of TIMIT", list(parts), [rates])


def main() -> None:
    for measure in (size, many_files, speed_up, memory):
        if measure.__name__ in sys.argv or not sys.argv[1:]:
            measure()


if __name__ == "__main__":
    main()
