"""The few tracks from which quality and talkers are judged, measured at the source's own rate."""

import itertools
from collections.abc import Iterator

import numpy as np

from gfmdask.analysis.features.stream import GRID, PERIOD
from gfmdask.analysis.quality.bandwidth import bandwidths, summed_spectrum
from gfmdask.analysis.quality.clipping import clipped_samples
from gfmdask.analysis.schema import Variable

MOST_CHANNELS = 8  # Any more are an array of microphones, and are stored as one.
CELL = 200  # Frames that share a DC offset, a level of clipping and a bandwidth.
BLOCK = 15 * CELL

_FRAME = ("frame",)
LEVELS = (
    Variable("peak", _FRAME, "float32", "1", "Greatest magnitude of a sample in any channel", 7),
    Variable(
        "channel_power",
        ("frame", "channel"),
        "float32",
        "1",
        "Mean square of each channel's samples, without DC; NaN for channels that are not there",
        bits=4,
    ),
    Variable(
        "clipped_share", _FRAME, "float32", "1", "Share of the samples that are clipped", bits=7
    ),
    Variable("cutoff", _FRAME, "float32", "Hz", "Where the spectrum of these 2 s ends", bits=10),
)


class LevelStream:
    """Measures the `LEVELS` of one recording, fed in pieces of any size."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._held: list[np.ndarray] = []
        self._fed = self._frames_given = 0

    def feed(self, samples: np.ndarray, *, last: bool) -> Iterator[dict[str, np.ndarray]]:
        """Take the next samples, over (sample, channel), and give blocks of frames."""
        self._held.append(samples.T)
        self._fed += len(samples)
        # A block waits for a frame after it, since the very last frame takes all that is left.
        while (left := GRID.count(self._fed, self._rate) - self._frames_given) > (not last) * BLOCK:
            frames = self._frames_given + np.arange(min(left, BLOCK) + 1)
            edges = np.ceil((frames - 0.5) * PERIOD * self._rate).astype(int).clip(0, self._fed)
            edges[-1] = edges[-1] if left > BLOCK else self._fed
            held = np.concatenate(self._held, axis=1) if len(self._held) > 1 else self._held[0]
            edges -= edges[0]
            self._held, self._frames_given = [held[:, edges[-1] :]], int(frames[-1])
            yield _measure(
                np.require(held[:, : edges[-1]], np.float32, ["C", "W"]), edges, self._rate
            )


def _measure(channels: np.ndarray, edges: np.ndarray, rate: float) -> dict[str, np.ndarray]:
    """The frames between `edges`, from samples over (channel, sample)."""
    frames = len(edges) - 1
    peak, clipped, energy = np.zeros(frames), np.zeros(frames), np.zeros((frames, len(channels)))
    # A remainder of under half a cell joins the cell before it.
    cells = [*range(0, max(1, frames - CELL // 2), CELL), frames]
    spectra = []
    for first, stop in itertools.pairwise(cells):
        cell = channels[:, edges[first] : edges[stop]]
        cell = cell if cell.size else np.zeros((len(channels), 1), np.float32)
        starts = np.minimum(edges[first:stop] - edges[first], cell.shape[1] - 1)
        peak[first:stop] = np.maximum.reduceat(abs(cell), starts, axis=1).max(axis=0)
        for samples in cell:
            if len(places := clipped_samples(samples)):
                holders = np.searchsorted(starts, places, "right") - 1
                clipped[first:stop] += np.bincount(holders, minlength=len(starts))
        cell = cell - cell.mean(axis=1, keepdims=True)
        spectra.append(sum(summed_spectrum(samples, rate) for samples in cell))
        energy[first:stop] = np.add.reduceat(np.square(cell, out=cell), starts, axis=1).T
    counts = np.maximum(np.diff(edges), 1)
    if len(channels) > MOST_CHANNELS:
        energy = energy.mean(axis=1, keepdims=True)
    power = np.full((frames, MOST_CHANNELS), np.nan)
    power[:, : energy.shape[1]] = energy / counts[:, None]
    return {
        "peak": peak,
        "channel_power": power,
        "clipped_share": clipped / (counts * len(channels)),
        "cutoff": bandwidths(np.array(spectra), rate).repeat(np.diff(cells)),
    }
