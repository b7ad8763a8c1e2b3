"""From cuts to segments: each one's GΓD, and the statistics of the boundary at its start."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from gfmdask.analysis.schema import Variable
from gfmdask.analysis.segmenting.blocks import Blocks
from gfmdask.analysis.segmenting.costs import Cost
from gfmdask.kernels.rounding import keep_bits
from gfmdask.kernels.segment.curve import add_ranges

PARAMETER_BITS = 9  # η is good to 1 %, so more would only cost space.

GGD_COLUMNS = (
    Variable("eta", ("segment", "feature"), "float32", "1", "Shape η of the feature's GΓD"),
    Variable("beta", ("segment", "feature"), "float32", "1", "Rate β of the feature's GΓD"),
    Variable("gamma", ("segment", "feature"), "float32", "1", "Exponent γ of the feature's GΓD"),
)
BOUNDARY_COLUMNS = (
    Variable("glrt", ("boundary",), "float32", "nat", "Gain in log-likelihood on the two windows"),
    Variable(
        "delta_bic",
        ("boundary",),
        "float32",
        "nat",
        "Gain in log-likelihood on the segments beside it, less the penalty",
    ),
)

Batch = dict[str, np.ndarray]
"""Segments: `start` and `end`, the start's `glrt` and `delta_bic`, and the GΓD's parameters."""


class Cuts(NamedTuple):
    places: np.ndarray
    """Ascending steps."""
    delta_bic: np.ndarray | None = None
    """By default, it is taken on the whole of the two segments beside each."""


def describe(
    cost: Cost, sums: Blocks, cuts: Iterable[Cuts], window: int, weight: float = 1
) -> Iterator[Batch]:
    """Batches that tile the steps of `sums`, with the GLRT's `window` and the BIC's `weight`."""
    before = None
    for edges, delta_bic in _edges(cuts, len(sums)):
        start, end = edges[:-1], edges[1:]
        lows = np.concatenate([start, start - window, start])
        highs = np.concatenate([end, start, start + window])
        totals = np.zeros((len(lows), cost.columns))
        for first, rows in sums.touching(start[0] - window, end[-1] + window):
            add_ranges(rows, lows - first, highs - first, totals)
        own = totals[: len(start)]
        glrt = np.where(start, cost.gains(totals[len(start) :], len(start)), np.nan)
        if math.isnan(delta_bic[-1]) and start[-1]:
            pairs = np.concatenate([own[:1] if before is None else before, own])
            penalties = [weight * cost.penalty(rows) for rows in pairs[:-1, 0] + pairs[1:, 0]]
            delta_bic = np.where(start, cost.gains(pairs) - penalties, np.nan)
        yield {"start": start, "end": end, "glrt": glrt, "delta_bic": delta_bic} | cost.fit(own)
        before = own[-1:]


def _edges(cuts: Iterable[Cuts], steps: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Runs of edges from 0 to `steps`, and the ΔBIC, if known, of all but each run's last."""
    edges, known = np.array([0]), np.array([np.nan])
    for places, delta_bic in cuts:
        if len(edges) > 1:
            yield edges, known[:-1]
        edges = np.concatenate([edges[-1:], places])
        known = np.concatenate([known[-1:], places * np.nan if delta_bic is None else delta_bic])
    yield np.concatenate([edges, [steps]]), known


def tier_rows(found: Batch, seconds: Callable[[np.ndarray], np.ndarray]) -> Batch:
    """A batch from the segmenter as a store keeps it, with empty labels."""
    edges = seconds(np.concatenate([found["start"], found["end"][-1:]]))
    return {
        "start": edges[:-1],
        "end": edges[1:],
        "label": np.zeros(len(edges) - 1, np.dtypes.StringDType()),
        **{name: found[name].astype(np.float32) for name in ("glrt", "delta_bic")},
        **{name: keep_bits(found[name], PARAMETER_BITS) for name in ("eta", "beta")},
        "gamma": found["gamma"].astype(np.float32),
    }
