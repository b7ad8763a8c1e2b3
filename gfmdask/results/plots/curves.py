"""The lines over time that a picture shows: tracks, and a tier's GLRT."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gfmdask.io.store.stored_recording import StoredRecording
from gfmdask.results.choice import Period, frame_hop
from gfmdask.results.plots.pooling import COLUMNS, covering, pooled

POINTS = 4 * COLUMNS
GLRT_PIECE_SECONDS = 600


class Curve(NamedTuple):
    name: str
    times: np.ndarray
    values: np.ndarray


def track(recording: StoredRecording, stage: str, name: str, period: Period) -> Curve:
    stored = recording.rows(stage, name)
    frames, edges = covering(period, frame_hop(recording.reader, stage), len(stored))
    values = pooled(lambda start, stop: stored[start:stop].astype(float), frames, columns=POINTS)
    return Curve(name, np.linspace(*edges, 2 * len(values) + 1)[1::2], values)


def own_tracks(recording: StoredRecording, period: Period) -> Iterator[Curve]:
    """The variables of the user's own stages that hold one number in a frame."""
    for stage in recording.reader.track_stages:
        schema = recording.reader.schemas[stage]
        if schema.origin == "user" and schema.frames and recording.has(stage):
            for each in schema.frames.variables:
                if len(each.dims) == 1 and each.dtype != "T":
                    yield track(recording, stage, each.name, period)


def glrt(recording: StoredRecording, tier: str, period: Period) -> Curve | None:
    """The curve in which a tier's boundaries were sought, if it has one."""
    from gfmdask.stages.registry import STAGES

    schema = recording.reader.schemas[tier]
    stage = STAGES.get(tier) if schema.origin == "built-in" else None
    if stage is None or stage.curve is None or not all(map(recording.has, schema.reads)):
        return None
    features, settings = recording.inputs(tier), getattr(recording.reader.settings, tier)
    edges = [*np.arange(*period, GLRT_PIECE_SECONDS), period.end]
    parts = []
    for start, end in itertools.pairwise(edges):
        curve = stage.curve(features, settings, start, end)
        step = -(-len(curve[0]) * (len(edges) - 1) // POINTS) or 1
        runs = np.arange(0, len(curve[0]), step)
        parts.append([curve[0][runs], np.maximum.reduceat(curve[1], runs)])
    return Curve(tier, *np.concatenate(parts, axis=1))
