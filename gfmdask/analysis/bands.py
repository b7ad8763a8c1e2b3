"""The features on a mel scale: band magnitudes in fine time, and cepstra."""

import functools

import numpy as np

from gfmdask.analysis.framing import Excerpt
from gfmdask.analysis.schema import Variable
from gfmdask.kernels.spectra import power_spectra

RATE, HOP = 16_000, 160
SUBFRAMES, BANDS, CEPSTRA = 2, 24, 24
CEPSTRAL_BANDS = 40
EMPHASIS = 0.6
DEPTH = 1e-6  # A band counts as at most 60 dB under its frame's mean, so empty ones stay still.
SILENCE = 1e-30

BAND_VARIABLES = (
    Variable(
        "bands",
        ("frame", "subframe", "band"),
        "float32",
        "1",
        "Magnitude in mel bands, of 12.5 ms windows at the frame's centre and 5 ms later",
        bits=7,
    ),
)
CEPSTRUM_VARIABLES = (
    Variable(
        "cepstra",
        ("frame", "cepstrum"),
        "float32",
        "1",
        "Mel cepstra from the first up, of a 32 ms window and 40 bands",
        bits=6,
    ),
    Variable("level", ("frame",), "float32", "1", "RMS magnitude of those 40 bands", bits=7),
)


def measure_bands(excerpt: Excerpt) -> dict[str, np.ndarray]:
    power = _mel_power(excerpt, SUBFRAMES, window=200, bands=BANDS)
    return {"bands": np.sqrt(power, out=power).reshape(-1, SUBFRAMES, BANDS)}


def measure_cepstra(excerpt: Excerpt) -> dict[str, np.ndarray]:
    power = _mel_power(excerpt, 1, window=512, bands=CEPSTRAL_BANDS)
    mean = power.mean(axis=1, keepdims=True)
    shape = np.log((power + SILENCE) / (mean + SILENCE) + DEPTH)
    return {"cepstra": shape @ _cosines(), "level": np.sqrt(mean[:, 0])}


def band_edges(bands: int) -> np.ndarray:
    """In Hz: band i rises from edge i to edge i + 1, and falls to edge i + 2."""
    return np.geomspace(700, 700 + RATE / 2, bands + 2) - 700


def _mel_power(excerpt: Excerpt, subframes: int, window: int, bands: int) -> np.ndarray:
    taper, size, filters = _analysis(window, bands)
    hop, frames = HOP // subframes, excerpt.frames * subframes
    return power_spectra(excerpt.samples, excerpt.first, hop, frames, taper, size) @ filters


@functools.cache
def _analysis(window: int, bands: int) -> tuple[np.ndarray, int, np.ndarray]:
    """The window, the FFT's size, and triangular filters that include the pre-emphasis."""
    taper = np.hanning(window + 1)[:-1]
    size = 1 << (window - 1).bit_length()
    hertz, edges = np.fft.rfftfreq(size, 1 / RATE), band_edges(bands)
    filters = np.array([np.interp(hertz, edges[i : i + 3], [0, 1, 0]) for i in range(bands)])
    filters *= abs(1 - EMPHASIS * np.exp(-2j * np.pi * hertz / RATE)) ** 2
    taper = (taper / taper.sum()).astype(np.float32)
    return taper, size, np.ascontiguousarray(filters.T, np.float32)


@functools.cache
def _cosines() -> np.ndarray:
    """The orthonormal DCT without its constant term, which is only the gain."""
    angles = np.outer(np.arange(CEPSTRAL_BANDS) + 0.5, np.arange(1, CEPSTRA + 1))
    cosines = np.cos(np.pi * angles / CEPSTRAL_BANDS) * np.sqrt(2 / CEPSTRAL_BANDS)
    return cosines.astype(np.float32)
