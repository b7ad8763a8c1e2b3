"""What the tracks are, and their values in one block of frames."""

from collections.abc import Iterator

import numpy as np
import soxr

from gfmdask.analysis.features.stream import GRID
from gfmdask.analysis.framing import Excerpt
from gfmdask.analysis.schema import Variable
from gfmdask.analysis.tracks import formants, spectrum, voice
from gfmdask.analysis.tracks.pitch import find_pitch
from gfmdask.kernels.rounding import keep_bits
from gfmdask.kernels.tracks import periods
from gfmdask.settings.tracks import TrackSettings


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
PURE_TONE = 30  # A spread under this many Hz is little more than the window's own.
NARROW_BAND = 4400  # Sound that ends under this many Hz may have been through a telephone line.
LINE_EDGE = 3050  # In such sound, an F3 above this many Hz may be only the line's upper edge.

Values = Iterator[tuple[str, np.ndarray, np.ndarray]]
"""Each track's name, the frames in which it may have a value, and those values."""


def measure_tracks(
    excerpt: Excerpt, frames: int, rate: int, settings: TrackSettings
) -> dict[str, np.ndarray]:
    """The `TRACKS` of the frames from the excerpt's first, rounded as a store has them."""
    first = excerpt.first * FRAME_RATE // rate
    block = {each.name: np.full(frames, np.nan, np.float32) for each in TRACKS}
    if len(excerpt.samples) >= spectrum.window_length(rate):
        samples = excerpt.samples - excerpt.samples.mean()
        for name, where, values in _measure(samples, rate, slice(first, first + frames), settings):
            block[name][where - first] = values
    return {each.name: keep_bits(block[each.name], each.bits or 23) for each in TRACKS}


def _measure(samples: np.ndarray, rate: int, own: slice, settings: TrackSettings) -> Values:
    """Frames count from the start of `samples`. Those outside `own` are the pitch's context."""
    centres = np.arange(len(samples) * FRAME_RATE // rate + 1) * rate // FRAME_RATE
    intensity = spectrum.intensity(samples, rate, centres)
    sounding = own.start + np.flatnonzero(np.isfinite(intensity[own]))
    yield "intensity_db", sounding, intensity[sounding]

    top = max(formants.MODELS[-1].ceiling, settings.formant_ceiling or 0)
    spectra = spectrum.measure_spectra(samples, rate, centres[sounding], top)
    for name, values in spectra.moments.items():
        yield name, sounding, values

    low = soxr.resample(samples, rate, periods.RATE)
    f0 = find_pitch(low, intensity, settings)
    is_voiced = np.isfinite(f0[sounding])
    voiced = sounding[is_voiced]
    f0 = f0[voiced].astype(float)
    yield "f0", voiced, f0
    yield "hnr_db", voiced, voice.harmonicity(samples, rate, centres[voiced], f0)

    resonant = is_voiced & (spectra.moments["spread"] > PURE_TONE)
    shares = spectra.shares[resonant]
    band = spectrum.sounding_band(shares, spectra.step)
    narrow = band < NARROW_BAND
    yield (
        "h1_h2_db",
        voiced,
        voice.h1_less_h2(low, voiced * periods.HOP, f0, intensity[voiced], narrow),
    )

    models = formants.models_for(rate, band, settings.formant_ceiling)
    found = formants.find_formants(shares, spectra.step, models)
    f1, f2, f3 = formants.without_outliers(found, sounding[resonant])
    yield "f1", sounding[resonant], f1
    yield "f2", sounding[resonant], f2
    yield "f3", sounding[resonant], np.where(narrow & (f3 > LINE_EDGE), np.nan, f3)
