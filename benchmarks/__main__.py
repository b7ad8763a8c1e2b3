"""Run each benchmark in a process of its own, so that none inherits another's memory."""

import subprocess
import sys

NAMES = (
    "segments",
    "speech",
    "speakers",
    "tracks",
    "syllables",
    "labels",
    "gfm",
    "ggd",
    "decoding",
    "shards",
    "interfaces",
    "results",
    "scale",
    "dispatch",
    "access",
    "kills",
)

for name in sys.argv[1:] or NAMES:
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
