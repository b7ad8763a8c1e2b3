"""The spectrogram."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from gfmdask.analysis.framing import Excerpt, Framer, Grid, checked_audio
from gfmdask.analysis.schema import Variable
from gfmdask.kernels.spectra import power_spectra, raise_to_floor
from gfmdask.settings.keywords import with_keywords
from gfmdask.settings.spectrogram import SpectrogramSettings

if TYPE_CHECKING:
    import xarray as xr

POWER = Variable(
    "power",
    ("frame", "frequency"),
    "float32",
    "1",
    "|STFT|² / (Σ window)²: a sinusoid of amplitude A peaks at (A / 2)²",
    bits=7,
)
FREQUENCY = Variable("frequency", ("frequency",), "float64", "Hz", "Centre of the bin")
TIME = Variable("time", ("frame",), "float64", "s", "Centre of the frame, from the start")
_OPTIONS = {
    "analysis_rate" if name == "rate" else name: field
    for name, field in SpectrogramSettings.model_fields.items()
}


@with_keywords(_OPTIONS)
def spectrogram(samples: ArrayLike, rate: float, **options: Any) -> "xr.DataArray":
    """The power of mono `samples` over `frame` and `frequency`; frame i is centred at i × hop.

    `rate` is the samples' own sampling rate, in Hz. The options are the settings of
    `[spectrogram]`, whose `rate` is called `analysis_rate` here.

    >>> tone = np.sin(2 * np.pi * 1000 * np.arange(16_000) / 16_000)
    >>> power = spectrogram(tone, 16_000)
    >>> power.shape, float(power[50].idxmax())
    ((101, 257), 1000.0)
    """
    if "analysis_rate" in options:
        options["rate"] = options.pop("analysis_rate")
    settings = SpectrogramSettings.checked(options)
    array, rate = checked_audio(samples, rate)
    grid = frame_grid(settings)
    whole = Grid(grid.rate, grid.hop, grid.margin, block=grid.count(len(array), rate))
    (excerpt,) = Framer(whole, rate).feed(array, last=True)
    return labelled_power(excerpt_power(excerpt, settings), settings, rate)


def frame_grid(settings: SpectrogramSettings) -> Grid:
    block = max(1, 2**20 // max(settings.window, settings.hop_samples))
    return Grid(settings.rate, settings.hop_samples, margin=settings.window, block=block)


def excerpt_power(excerpt: Excerpt, settings: SpectrogramSettings) -> np.ndarray:
    window = _window(settings.window, settings.sigmas)
    hop = settings.hop_samples
    power = power_spectra(excerpt.samples, excerpt.first, hop, excerpt.frames, window, len(window))
    raise_to_floor(power)
    return power


def frequencies(settings: SpectrogramSettings) -> "xr.Variable":
    """The coordinate. It carries the window's σ in seconds, against which tonality is measured."""
    coordinate = FREQUENCY.label(np.fft.rfftfreq(settings.window, 1 / settings.rate))
    coordinate.attrs["window_sigma"] = settings.sigma_seconds
    return coordinate


def labelled_power(
    power: Any, settings: SpectrogramSettings, source_rate: float, first_frame: int = 0
) -> "xr.DataArray":
    """Frames of one recording with their coordinates. Bins above `bandwidth` hold no signal."""
    import xarray as xr

    frequency = frequencies(settings)
    frequency.attrs["bandwidth"] = settings.bandwidth(source_rate)
    frames = first_frame + np.arange(power.shape[0])
    time = TIME.label(frames * settings.hop_samples / settings.rate)
    return xr.DataArray(POWER.label(power), {"frequency": frequency, "time": time}, name=POWER.name)


@functools.cache
def _window(length: int, sigmas: float) -> np.ndarray:
    window = np.exp(-0.5 * ((np.arange(length) - length // 2) * sigmas / length) ** 2)
    return (window / window.sum()).astype(np.float32)
