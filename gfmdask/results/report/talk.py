"""How long each speaker talks."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from gfmdask.io.store.reader import StoreReader
from gfmdask.results.report.statistics import BATCH_ROWS, Distribution
from gfmdask.results.rows import Extents
from gfmdask.settings.speakers import MOST_SPEAKERS


class Talk(NamedTuple):
    distributions: list[Distribution]
    recordings: dict[str, dict[str, float]]
    """For those with the most talk, in order of id, the seconds of each speaker."""
    left_out: int


def talk_times(reader: StoreReader, places: np.ndarray, listed: int) -> Talk:
    seconds: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for rows in Extents.of(reader, ["speakers"], places).as_stored().batches(BATCH_ROWS):
        lengths = (rows["end"] - rows["start"]).tolist()
        for place, label, length in zip(rows.place.tolist(), rows["label"], lengths, strict=True):
            seconds[place][label] += length
    counts = Distribution("Speakers in a recording", "", 0, MOST_SPEAKERS, "whole")
    counts.add(np.array([len(each) for each in seconds.values()]))
    times = Distribution("Talk time of a speaker", "s", 1e-4, 1e6, "log")
    times.add(np.array([time for each in seconds.values() for time in each.values()]))
    most = set(sorted(seconds, key=lambda place: -sum(seconds[place].values()))[:listed])
    ids = reader.column("recording")
    shown = {ids[place]: seconds[place] for place in places.tolist() if place in most}
    return Talk([counts, times], shown, len(seconds) - len(shown))
