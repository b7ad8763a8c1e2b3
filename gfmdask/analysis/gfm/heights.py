"""What a component of a spectrum says of the sinusoid that made it."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from gfmdask.settings.spectrogram import SpectrogramSettings

if TYPE_CHECKING:
    import xarray as xr

LOW_BAND = 1600.0
"""In Hz. Under it lie the harmonics that voice quality is measured by, and the first formant."""
NARROW = 0.03
"""The least precision of a peak, as a share of a steady sinusoid's. It is low because a component
that is held at a peak also has to cover the skirts."""


def amplitudes(weight: Any) -> Any:
    """A sinusoid of amplitude A peaks at (A / 2)²."""
    return 2 * np.sqrt(weight)


def window_sigma(fit: "xr.Dataset") -> float:
    """In seconds. `fit_gfm` notes it on its result, and a store on its frequencies."""
    attrs = fit["frequency"].attrs if "frequency" in fit.coords else fit.attrs
    return float(attrs.get("window_sigma", SpectrogramSettings().sigma_seconds))


def peak_width(sigma: float) -> float:
    """In Hz, how far from its top a sinusoid's power falls to 1 / e, for a window of `sigma` s."""
    return 1 / (2 * math.pi * sigma)


def is_narrow(precision: np.ndarray, sigma: float) -> np.ndarray:
    return precision * peak_width(sigma) ** 2 > NARROW
