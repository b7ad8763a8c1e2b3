"""The features on a mel scale: a few bands in fine time, and more bands in coarse time."""

import functools

import numpy as np

from gfmdask.analysis.framing import Excerpt
from gfmdask.analysis.schema import Variable
from gfmdask.kernels.bands.fourier import Bank, band_powers, make_bank
from gfmdask.kernels.filterbank import apply_filters

RATE, HOP = 16_000, 160
SUBFRAMES, BANDS, MELS = 2, 20, 40
COARSE_BANDS = 12  # Wide enough that a harmonic's place in them hardly matters.
EMPHASIS = 0.7  # The pre-emphasis takes this share of the sample before from each sample.
SILENCE = 1e-30  # The power that stands for none.

BAND_VARIABLES = (
    Variable(
        "bands",
        ("frame", "subframe", "band"),
        "float32",
        "1",
        "Magnitude in mel bands, of 11 ms windows at the frame's centre and 5 ms later",
        bits=7,
    ),
)
MEL_VARIABLES = (
    Variable(
        "mel",
        ("frame", "mel_band"),
        "float32",
        "1",
        "Magnitude in mel bands, of a 32 ms window, over level; the source of the cepstra",
        bits=6,
    ),
    Variable("level", ("frame",), "float32", "1", "RMS magnitude of those bands", bits=14),
)


def measure_bands(excerpt: Excerpt) -> dict[str, np.ndarray]:
    power = mel_power(excerpt, SUBFRAMES, window=176, bands=BANDS)
    return {"bands": np.sqrt(power, out=power).reshape(-1, SUBFRAMES, BANDS)}


def measure_mel(excerpt: Excerpt) -> dict[str, np.ndarray]:
    power = mel_power(excerpt, 1, window=512, bands=MELS)
    mean = power.mean(axis=1)
    # Without the level, the bands are rounded alike at any gain.
    power += SILENCE
    power /= mean[:, None] + SILENCE
    return {"mel": np.sqrt(power, out=power), "level": np.sqrt(mean)}


def coarse_power(power: np.ndarray) -> np.ndarray:
    """Power over (frame, mel band), gathered into the coarse bands."""
    return apply_filters(power, _coarse_filters())


def bands_under(hertz: float, bands: int) -> int:
    """How many of the bands have their centre under `hertz`; at least one."""
    return max(1, int(np.searchsorted(band_edges(bands)[1:-1], hertz)))


@functools.cache
def band_edges(bands: int) -> np.ndarray:
    """In Hz: band i rises from edge i to edge i + 1, and falls to edge i + 2."""
    return np.geomspace(700, 700 + RATE / 2, bands + 2) - 700


def mel_power(excerpt: Excerpt, subframes: int, window: int, bands: int) -> np.ndarray:
    hop, frames = HOP // subframes, excerpt.frames * subframes
    return band_powers(excerpt.samples, excerpt.first, hop, frames, _bank(window, bands))


@functools.cache
def _bank(window: int, bands: int) -> Bank:
    return make_bank(*mel_analysis(window, bands))


@functools.cache
def mel_analysis(window: int, bands: int) -> tuple[np.ndarray, int, np.ndarray]:
    """The window, the FFT's size, and triangular filters that include the pre-emphasis."""
    taper = np.hanning(window + 1)[:-1]
    size = -(-window // 64) * 64
    hertz = np.fft.rfftfreq(size, 1 / RATE)
    filters = _triangles(hertz, bands)
    filters *= abs(1 - EMPHASIS * np.exp(-2j * np.pi * hertz / RATE)) ** 2
    taper = (taper / taper.sum()).astype(np.float32)
    return taper, size, filters.astype(np.float32)


@functools.cache
def _coarse_filters() -> np.ndarray:
    return _triangles(band_edges(MELS)[1:-1], COARSE_BANDS).astype(np.float32)


def _triangles(hertz: np.ndarray, bands: int) -> np.ndarray:
    edges = band_edges(bands)
    return np.array([np.interp(hertz, edges[i : i + 3], [0, 1, 0]) for i in range(bands)])
