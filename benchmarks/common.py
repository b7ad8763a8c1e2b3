"""What the benchmarks share: the public data, its tools, a clock and a table."""

import functools
import importlib.util
import io
import itertools
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from types import ModuleType

import numpy as np
import soundfile
import soxr

if not os.environ.get("GFMDASK_DATA"):
    sys.exit("Set GFMDASK_DATA to the folder of public test data (see docs/benchmarks.md).")
DATA = Path(os.environ["GFMDASK_DATA"]).resolve()
_SCRATCH = tempfile.TemporaryDirectory(prefix="gfmdask-benchmarks-")
SCRATCH = Path(_SCRATCH.name)


@functools.cache
def tool(name: str) -> ModuleType:
    """`baselines`, `score` or `make_mixes`, from beside the data."""
    spec = importlib.util.spec_from_file_location(name, DATA.parent / "tools" / f"{name}.py")
    assert spec
    assert spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@functools.cache
def mixes(seed: int = 0) -> Path:
    """A folder with the corpora `noisy`, `turns` and `long`, each with its reference.csv."""
    tool("make_mixes").main(DATA, SCRATCH / f"mixes{seed}", seed)
    return SCRATCH / f"mixes{seed}"


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    """The least processor time, in seconds, over several calls."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


@functools.cache
def speech() -> np.ndarray:
    """Four minutes of TIMIT, end to end, at 16 kHz."""
    return np.concatenate([soundfile.read(path)[0] for path in sorted(DATA.glob("timit/*/*.wav"))])


def telephone(samples: np.ndarray, rate: int) -> tuple[np.ndarray, int]:
    """A copy as 8 kHz µ-law."""
    file = io.BytesIO()
    soundfile.write(file, soxr.resample(samples, rate, 8000), 8000, "ULAW", format="WAV")
    return soundfile.read(io.BytesIO(file.getvalue()), dtype="float32")


def speech_corpus(name: str, files: int, seconds: float) -> Path:
    """A folder of 16-bit WAV files, cut in turn from `speech()`, which repeats."""
    source, at = speech(), 0
    for number in range(files):
        path = SCRATCH / name / f"{number // 1000:03}" / f"{number:06}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        with soundfile.SoundFile(path, "w", 16_000, 1) as file:
            while (left := int(seconds * 16_000) - file.frames) > 0:
                file.write(piece := source[at : at + left])
                at = (at + len(piece)) % len(source)
    return SCRATCH / name
