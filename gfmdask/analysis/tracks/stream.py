"""The tracks of one recording, measured at its own rate."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import soxr
from numpy.typing import ArrayLike

from gfmdask.analysis.features.stream import GRID
from gfmdask.analysis.framing import Excerpt, Framer, Grid, checked_audio, pieces
from gfmdask.analysis.schema import Variable, labelled
from gfmdask.analysis.spectra import TIME
from gfmdask.analysis.tracks import formants, spectrum, voice
from gfmdask.analysis.tracks.pitch import find_pitch
from gfmdask.kernels.rounding import keep_bits
from gfmdask.kernels.tracks import periods
from gfmdask.settings.tracks import PITCH_CEILING, PITCH_FLOOR, TrackSettings

if TYPE_CHECKING:
    import xarray as xr


def _track(name: str, units: str, description: str, bits: int) -> Variable:
    return Variable(name, ("frame",), "float32", units, description, bits)


TRACKS = (
    _track("f0", "Hz", "Fundamental frequency; NaN where there is no voicing", 12),
    _track("f1", "Hz", "First formant of a voiced frame", 9),
    _track("f2", "Hz", "Second formant of a voiced frame", 9),
    _track("f3", "Hz", "Third formant of a voiced frame", 9),
    _track("intensity_db", "dB", "Mean square against full scale; Praat's is 93.98 dB more", 11),
    _track("hnr_db", "dB", "Harmonics-to-noise ratio of a voiced frame", 8),
    _track("h1_h2_db", "dB", "Level of the first harmonic less that of the second", 8),
    _track("cog", "Hz", "Centre of gravity of the power spectrum, over the whole band", 10),
    _track("spread", "Hz", "Standard deviation of the power spectrum", 9),
    _track("skewness", "1", "Skewness of the power spectrum", 8),
    _track("kurtosis", "1", "Excess kurtosis of the power spectrum: 0 for a Gaussian shape", 8),
)

FRAME_RATE = GRID.rate // GRID.hop
BLOCK_SECONDS, MARGIN_SECONDS = 30, 2
PURE_TONE = 30  # A spread under this many Hz is little more than the window's own.
NARROW_BAND = 4400  # In Hz. Sound that ends lower may have been through a telephone line.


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
            block = {each.name: np.full(frames, np.nan, np.float32) for each in TRACKS}
            for name, where, values in _measure(excerpt, frames, self._rate, self._settings):
                block[name][where] = values
            yield {each.name: keep_bits(block[each.name], each.bits or 23) for each in TRACKS}


def _measure(
    excerpt: Excerpt, frames: int, rate: int, settings: TrackSettings
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """For each track, its name, the block's frames that may have a value, and the values."""
    window = spectrum.window_length(rate)
    if len(excerpt.samples) < window:
        return
    samples = excerpt.samples - excerpt.samples.mean()
    centres = np.arange(len(samples) * FRAME_RATE // rate + 1) * rate // FRAME_RATE
    intensity = spectrum.intensity(samples, rate, centres)
    intensity[(centres < window // 2) | (centres + (window + 1) // 2 > len(samples))] = np.nan
    low = soxr.resample(samples, rate, periods.RATE)
    f0 = find_pitch(low, intensity, settings)

    first = excerpt.first * FRAME_RATE // rate
    sounding = first + np.flatnonzero(np.isfinite(intensity[first : first + frames]))
    yield "intensity_db", sounding - first, intensity[sounding]
    top = max(formants.MODELS[-1].ceiling, settings.formant_ceiling or 0)
    spectra = spectrum.measure_spectra(samples, rate, centres[sounding], top)
    for name, values in spectra.moments.items():
        yield name, sounding - first, values

    is_voiced = np.isfinite(f0[sounding])
    voiced = sounding[is_voiced]
    f0 = f0[voiced].astype(float)
    yield "f0", voiced - first, f0
    yield "hnr_db", voiced - first, voice.harmonicity(samples, rate, centres[voiced], f0)

    has_formants = is_voiced & (spectra.moments["spread"] > PURE_TONE)
    shares = spectra.shares[has_formants]
    band = min(rate / 2, spectrum.sounding_band(shares, spectra.step))
    tilt = voice.h1_less_h2(low, voiced * periods.HOP, f0, intensity[voiced], band < NARROW_BAND)
    yield "h1_h2_db", voiced - first, tilt
    models = formants.models_within(band, settings.formant_ceiling)
    for number, values in enumerate(formants.find_formants(shares, spectra.step, models), 1):
        yield f"f{number}", sounding[has_formants] - first, values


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
