"""Small reads from large stores: three seconds at random, and one recording among many shards."""

import time

import numpy as np
import zarr

import gfmdask
from benchmarks.common import SCRATCH, print_table, speech_corpus
from benchmarks.made_up import made_up_store
from benchmarks.results import measure

READS, SHARDS = 300, 100


def random_access() -> None:
    outputs = {"tracks": False, "tiers": []}
    view = gfmdask.open(
        gfmdask.run(speech_corpus("access", 10, 30), SCRATCH / "s", outputs=outputs).store
    )
    power, firsts = zarr.open_array(SCRATCH / "s/spectrogram/power"), view.recordings.frame_start
    rng, seconds = np.random.default_rng(0), np.zeros((READS, 2))
    for times in seconds:
        name, start = str(rng.choice(firsts.index)), int(rng.integers(27))
        first = int(firsts[name]) + 100 * start
        before = time.perf_counter()
        ours = view.recording(name, start=start, end=start + 3).power.values
        between = time.perf_counter()
        bare = power[first : first + 300]
        times[:] = between - before, time.perf_counter() - between
        assert np.array_equal(ours, bare)
    ours, bare = 1000 * np.median(seconds, axis=0)
    row = [f"{ours:.2f} ms", f"{bare:.2f} ms", f"{ours / bare:.2f}×"]
    print_table("Three seconds of power", ["gfmdask", "bare Zarr", "ratio"], [row])


def many_shards() -> None:
    for shard in range(SHARDS):
        ids = [f"take{number:06}" for number in range(shard, 1000 * SHARDS, SHARDS)]
        made_up_store(SCRATCH / f"parts/{shard}.zarr", ids, {"phones": 50, "speech": 4})
    sql = "SELECT * FROM segments WHERE recording = 'take054321'"
    row = measure("query", SCRATCH / "parts/*.zarr", sql, repeats=2)
    print_table(f"One recording in {SHARDS} stores of 1,000", ["seconds", "MiB"], [row])


if __name__ == "__main__":
    random_access()
    many_shards()
