"""The tiers `phones` and `changes`: the segmenter on a series of stored features."""

import bisect
import functools
from collections.abc import Iterator

import numpy as np

from gfmdask.analysis.features.stream import Features
from gfmdask.analysis.segmenting.costs import Cost
from gfmdask.analysis.segmenting.descriptions import Batch, tier_rows
from gfmdask.analysis.segmenting.segmenter import Segmenter
from gfmdask.analysis.tiers.series import SERIES
from gfmdask.settings.tiers import TierSettings


@functools.lru_cache(64)
def _segmenter(settings: TierSettings, evidence: float, step: float, pool: int) -> Segmenter:
    settings = settings.model_copy(update={"penalty": settings.penalty * evidence})
    return Segmenter(Cost(settings.cost, settings.count, settings.spread), settings, step, pool)


class _Steps:
    """One recording's series, pooled into the steps of a tier."""

    def __init__(self, features: Features, settings: TierSettings) -> None:
        self._series, self._duration = SERIES[settings.features](features), features.duration
        self._pool = max(1, round(settings.step / self._series.period))
        self.count = -(-len(self._series.rows) // self._pool)
        step = self._pool * self._series.period
        self.segmenter = _segmenter(settings, self._series.evidence, step, self._pool)

    def read(self, start: int, stop: int) -> np.ndarray:
        cost, rows = self.segmenter.cost, self._series.rows
        values = rows.read(start * self._pool, stop * self._pool)
        return cost.sums(values[:, : cost.size], pool=self._pool)

    def hints(self, start: int, stop: int) -> np.ndarray:
        return self._series.hints(start, stop, self._pool)

    def seconds(self, places: np.ndarray) -> np.ndarray:
        """For ascending places."""
        times = np.zeros(len(places))
        low, high = places.searchsorted(1), places.searchsorted(self.count)
        times[low:high] = np.rint(1e6 * self._series.seconds(places[low:high], self._pool)) / 1e6
        times[high:] = self._duration
        return times


def find_changes(features: Features, settings: TierSettings) -> Iterator[Batch]:
    steps = _Steps(features, settings)
    for found in steps.segmenter.segments(steps.read, steps.count, steps.hints):
        yield tier_rows(found, steps.seconds)


def change_curve(
    features: Features, settings: TierSettings, start: float, end: float
) -> tuple[np.ndarray, np.ndarray]:
    steps = _Steps(features, settings)
    low, high = (
        search(range(steps.count), time, key=lambda step: steps.seconds(np.array([step]))[0])
        for search, time in ((bisect.bisect_left, start), (bisect.bisect_right, max(start, end)))
    )
    glrt = steps.segmenter.glrt(steps.read, steps.count, low, high)
    return steps.seconds(np.arange(low, high)), glrt
