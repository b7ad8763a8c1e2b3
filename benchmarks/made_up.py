"""Large stores that take seconds to make, for timing and testing what reads them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from gfmdask.io.audio import Survey
from gfmdask.io.corpus.entry import Entry, Source
from gfmdask.io.store import layout
from gfmdask.io.store.block_writer import BlockWriter
from gfmdask.io.store.blocks import Span, split
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.plan import Plan, Recording, Result
from gfmdask.io.store.writer import claimed
from gfmdask.stages.registry import STAGES

RATE = 16_000


def made_up_store(
    path: Path, ids: Sequence[str], segments: Mapping[str, int], **faults: str
) -> Path:
    """Recordings in the order of `ids`, each with that many random segments in each tier.

    `faults` gives further ids a status: "failed" or "pending". There are no frames.
    """
    rng, duration = np.random.default_rng(0), max(segments.values()) / 10
    survey = Survey(RATE, 1, round(duration * RATE), (1.0,), "")
    plan, frames = Plan(), round(duration * 100) + 1
    plan.stages = {tier: STAGES[tier].schema(getattr(plan.settings, tier)) for tier in segments}
    nowhere = (Source(f"{path}.wav"),)
    for number, name in enumerate(ids):
        results = {
            tier: Result(STAGES[tier].version, "", n, 0, number * n, number * (n - 1))
            for tier, n in segments.items()
        }
        spans: dict = {"feature": Span(number * frames, (number + 1) * frames)}
        entry = Entry(name, nowhere, "")
        plan.recordings[name] = Recording(entry, "", survey, 0, spans, results, shown=True)
    for name, status in faults.items():
        plan.recordings[name] = Recording(
            Entry(name, (), ""), "made up as failed" * (status == "failed")
        )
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
    """The table's other columns are blank."""
    table, tier = group.split("/")
    specs = layout.table_arrays(plan.stages[tier])[table]
    given = [spec for spec in specs if spec.name in columns]
    writer = BlockWriter(Objects(path), given, lambda: None, synced=False)
    length = writer.write(0, columns)
    writer.close()
    for spec in (spec for spec in specs if spec not in given):
        blank, blocks = spec.encode(spec.blank(1)), split(0, length, spec.block)
        Objects(path).write_all({spec.chunk_key(number): blank for number, _ in blocks})
