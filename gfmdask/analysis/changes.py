"""The tiers `phones` and `changes`: the segmenter on stored features."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gfmdask.analysis import bands
from gfmdask.analysis.costs import Cost
from gfmdask.analysis.features import GRID, Features
from gfmdask.analysis.segmenter import Segmenter
from gfmdask.kernels.segment.curve import window_sums
from gfmdask.settings.tiers import TierSettings

CONTEXT = 150


def _band_rows(features: Features, start: int, stop: int) -> tuple[np.ndarray, np.ndarray | None]:
    first = max(0, start // 2 - CONTEXT)
    power = np.square(features.arrays["bands"][first : stop // 2 + 1 + CONTEXT], dtype=float)
    power = power.reshape(-1, bands.BANDS)
    level = np.stack([power.mean(axis=1), np.ones(len(power))], axis=1)
    sums = window_sums(level, 4 * CONTEXT)[2 * CONTEXT :]
    rows = slice(start - 2 * first, stop - 2 * first)
    floor = 0.002 * sums[rows, :1] / sums[rows, 1:] + bands.SILENCE
    return np.sqrt(1 + power[rows] / floor), None


def _cepstrum_rows(
    features: Features, start: int, stop: int
) -> tuple[np.ndarray, np.ndarray | None]:
    return features.arrays["cepstra"][start:stop], None


class Source(NamedTuple):
    names: tuple[str, ...]
    rows_a_frame: int
    read: Callable[[Features, int, int], tuple[np.ndarray, np.ndarray | None]]


SOURCES = {
    "bands": Source(("bands",), bands.SUBFRAMES, _band_rows),
    "cepstra": Source(("cepstra", "level"), 1, _cepstrum_rows),
}


def find_changes(features: Features, settings: TierSettings) -> Iterator[dict[str, np.ndarray]]:
    source = SOURCES[settings.features]
    period = GRID.hop / GRID.rate / source.rows_a_frame
    rows = min(
        len(features.arrays[source.names[0]]) * source.rows_a_frame,
        int(features.duration / period) + 1,
    )
    pool = max(1, round(settings.step / period))
    steps = -(-rows // pool)
    cost = Cost(settings.cost, settings.count, settings.spread)

    def read(start: int, stop: int) -> np.ndarray:
        values, weights = source.read(features, start * pool, min(stop * pool, rows))
        return cost.sums(values[:, : settings.count], weights, pool)

    def seconds(places: np.ndarray) -> np.ndarray:
        between_rows = np.maximum(places * pool - 0.5, 0) * period
        return np.where(places < steps, between_rows.round(6), features.duration)

    for found in Segmenter(cost, settings, pool * period, pool).segments(read, steps):
        start, end = seconds(found.pop("start")), seconds(found.pop("end"))
        yield {
            "start": start,
            "end": end,
            "label": np.zeros(len(start), np.dtypes.StringDType()),
            **{name: values.astype(np.float32) for name, values in found.items()},
        }
