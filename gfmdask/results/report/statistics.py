"""Totals and distributions, gathered in one pass with bounded memory."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gfmdask.io.store.reader import StoreReader
from gfmdask.results.choice import frame_times
from gfmdask.results.rows import Extents

BATCH_ROWS = 1 << 18
FINE_BINS = 4000


class Distribution:
    """Counts in fine bins, from which quantiles and a histogram are read."""

    def __init__(self, title: str, unit: str, low: float, high: float, scale: str = "linear"):
        """`scale` is linear, log, or whole for integers. Outliers count in the outer bins."""
        self.title, self.unit, self.scale = title, unit, scale
        space = np.geomspace if scale == "log" else np.linspace
        whole = np.arange(low - 0.5, high + 1)
        self.edges = whole if scale == "whole" else space(low, high, FINE_BINS + 1)
        self.counts = np.zeros(len(self.edges) - 1, int)
        self.total, self.least, self.most = 0.0, np.inf, -np.inf

    def add(self, values: np.ndarray) -> None:
        """What is missing is NaN or, among whole numbers, -1."""
        values = values[values >= (0 if self.scale == "whole" else -np.inf)].astype(float)
        warp = np.log if self.scale == "log" else np.asarray
        ends = self.edges[[0, -1]]
        counts, _ = np.histogram(warp(values.clip(*ends)), len(self.counts), tuple(warp(ends)))
        self.counts += counts
        self.total += values.sum()
        self.least, self.most = values.min(initial=self.least), values.max(initial=self.most)

    @property
    def count(self) -> int:
        return int(self.counts.sum())

    @property
    def mean(self) -> float:
        return self.total / self.count

    def quantile(self, share: float) -> float:
        """To within a fine bin."""
        index = np.searchsorted(self.counts.cumsum(), share * self.count)
        return float(self.edges[index : index + 2].mean().clip(self.least, self.most))


class Fit(NamedTuple):
    """One recording's frames."""

    recording: str
    mean_error: float
    worst_error: float
    worst_time: float


@dataclass
class Fits:
    distributions: list[Distribution]
    worst: list[Fit]
    converged: float
    """The share of frames."""


def segment_lengths(reader: StoreReader, places: np.ndarray, tier: str) -> Distribution:
    """In the tier speech, of the speech alone."""
    title = "Stretches of speech" if tier == "speech" else f"Segments in {tier}"
    lengths = Distribution(title, "s", 1e-4, 1e6, "log")
    for rows in Extents.of(reader, [tier], places).as_stored().batches(BATCH_ROWS):
        lengths.add((rows["end"] - rows["start"])[~rows.is_pause()])
    return lengths


def fits(reader: StoreReader, places: np.ndarray, listed: int) -> Fits:
    """Frames of digital silence, which have no component, are left out."""
    most = reader.settings.gfm.components
    distributions = {
        "error_db": Distribution("Error of a frame's fit", "dB", 0, 40),
        "n_components": Distribution("Gaussians in a frame", "", 0, most, "whole"),
        "tonality": Distribution("Tonality of a frame", "", 0, 1),
    }
    sums, counts, worst, worst_at = np.zeros((4, len(reader.column("status"))))
    converged = 0
    for rows in Extents.of(reader, ["gfm"], places, "frames").as_stored().batches(BATCH_ROWS):
        rows.load(*distributions, "converged")
        rows = rows.where(rows["n_components"] > 0)
        for name, distribution in distributions.items():
            distribution.add(rows[name])
        converged += int(rows["converged"].sum())
        errors = rows["error_db"].astype(float)
        sums += np.bincount(rows.place, errors, len(sums))
        counts += np.bincount(rows.place, minlength=len(sums))
        np.maximum.at(worst, rows.place, errors)
        record = errors == worst[rows.place]
        worst_at[rows.place[record]] = frame_times(reader, "gfm", rows.number[record])
    fitted, ids = places[counts[places] > 0], reader.column("recording")
    ranked = fitted[np.argsort(-worst[fitted], kind="stable")[:listed]]
    return Fits(
        list(distributions.values()),
        [Fit(ids[at], sums[at] / counts[at], worst[at], worst_at[at]) for at in ranked],
        converged / max(counts.sum(), 1),
    )
