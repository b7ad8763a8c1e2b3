"""The tracks of one recording, measured at its own rate."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from gfmdask.analysis.features.stream import GRID
from gfmdask.analysis.framing import Framer, Grid, checked_audio, pieces
from gfmdask.analysis.schema import labelled
from gfmdask.analysis.spectra import TIME
from gfmdask.analysis.tracks.block import FRAME_RATE, TRACKS, measure_tracks
from gfmdask.settings.tracks import PITCH_CEILING, PITCH_FLOOR, TrackSettings

if TYPE_CHECKING:
    import xarray as xr


BLOCK_SECONDS, MARGIN_SECONDS = 30, 2  # The margin holds the pauses in which noise is heard.


class TrackStream:
    """Measures the `TRACKS` of one recording, fed in pieces of any size."""

    def __init__(self, rate: float, settings: TrackSettings) -> None:
        self._source_rate, self._rate, self._settings = rate, round(rate), settings
        # At rates such as 22,050 Hz, a second is a whole number of samples and 10 ms is not.
        seconds = Grid(self._rate, self._rate, MARGIN_SECONDS * self._rate, BLOCK_SECONDS)
        self._framer = Framer(seconds, rate)
        self._fed = self._given = 0

    def feed(self, samples: np.ndarray, *, last: bool) -> Iterator[dict[str, np.ndarray]]:
        """Take the next mono samples, and give blocks of frames, rounded as a store has them."""
        self._fed += len(samples)
        for excerpt in self._framer.feed(samples, last=last):
            left = GRID.count(self._fed, self._source_rate) - self._given
            frames = min(BLOCK_SECONDS * FRAME_RATE, left)
            self._given += frames
            yield measure_tracks(excerpt, frames, self._rate, self._settings)


def tracks(
    samples: ArrayLike,
    rate: float,
    *,
    pitch_floor: float = PITCH_FLOOR,
    pitch_ceiling: float = PITCH_CEILING,
    formant_ceiling: float | None = None,
) -> "xr.Dataset":
    """Pitch, formants, voice quality and spectral moments of mono `samples`, as a run finds them.

    Over `frame`, with a `time` every 10 ms, the result has `f0`, `f1`, `f2` and `f3` in Hz,
    `intensity_db`, `hnr_db`, `h1_h2_db`, `cog` and `spread` in Hz, `skewness` and `kurtosis`.
    A track is NaN where there is no such thing. The options are the settings of `[tracks]`, in Hz.

    >>> time = np.arange(16_000) / 16_000
    >>> note = np.sin(2 * np.pi * 220 * time) + 0.5 * np.sin(2 * np.pi * 440 * time)
    >>> middle = tracks(note, 16_000).isel(frame=50)
    >>> round(float(middle.f0)), round(float(middle.h1_h2_db))
    (220, 6)
    """
    settings = TrackSettings.checked(
        {
            "pitch_floor": pitch_floor,
            "pitch_ceiling": pitch_ceiling,
            "formant_ceiling": formant_ceiling,
        }
    )
    array, rate = checked_audio(samples, rate)
    stream = TrackStream(rate, settings)
    blocks = [
        block for piece, last in pieces(array, rate) for block in stream.feed(piece, last=last)
    ]
    values = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    time = TIME.label(np.arange(len(values["f0"])) / FRAME_RATE)
    return labelled(TRACKS, values, {"time": time})
