"""Histograms, as the numbers that the page's SVG needs."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from gfmdask.results.report.statistics import Distribution

BARS = 44
TAIL = 0.0005  # The share that the last bar may take in, so that outliers leave the scale alone.


class Bar(NamedTuple):
    low: float
    high: float
    size: int
    height: float
    """From 0 to 1."""


class Chart(NamedTuple):
    distribution: Distribution
    bars: list[Bar]
    ticks: list[tuple[float, float]]
    """Each one's place from 0 to 1, and its value."""


def chart(distribution: Distribution) -> Chart:
    counts, edges = distribution.counts, distribution.edges
    log = distribution.scale == "log"
    first, last = np.searchsorted(counts.cumsum(), np.array([1e-9, 1 - TAIL]) * counts.sum())
    if log:  # A little room, so that even a single value has a scale.
        first, last = max(first - 40, 0), min(last + 40, len(counts) - 1)
    else:
        first, last = 0, max(last, len(counts) // 40)
    starts = np.arange(first, last + 1, math.ceil((last + 1 - first) / BARS))
    step = starts[1] - starts[0]
    bounds = edges[np.append(starts, min(starts[-1] + step, len(counts)))]
    heights = np.add.reduceat(counts, starts)
    highs = [*bounds[1:-1], max(bounds[-1], distribution.most)]
    bars = list(map(Bar, bounds, highs, heights, heights / heights.max()))
    warp = np.log if log else np.asarray
    values = _round_values(bounds[0], bounds[-1], distribution.scale)
    places = np.interp(warp(values), warp(bounds), np.linspace(0, 1, len(bounds)))
    return Chart(distribution, bars, list(zip(places, values, strict=True)))


def _round_values(low: float, high: float, scale: str) -> np.ndarray:
    """A few, between the two."""
    decades = 10.0 ** np.arange(-4, 7)[:, None]
    choices = [(decades * each).ravel() for each in ([1], [1, 3], [1, 2, 5])] * (scale == "log")
    choices.append(np.array(MaxNLocator(5, integer=scale == "whole").tick_values(low, high)))
    within = [values[(low <= values) & (values <= high)] for values in choices]
    return next((values for values in within if len(values) >= 3), within[-1])
