"""Kill workers and whole runs at random moments, and compare the store with a clean run's."""

import contextlib
import os
import random
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import psutil

GFMDASK = [sys.executable, "-m", "gfmdask"]


def run_with_kills(
    corpus: Path, store: Path, victims: Sequence[str], seed: int, longest_wait: float = 0.6
) -> int:
    """Run to the end, killing each "worker" or "run" in turn. Return how many kills struck."""
    rng, left, struck = random.Random(seed), list(victims), 0
    while True:
        command = [*GFMDASK, "run", corpus, store, "--workers", "2"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, process_group=0
        ) as run:
            assert run.stdout
            said = run.stdout.readline()  # The first line comes once the cluster is up.
            while left and run.poll() is None:
                time.sleep(rng.uniform(0, longest_wait))
                if left[0] == "run" and run.poll() is None:
                    os.killpg(run.pid, signal.SIGKILL)
                    run.wait()
                elif not _kill_a_worker(run.pid, rng):
                    continue
                left.pop(0)
                struck += 1
            said += run.stdout.read()
        if run.returncode == 0:
            return struck
        if run.returncode != -signal.SIGKILL:
            raise RuntimeError(said)


def _kill_a_worker(pid: int, rng: random.Random) -> bool:
    with contextlib.suppress(psutil.Error, IndexError):
        children = psutil.Process(pid).children()
        rng.choice([each for each in children if "spawn_main" in str(each.cmdline())]).kill()
        return True
    return False


def main() -> None:
    from benchmarks.common import SCRATCH, print_table, speech_corpus
    from tests.stores import differences

    corpus = speech_corpus("kills", files=24, seconds=300)
    subprocess.run([*GFMDASK, "run", corpus, SCRATCH / "clean", "--workers", "1"], check=True)
    victims = ["worker", "run"] * 12
    random.Random(0).shuffle(victims)
    struck = run_with_kills(corpus, SCRATCH / "killed", victims, seed=0, longest_wait=2)
    differing = len(differences(SCRATCH / "killed", SCRATCH / "clean"))
    print_table("Kills", ["kills", "files that differ from a clean run's"], [[struck, differing]])


if __name__ == "__main__":
    main()
