"""The columns of `components` that are worked out from the stored mixtures and the track f0."""

import numpy as np

from gfmdask.analysis.gfm.harmonics import harmonic_numbers, nearest_frames
from gfmdask.analysis.gfm.heights import SpectrumFacts
from gfmdask.results.choice import frame_hop, frame_times
from gfmdask.results.rows import Rows


def amplitudes(frames: Rows) -> np.ndarray:
    """Over (frame, component)."""
    return _spectra(frames).peak_amplitudes(frames["weight"], frames["center"], frames["precision"])


def numbers(frames: Rows) -> np.ndarray:
    """Over (frame, component). NaN also where a recording has no tracks."""
    return harmonic_numbers(_spectra(frames), amplitudes(frames), frames["center"], _f0(frames))


def _spectra(frames: Rows) -> SpectrumFacts:
    settings, rates = frames.reader.spectrogram, frames.reader.column("rate")[frames.place]
    return SpectrumFacts(settings.sigma_seconds, np.minimum(rates, settings.rate)[:, None] / 2)


def _f0(frames: Rows) -> np.ndarray:
    """That of the track's nearest frame, since the spectrogram may have another hop."""
    reader, f0 = frames.reader, np.full(len(frames), np.nan)
    if "tracks" in reader.stages:
        first, count = reader.extent("tracks", frames.place, "frames")
        nearest = nearest_frames(
            frame_times(reader, "gfm", frames.number), frame_hop(reader, "tracks")
        )
        if (known := nearest < count).any():
            f0[known] = reader.cache("tracks", "f0", "frames").take((first + nearest)[known])
    return f0
