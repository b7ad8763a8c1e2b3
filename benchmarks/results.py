"""Whole commands that read a store: on ten hours, and on 20 million segments."""

import itertools
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

import gfmdask
from benchmarks.common import SCRATCH, print_table, speech
from benchmarks.made_up import RATE, made_up_store, write_columns, write_index
from gfmdask.io.corpus.files import states
from gfmdask.io.store.blocks import Span
from gfmdask.io.store.layout import FRAME_BLOCK
from gfmdask.io.store.ledger import load_plan
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.reader import StoreReader

TILE_SAMPLES, TILES = FRAME_BLOCK * RATE // 100, 220
RECORDINGS, SEGMENTS_EACH = 100_000, 200
# The peak is read in the command's own process, as a child's rusage starts at its parent's size.
COMMAND = """
import atexit, sys
from gfmdask.cli.main import main
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
main()
"""


def ten_hours(folder: Path) -> Path:
    """A store of one recording, `long`: a real run on one block of TIMIT, repeated."""
    tile, audio, store = speech()[:TILE_SAMPLES], folder / "long.wav", folder / "10h"
    soundfile.write(audio, tile[:-1], RATE)
    gfmdask.run(audio, store, workers=1)
    with soundfile.SoundFile(audio, "w", RATE, 1) as file:
        for _ in range(TILES):
            file.write((tile * 32768).astype(np.int16))
    small, plan = StoreReader(store), load_plan(Objects(store))
    recording, frames = plan.recordings["long"], Span(0, TILES * FRAME_BLOCK)
    stamp = states([str(audio)])[str(audio)].stamp
    recording.entry = replace(recording.entry, stamp=stamp)
    recording.survey = replace(recording.surveyed, samples=TILES * TILE_SAMPLES - 1)
    for axis in plan.lengths:
        recording.spans[axis], plan.lengths[axis] = frames, frames.stop
    _repeat_first_blocks(store)
    for tier in small.tiers:
        columns = _tiled_segments(small, tier)
        recording.results[tier] = recording.results[tier]._replace(rows=len(columns["start"]))
        write_columns(store, plan, f"segments/{tier}", columns)
        if small.tier(tier).boundaries:
            write_columns(store, plan, f"boundaries/{tier}", {"time": columns["start"][1:]})
    write_index(store, plan)
    return store


def _repeat_first_blocks(store: Path) -> None:
    """As hard links, which take no space."""
    groups = [store / name for name in ("features", "spectrogram", "gfm", "tracks", "quality")]
    blocks = [each for group in groups for each in group.glob("*/c/0")]
    blocks.remove(store / "spectrogram/frequency/c/0")
    for block, number in itertools.product(blocks, range(1, TILES)):
        if block.is_dir():
            shutil.copytree(block, block.with_name(str(number)), copy_function=os.link)
        else:
            os.link(block, block.with_name(str(number)))


def _tiled_segments(small: StoreReader, tier: str) -> dict[str, np.ndarray]:
    rows = small.segments("long", tier, ("start", "label"))
    start = (rows["start"] + np.arange(TILES)[:, None] * TILE_SAMPLES / RATE).ravel().round(6)
    end = np.append(start[1:], (TILES * TILE_SAMPLES - 1) / RATE)
    return {"start": start, "end": end, "label": np.tile(rows["label"], TILES)}


def twenty_million(folder: Path, shuffled: bool) -> Path:
    ids = [f"speaker{number // 100:04}/take{number % 100:02}" for number in range(RECORDINGS)]
    if shuffled:
        np.random.default_rng(0).shuffle(ids)
    return made_up_store(folder / f"20m{'-shuffled' * shuffled}", ids, {"phones": SEGMENTS_EACH})


def measure(*arguments: object, repeats: int = 1) -> tuple[str, str]:
    """A command's least seconds on the clock, and its peak memory in MiB."""
    times, command = [], [sys.executable, "-c", COMMAND, *map(str, arguments)]
    for _ in range(repeats):
        start = time.perf_counter()
        done = subprocess.run(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
        )
        times.append(time.perf_counter() - start)
    peak = int(done.stderr.partition(b"VmHWM:")[2].split()[0]) / 1024
    return f"{min(times):.2f}", f"{peak:.0f}"


def on_ten_hours(store: Path, out: Path) -> dict[str, tuple[str, str]]:
    def query(sql: str, repeats: int = 1) -> tuple[str, str]:
        return measure("query", store, sql, repeats=repeats)

    plot = "plot", store, "long", out / "plot.png", "--overwrite", "--start", 35_000
    return {
        "query: time in each tier and label": query(
            "SELECT tier, label, count(*), sum(duration) FROM segments GROUP BY ALL", 3
        ),
        "query: the most tonal segments": query("FROM segments ORDER BY tonality DESC LIMIT 10", 3),
        "query: mean error of all frames": query("SELECT avg(error_db) FROM frames"),
        "query: mean centre of all components": query("SELECT avg(center) FROM components"),
        "plot: ten seconds, near the end": measure(*plot, "--end", 35_010, repeats=3),
        "export: CSV": measure("export", store, out / "10h.csv"),
        "export: TextGrid": measure("export", store, out / "grids", "--format", "textgrid"),
        "report": measure("report", store, out / "10h.html"),
    }


def on_twenty_million(store: Path, out: Path) -> dict[str, tuple[str, str]]:
    one = "speaker0789/take12"
    open_store = gfmdask.open
    start = time.perf_counter()
    assert len(open_store(store).segments(one)) == SEGMENTS_EACH
    seconds = time.perf_counter() - start
    total = "SELECT recording, count(*), sum(duration) FROM segments GROUP BY ALL"
    return {
        "`open(store).segments(id)`, once imported": (f"{seconds:.2f}", ""),
        "export: one recording": measure(
            "export", store, "-", "--format", "csv", "--recording", one, repeats=3
        ),
        "query: one recording's segments": measure(
            "query",
            store,
            f"SELECT start, duration FROM segments WHERE recording = '{one}'",
            repeats=3,
        ),
        "query: a total for each recording": measure("query", store, total, "--format", "csv"),
        "export: all, as CSV": measure("export", store, "-", "--format", "csv"),
    }


def show(title: str, results: dict[str, tuple[str, str]]) -> None:
    rows = [(name, *figures) for name, figures in results.items()]
    print_table(title, ("command", "seconds", "peak MiB"), rows)


if __name__ == "__main__":
    show("Reading a store of one ten-hour recording", on_ten_hours(ten_hours(SCRATCH), SCRATCH))
    for shuffled, order in ((False, "in order of id"), (True, "in random order")):
        store = twenty_million(SCRATCH, shuffled)
        title = f"Reading 20 million made-up segments of 100,000 recordings, stored {order}"
        show(title, on_twenty_million(store, SCRATCH))
