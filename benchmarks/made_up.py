"""Large stores that take seconds to make, for timing and testing what reads them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from gfmdask.io.audio import Survey
from gfmdask.io.corpus.entry import Entry, Source
from gfmdask.io.store import layout
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.plan import Plan, Recording, Rows, Span
from gfmdask.io.store.writer import claimed

RATE = 16_000


def made_up_store(
    path: Path, ids: Sequence[str], segments: Mapping[str, int], **faults: str
) -> Path:
    """Recordings in the order of `ids`, each with that many random segments in each tier.

    `faults` gives further ids a status: "failed" or "pending". There are no frames.
    """
    rng, duration = np.random.default_rng(0), max(segments.values()) / 10
    survey = Survey(RATE, 1, round(duration * RATE), (1.0,), "")
    plan, frames = Plan(stages=["features", *segments]), round(duration * 100) + 1
    nowhere = (Source(f"{path}.wav"),)
    for number, name in enumerate(ids):
        rows = {tier: Rows(number * n, number * (n - 1), n) for tier, n in segments.items()}
        spans: dict = {"feature": Span(number * frames, (number + 1) * frames)}
        plan.recordings[name] = Recording(
            Entry(name, nowhere, ""), "ok", "", survey, 0, spans, rows
        )
    for name, status in faults.items():
        plan.recordings[name] = Recording(Entry(name, (), ""), status, f"made up as {status}")
    plan.lengths["feature"] = len(ids) * frames
    write_index(path, plan)
    for tier, count in segments.items():
        edges = (np.arange(count + 1) + rng.uniform(-0.4, 0.4, (len(ids), count + 1))) / count
        edges = (edges * duration).round(4)
        edges[:, 0], edges[:, -1] = 0, duration
        columns = {"start": edges[:, :-1].ravel(), "end": edges[:, 1:].ravel()}
        if tier == "speech":
            columns["label"] = np.tile(np.resize(["nonspeech", "speech"], count), len(ids))
        write_columns(path, plan, f"segments/{tier}", columns)
        write_columns(path, plan, f"boundaries/{tier}", {"time": edges[:, 1:-1].ravel()})
    return path


def write_index(path: Path, plan: Plan) -> None:
    with claimed(path) as store:
        store.plan = plan
        store.commit()


def write_columns(path: Path, plan: Plan, group: str, columns: Mapping[str, np.ndarray]) -> None:
    for spec in layout.table_arrays(*group.split("/"), plan.settings):
        if spec.name in columns:
            values = columns[spec.name].astype(spec.variable.dtype)
            spec.open(Objects(path).zarr())[: len(values)] = values
