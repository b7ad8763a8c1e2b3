"""Compile each stage's kernels side by side, where a run would come to them one after another."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash

from gfmdask.kernels.jit import cache_root
from gfmdask.pipeline.cluster.remote import build
from gfmdask.pipeline.jobs.job import Job
from gfmdask.stages.in_memory import computed


@dataclass(eq=False)
class WarmUp(Job):
    stage: str

    @property
    def name(self) -> str:
        return "compile"

    def run(self) -> None:
        from gfmdask.io.synthetic import RATE, synthesise  # It is slow to import.

        samples, _ = synthesise(["low", "high"], np.random.default_rng(0))
        computed(self.stage, samples, RATE)


def warm_mark(stage: str) -> Path:
    """A file that exists once this machine has had the stage's kernels compiled."""
    install = xxhash.xxh3_64_hexdigest(os.fsencode(__file__))  # numba keeps a cache for each.
    return cache_root() / f"compiled-{build()}-{install}-{stage}"
