"""The quality of any spans of frames, from the stored tracks."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gfmdask.analysis.schema import Variable

QUALITY = (
    Variable("peak_db", ("recording",), "float32", "dB", "The greatest sample, against full scale"),
    Variable(
        "level_db", ("recording",), "float32", "dB", "The RMS level without DC, against full scale"
    ),
    Variable("clipped", ("recording",), "float32", "1", "The share of samples that are clipped"),
    Variable(
        "snr_db",
        ("recording",),
        "float32",
        "dB",
        "Speech against the noise under it; NaN with no speech",
    ),
    Variable(
        "bandwidth",
        ("recording",),
        "float32",
        "Hz",
        "Where the spectrum ends; NaN in digital silence",
    ),
    Variable("music", ("recording",), "float32", "1", "The share of the time that holds music"),
)
TRACKS = ("peak", "channel_power", "clipped_share", "cutoff", "noise_power", "has_music")
BLOCK = 16_384  # Frames that are read at once. A read never crosses the edge of a stored block.
SILENCE = 1e-20  # The power that digital silence is given: -200 dB.
RATIOS = (0.01, 1e10)  # The least and the greatest ratio of speech to noise.


class Totals:
    """Sums over spans of one or more frames. The spans may overlap, and be in any order.

    A span's level and ratio are those of its `channel`, counted from 1, or with 0 of all.
    """

    def __init__(self, first: np.ndarray, stop: np.ndarray, channel: np.ndarray | int = 0) -> None:
        self._first, self._stop, self._channel = first, stop, np.broadcast_to(channel, first.shape)
        self._peak, self._sums = np.zeros(len(first)), np.zeros((7, len(first)))

    def add(self, start: int, frames: Mapping[str, np.ndarray]) -> None:
        """Take the `TRACKS` of a block of frames, of which the first is `start`."""
        stop = start + len(frames["peak"])
        touching = (self._stop > start) & (self._first < stop)
        for channel in np.unique(self._channel[touching]).tolist():
            own = np.flatnonzero(touching & (self._channel == channel))
            own = own[np.argsort(self._first[own], kind="stable")]
            edges = np.column_stack([self._first[own], self._stop[own]]).clip(start, stop) - start
            peaks = _over(np.maximum, [frames["peak"]], edges)[0]
            self._peak[own] = np.maximum(self._peak[own], peaks)
            self._sums[:, own] += _over(np.add, _terms(frames, channel), edges)

    def quality(self) -> dict[str, np.ndarray]:
        power, clipped, music, spoken, noise, heard, octaves = self._sums
        frames = self._stop - self._first
        with np.errstate(divide="ignore", invalid="ignore"):
            measures = {
                "peak_db": 10 * np.log10(np.maximum(self._peak**2, SILENCE)),
                "level_db": 10 * np.log10(np.maximum(power / frames, SILENCE)),
                "clipped": clipped / frames,
                "snr_db": 10 * np.log10((spoken / noise - 1).clip(*RATIOS)),
                "bandwidth": 2 ** (octaves / heard),
                "music": music / frames,
            }
        return {name: values.astype(np.float32) for name, values in measures.items()}


def span_quality(
    tracks: Mapping[str, Any], first: np.ndarray, stop: np.ndarray, channel: np.ndarray | int = 0
) -> dict[str, np.ndarray]:
    """The `QUALITY` of the spans that `Totals` takes. Only blocks that hold some are read."""
    totals, start = Totals(first, stop, channel), 0
    while (ahead := stop > start).any():
        start = max(start, first[ahead].min())
        edge = (start // BLOCK + 1) * BLOCK
        end = min(edge, stop[first < edge].max())
        totals.add(start, {name: tracks[name][start:end] for name in TRACKS})
        start = end
    return totals.quality()


def _terms(frames: Mapping[str, np.ndarray], channel: int) -> list[np.ndarray]:
    """What is summed over a span. The bandwidth is a geometric mean, weighted by power."""
    power, noise = (_of_channel(frames[name], channel) for name in ("channel_power", "noise_power"))
    spoken, heard = noise >= 0, frames["cutoff"] > 0
    return [
        power,
        frames["clipped_share"],
        frames["has_music"],
        power * spoken,
        np.where(spoken, noise, 0),
        power * heard,
        power * np.log2(np.where(heard, frames["cutoff"], 1), dtype=float),
    ]


def _of_channel(values: np.ndarray, channel: int) -> np.ndarray:
    """One channel's values, or with 0 the mean of those that each frame has."""
    if channel:
        return values[:, channel - 1]
    total, count = values[:, 0].copy(), np.ones(len(values), np.float32)
    for column in values.T[1:]:
        if not (present := column >= 0).any():
            break
        total += np.where(present, column, 0)
        count += present
    return total / count


def _over(function: np.ufunc, rows: list[np.ndarray], edges: np.ndarray) -> np.ndarray:
    """Each row reduced from over each pair of edges."""
    padded = np.zeros((len(rows), len(rows[0]) + 1))
    padded[:, :-1] = rows
    return function.reduceat(padded, edges.ravel(), axis=1)[:, ::2]
