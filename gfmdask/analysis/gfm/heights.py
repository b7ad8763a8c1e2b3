"""What a component of a spectrum says of the sinusoid that made it."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple, Self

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


class SpectrumFacts(NamedTuple):
    """What is known of the spectra that were fitted."""

    window_sigma: float
    """In seconds."""
    bandwidth: Any
    """In Hz: one number, or an array that broadcasts against the components."""

    @classmethod
    def of(cls, fit: "xr.Dataset") -> Self:
        """`fit_gfm` notes both on its result, and a store on its frequencies."""
        attrs = fit["frequency"].attrs if "frequency" in fit.coords else fit.attrs
        default = SpectrogramSettings.checked({})
        sigma = attrs.get("window_sigma", default.sigma_seconds)
        return cls(sigma, attrs.get("bandwidth", default.rate / 2))

    @property
    def peak_width(self) -> float:
        """In Hz, how far from its top a sinusoid's power falls to 1 / e."""
        return 1 / (2 * math.pi * self.window_sigma)

    def peak_amplitudes(self, weight: Any, center: Any, precision: Any) -> Any:
        """NaN for a component that is a floor or a slope, whose weight is no height in the data."""
        is_narrow = precision * self.peak_width**2 > NARROW
        return amplitudes(
            np.where(is_narrow & (center > 0) & (center < self.bandwidth), weight, np.nan)
        )
