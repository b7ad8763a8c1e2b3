"""The quality of any spans in a store."""

import numpy as np

from gfmdask.analysis.frame_times import span_frames
from gfmdask.analysis.quality.spans import QUALITY, span_quality
from gfmdask.io.store.blocks import Window
from gfmdask.io.store.reader import StoreReader
from gfmdask.results.choice import frame_hop
from gfmdask.results.rows import Rows

NAMES = tuple(each.name for each in QUALITY)
STAGES = ("levels", "quality")


def quality_of(
    reader: StoreReader, place: np.ndarray, start: np.ndarray, end: np.ndarray, channel: np.ndarray
) -> dict[str, np.ndarray]:
    """Of spans in these rows of `recordings`. It is NaN where the store lacks the frames."""
    found = {name: np.full(len(place), np.nan, np.float32) for name in NAMES}
    if not all(map(reader.has_built_in, STAGES)):
        return found
    (origin, frames), (_, judged) = (reader.extent(stage, place) for stage in STAGES)
    known = (frames > 0) & (judged > 0)
    first, stop = origin + span_frames(start, end, frame_hop(reader, "quality"), frames)
    tracks = {
        variable.name: Window(reader.cache(stage, variable.name), 0, stop.max(initial=0))
        for stage in STAGES
        for variable in reader.schemas[stage].frames.variables  # type: ignore[union-attr]
    }
    for name, values in span_quality(tracks, first[known], stop[known], channel[known]).items():
        found[name][known] = values
    return found


def segment_quality(rows: Rows, name: str) -> np.ndarray:
    """One of `NAMES` for each row: its tier's own column of that name, or else from the frames."""
    values = np.empty(len(rows), np.float32)
    for tier, within in rows.by_stage():
        part, key = rows.where(within), f"quality of {tier}"
        if name in rows.reader.tier(tier).flat_columns:
            values[within] = part[name]
            continue
        if key not in rows.loaded:  # All six come from one pass, and are kept with the rows.
            by_channel = tier == "speakers" and rows.reader.has_built_in(tier)
            channel = part["channel"] if by_channel else np.zeros(len(part), int)
            found = quality_of(rows.reader, part.place, part["start"], part["end"], channel)
            rows.loaded[key] = np.empty((len(rows), len(NAMES)), np.float32)
            rows.loaded[key][within] = np.column_stack(list(found.values()))
        values[within] = rows.loaded[key][within, NAMES.index(name)]
    return values
