"""A run on 5,000 short clips in each kind of shard, beside the same files lying loose."""

import json
import os
import subprocess
import sys
import tarfile
import time
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import gfmdask
from benchmarks.common import SCRATCH, print_table, speech_corpus

CLIPS, SECONDS = 5000, 0.5


def corpora(clips: int) -> dict[str, Path]:
    """The archives have JSON and text beside each clip, and the Parquet file has columns."""
    loose = speech_corpus("loose", clips, SECONDS)
    names = [path.relative_to(loose) for path in sorted(loose.rglob("*.wav"))]
    for number, name in enumerate(names):
        (loose / name).with_suffix(".json").write_text(json.dumps({"speaker": number % 50}))
        (loose / name).with_suffix(".txt").write_text(f"the words of clip {number}")
    found = {kind: SCRATCH / f"shard.{kind}" for kind in ("tar", "tar.gz", "zip", "parquet")}
    with (
        tarfile.open(found["tar"], "w") as plain,
        tarfile.open(found["tar.gz"], "w:gz", compresslevel=1) as compressed,
        zipfile.ZipFile(found["zip"], "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped,
    ):
        for path in sorted(loose.rglob("*.*")):
            for add in (plain.add, compressed.add, zipped.write):
                add(path, path.relative_to(loose))
    audio = [{"bytes": (loose / name).read_bytes(), "path": str(name)} for name in names]
    table = pa.table({"audio": audio, "text": list(map(str, names))})
    pq.write_table(table, found["parquet"], row_group_size=100)
    return {"loose": loose, **found}


def run(corpus: Path, store: Path) -> tuple[float, float]:
    """Seconds on the clock and of processor time."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "gfmdask", "run", corpus, store, "--workers", "2"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def main() -> None:
    found, rows = corpora(CLIPS), []
    run(next(found["loose"].rglob("*.wav")), SCRATCH / "warm.zarr")
    measured = {kind: run(corpus, SCRATCH / f"{kind}.zarr") for kind, corpus in found.items()}
    for kind, (seconds, work) in measured.items():
        gfmdask.export(SCRATCH / f"{kind}.zarr", SCRATCH / f"{kind}.csv")
        same = (SCRATCH / f"{kind}.csv").read_bytes() == (SCRATCH / "loose.csv").read_bytes()
        ratios = (f"{seconds / measured['loose'][0]:.2f}×", f"{work / measured['loose'][1]:.2f}×")
        rows.append([kind, f"{seconds:.1f} s", *ratios, "yes" if same else "no"])
    header = ["corpus", "run", "of loose", "processor time of loose", "same segments"]
    print_table(f"{CLIPS:,} clips of {SECONDS} s", header, rows)


if __name__ == "__main__":
    main()
