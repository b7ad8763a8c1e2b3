"""The stage `gfm`: mixtures, fitted to the stored spectrogram."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gfmdask.analysis.gfm.variables import GFM_VARIABLES
from gfmdask.analysis.schema import Frames
from gfmdask.analysis.spectra import POWER, frequencies
from gfmdask.settings.gfm import GfmSettings
from gfmdask.settings.spectrogram import SpectrogramSettings
from gfmdask.stages.stage import Batch, Inputs, Stage

if TYPE_CHECKING:
    from gfmdask.analysis.gfm.axis import FitAxis

BATCH_FRAMES = 2048


def _fit(inputs: Inputs, settings: GfmSettings) -> Iterator[Batch]:
    from gfmdask.analysis.gfm.fit import fit_block  # Only a run needs it, and it loads xarray.

    power, axis = inputs.arrays[POWER.name], _axis(inputs.sections["spectrogram"], inputs.rate)
    for first in range(0, len(power), BATCH_FRAMES):
        fitted = fit_block(axis, settings, power[first : first + BATCH_FRAMES])
        yield {each.name: values for each, values in zip(GFM_VARIABLES, fitted, strict=True)}


@functools.lru_cache
def _axis(settings: SpectrogramSettings, source_rate: float) -> "FitAxis":
    """A recording's own rate says which bins hold signal."""
    from gfmdask.analysis.gfm.axis import FitAxis

    frequency = frequencies(settings)
    frequency.attrs["bandwidth"] = settings.bandwidth(source_rate)
    return FitAxis.of(frequency)


GFM = Stage(
    name="gfm",
    version=2,
    reads=("spectrogram",),
    settings=GfmSettings,
    frames=lambda settings: Frames(
        "gfm", GFM_VARIABLES, {"component": settings.components}, axis="frame"
    ),
    compute=_fit,
    framewise=True,
    switch="gfm",
    task="fit",
    core_seconds=4.5,
)
