"""The quality of any spans of frames, from the stored tracks."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gfmdask.analysis.schema import Variable

QUALITY = (
    Variable("peak_db", (), "float32", "dB", "The greatest sample, against full scale"),
    Variable("level_db", (), "float32", "dB", "The RMS level without DC, against full scale"),
    Variable("clipped", (), "float32", "1", "The share of samples that are clipped"),
    Variable(
        "snr_db", (), "float32", "dB", "Speech against the noise under it; NaN with no speech"
    ),
    Variable("bandwidth", (), "float32", "Hz", "Where the spectrum ends; NaN in digital silence"),
    Variable("music", (), "float32", "1", "The share of the time that holds music"),
)
TRACKS = ("peak", "power", "clipped", "bandwidth", "noise", "has_music")
BLOCK = 30_000  # Frames that are read at once.
SILENCE = 1e-20  # The power that digital silence is given: -200 dB.
RATIOS = (0.01, 1e10)  # The least and the greatest ratio of speech to noise.


def span_quality(
    tracks: Mapping[str, Any], first: np.ndarray, stop: np.ndarray, channel: np.ndarray | int = 0
) -> dict[str, np.ndarray]:
    """The `QUALITY` of spans of one or more frames. They may overlap, and be in any order.

    A span's level and ratio are those of its `channel`, counted from 1, or with 0 of all.
    """
    channel = np.broadcast_to(channel, first.shape)
    peak, sums = np.zeros(len(first)), np.zeros((7, len(first)))
    block = first.min() if len(first) else 0
    while (ahead := stop > block).any():
        block = max(block, first[ahead].min())
        touching = ahead & (first < block + BLOCK)
        last = min(block + BLOCK, stop[touching].max())
        frames = {name: tracks[name][block:last] for name in TRACKS}
        for each in np.unique(channel[touching]).tolist():
            own = np.flatnonzero(touching & (channel == each))
            own = own[np.argsort(first[own], kind="stable")]
            edges = np.column_stack([first[own], stop[own]]).clip(block, last).ravel() - block
            peak[own] = np.maximum(peak[own], _over(np.maximum, [frames["peak"]], edges)[0])
            sums[:, own] += _over(np.add, _terms(frames, each), edges)
        block = last
    power, clipped, music, spoken, noise, heard, octaves = sums
    with np.errstate(divide="ignore", invalid="ignore"):
        measures = (
            10 * np.log10(np.maximum(peak**2, SILENCE)),
            10 * np.log10(np.maximum(power / (stop - first), SILENCE)),
            clipped / (stop - first),
            10 * np.log10((spoken / noise - 1).clip(*RATIOS)),
            2 ** (octaves / heard),
            music / (stop - first),
        )
    return {
        each.name: values.astype(each.dtype) for each, values in zip(QUALITY, measures, strict=True)
    }


def _terms(frames: Mapping[str, np.ndarray], channel: int) -> list[np.ndarray]:
    """What is summed over a span. The bandwidth is a geometric mean, weighted by power."""
    power, noise = (_of_channel(frames[name], channel) for name in ("power", "noise"))
    spoken, heard = noise >= 0, frames["bandwidth"] > 0
    return [
        power,
        frames["clipped"],
        frames["has_music"],
        power * spoken,
        np.where(spoken, noise, 0),
        power * heard,
        power * np.log2(np.where(heard, frames["bandwidth"], 1), dtype=float),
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
    """Each row reduced from each even edge to the next one."""
    padded = np.zeros((len(rows), len(rows[0]) + 1))
    padded[:, :-1] = rows
    return function.reduceat(padded, edges, axis=1)[:, ::2]
