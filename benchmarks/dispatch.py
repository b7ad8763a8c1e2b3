"""Can one client feed hundreds of workers? A real scheduler, and jobs that only sleep.

Each job sleeps for as long as a real one takes, and gives results of the real form. Dask loads
this module into the workers for that.
"""

import contextlib
import subprocess
import sys
import time
from collections.abc import Iterator

import psutil
from distributed import Client

from benchmarks.common import SCRATCH, print_table
from benchmarks.ports import free_ports
from gfmdask.io.audio import VERSION, Survey
from gfmdask.io.corpus.entry import Entry, Source
from gfmdask.io.store.plan import Plan, Recording, Result
from gfmdask.io.store.writer import claimed
from gfmdask.pipeline.cluster.workers import Cluster, Workers
from gfmdask.pipeline.executing.backlog import Backlog
from gfmdask.pipeline.executing.steps import Execution
from gfmdask.pipeline.jobs.analyse import Analyse, interned
from gfmdask.pipeline.jobs.join import Join
from gfmdask.pipeline.planning.goal import decide
from gfmdask.pipeline.planning.placement import place
from gfmdask.pipeline.planning.request import Request
from gfmdask.pipeline.watcher import Watcher

RATE, THREADS_A_WORKER, RUN_SECONDS = 16_000, 50, 20
JOIN_SECONDS = 0.2
BUSY: list[tuple[float, float]] = []


def dask_setup(worker) -> None:
    Analyse.run, Join.run = sleep_for_analysis, lambda job: sleep(JOIN_SECONDS)


def sleep(seconds: float) -> None:
    BUSY.append((time.time(), time.time() + seconds))
    time.sleep(seconds)


def sleep_for_analysis(job: Analyse) -> dict:
    results, seconds = {}, 0.0
    for name, ids in job.wanted.items():
        stage = job.target.stage(name)
        due = [each for each in job.recordings if each.id in ids]
        audio = job.part.size / 100 if job.part else sum(each.duration for each in due)
        seconds += audio * stage.core_seconds / 3600
        results[name] = {each.id: made_up(job, name, each) for each in due}
    sleep(seconds)
    return interned(results)


def made_up(job: Analyse, name: str, recording: Recording) -> Result:
    stage, schema = job.target.stage(name), job.target.schemas[name]
    measures = {each.name: recording.spans["feature"].start / 7 for each in schema.measures}
    if not schema.tier:
        return Result(stage.version, measures=measures or None)
    return Result(
        stage.version, "", 1 + int(recording.duration * stage.rows_a_second), job.partition
    )


@contextlib.contextmanager
def cluster(threads: int) -> Iterator[tuple[Client, psutil.Process]]:
    (port,), workers = free_ports(1), threads // THREADS_A_WORKER
    local = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    worker = ["worker", f"127.0.0.1:{port}", "--no-nanny", "--nthreads", str(THREADS_A_WORKER)]
    commands = [["scheduler", "--port", str(port)]] + [
        [*worker, "--preload", __spec__.name]
    ] * workers
    dask = [sys.executable, "-m", "dask"]
    processes = [
        psutil.Popen([*dask, *each, *local], stderr=subprocess.DEVNULL) for each in commands
    ]
    try:
        with Client(f"127.0.0.1:{port}", timeout=120) as client:
            client.wait_for_workers(workers)
            yield client, processes[0]
    finally:
        for process in processes:
            process.kill()


def measure(
    client: Client, scheduler: psutil.Process, threads: int, file_seconds: int
) -> list[str]:
    goal = decide(Plan(), Request.checked({}, (), None, False))
    core_seconds = sum(stage.core_seconds for stage in goal.recipe.stages.values())
    hours = threads * RUN_SECONDS / core_seconds
    with claimed(SCRATCH / f"dispatch-{threads}-{file_seconds}") as store:
        goal.apply(store)
        for number in range(int(hours * 3600 / file_seconds)):
            name = f"speaker{number // 100:05}/take{number % 100:02}"
            entry = Entry(name, (Source(f"/corpus/{name}.wav"),), f"{number}:1.5", f"{name}.wav")
            survey = Survey(RATE, 1, RATE * file_seconds, (1.0,), f"{number:032x}", (), VERSION)
            store.plan.recordings[name] = Recording(entry, survey=survey)
        goal.recipe.with_audio = set(store.plan.recordings)
        place(store.plan)
        store.begin()
        backlog = Backlog(store.plan, goal.recipe)
        client.run(take_busy)
        before = time.process_time() + sum(scheduler.cpu_times()[:2])
        with Workers(Cluster(client), store, Watcher()) as workers:
            Execution(store, workers, goal.recipe, Watcher()).run(backlog)
        spent = time.process_time() + sum(scheduler.cpu_times()[:2]) - before
    spans = [span for each in client.run(take_busy).values() for span in each]
    length = max(end for _, end in spans) - min(start for start, _ in spans)
    busy = sum(end - start for start, end in spans) / (threads * length)
    return [
        f"{threads}",
        f"{file_seconds} s",
        f"{hours:,.0f}",
        f"{1000 * spent / hours:.0f}",
        f"{busy:.0%}",
    ]


def take_busy() -> list[tuple[float, float]]:
    spans = sys.modules["benchmarks.dispatch"].BUSY
    return [spans.pop() for _ in range(len(spans))]


def main() -> None:
    threads, *lengths = map(int, sys.argv[1:] or (200, 30, 5))
    with cluster(threads) as (client, scheduler):
        rows = (measure(client, scheduler, threads, seconds) for seconds in lengths)
        header = [
            "threads",
            "files of",
            "hours",
            "client and scheduler, ms an hour",
            "threads busy",
        ]
        print_table("Dispatch", header, rows)


if __name__ == "__main__":
    main()
