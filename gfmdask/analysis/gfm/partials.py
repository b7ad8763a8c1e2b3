"""Partials: the sinusoids of a sound, followed through time."""

import numpy as np
import pandas as pd
import xarray as xr

from gfmdask.analysis.gfm.heights import SpectrumFacts
from gfmdask.analysis.gfm.start import PARAMETERS, checked_mixtures
from gfmdask.errors import InputError, SettingsError
from gfmdask.kernels.partials.linking import link_peaks, uncovered

MAX_FLUTTER_DB = 2.3
"""How much a partial's level may change, on average, in a step of two σ of the window. Peaks of
noise that line up by chance change by about 3 dB."""
MAX_JITTER = 0.5
"""How many peak widths its frequency may bend by in such a step. Noise bends by 0.7 or more."""
SURE_STEPS = 40
"""A partial of so many steps may bend more, since chains of noise do not last so long."""
WINDOW_REACH = 3
"""In σ. Frames this near to a partial's ends also cover the time when it did not sound."""


def partials(fit: xr.Dataset, *, min_duration: float = 0.1, range_db: float = 50.0) -> pd.DataFrame:
    """Link the tonal components of a spectrogram's `fit` into tracks of frequency and amplitude.

    There is a row for each frame of each partial: `partial` (its number, in order of onset),
    `time` (s), `frequency` (Hz), `amplitude` and `measured`. Where two partials cross, or one
    misses a frame or two, `measured` is False and the values are interpolated.

    Partials shorter than `min_duration` (s) are left out, and so are components more than
    `range_db` below their frame's strongest, which may be the window's side lobes.

    >>> from gfmdask import fit_gfm, spectrogram
    >>> time = np.arange(16_000) / 16_000
    >>> chord = 0.4 * np.sin(2 * np.pi * 440 * time) + 0.1 * np.sin(2 * np.pi * 660 * time)
    >>> found = partials(fit_gfm(spectrogram(chord, 16_000)))
    >>> found.groupby("partial")[["frequency", "amplitude"]].median().round(1).values.tolist()
    [[440.0, 0.4], [660.0, 0.1]]
    """
    if not (min_duration >= 0 and range_db > 0):
        raise SettingsError("min_duration must be 0 or more, and range_db more than 0")
    fit = checked_mixtures(fit, "fit")
    time, hop = _frame_times(fit)
    weight, center, precision = (
        np.ascontiguousarray(fit[name].transpose(..., "component"), float) for name in PARAMETERS
    )
    spectra = SpectrumFacts.of(fit)
    sigma, amplitudes = spectra.window_sigma, spectra.peak_amplitudes(weight, center, precision)
    level = 20 * np.log10(amplitudes)
    tonal = np.isfinite(level) & uncovered(np.log(weight), center, precision)
    tonal &= level > np.max(level, 1, where=tonal, initial=-np.inf, keepdims=True) - range_db
    numbers = link_peaks(np.where(tonal, center / spectra.peak_width, np.nan), level)

    trim, lag = int(WINDOW_REACH * sigma / hop) + 1, max(1, round(2 * sigma / hop))
    fewest = 2 * trim + max(2 * lag, int(np.ceil(min(min_duration / hop, len(time)) - 1e-6))) + 1
    rows: list[list[np.ndarray]] = []
    for frames, slots in _members(numbers, fewest):
        frames, slots = frames[trim:-trim], slots[trim:-trim]
        if _is_steady(level[frames, slots], center[frames, slots] / spectra.peak_width, lag):
            every = np.arange(frames[0], frames[-1] + 1)
            hertz = np.interp(every, frames, center[frames, slots])
            # The window smooths the frequency, which would cut the turns of a vibrato short.
            hertz -= (sigma / hop / lag) ** 2 / 2 * np.pad(_bends(hertz, lag), lag, "edge")
            amplitude = np.interp(every, frames, amplitudes[frames, slots])
            number = np.full(len(every), len(rows))
            rows.append([number, time[every], hertz, amplitude, np.isin(every, frames)])
    columns = "partial", "time", "frequency", "amplitude", "measured"
    table = pd.DataFrame(np.hstack([np.empty((len(columns), 0)), *rows]).T, columns=columns)
    return table.astype({"partial": int, "measured": bool})


def _frame_times(fit: xr.Dataset) -> tuple[np.ndarray, float]:
    """The times, and the step between them."""
    if "time" not in fit.coords or fit.time.ndim != 1 or fit.weight.ndim != 2:
        raise InputError("partials need the fit of one spectrogram, with a time for each frame")
    time = fit.time.values
    steps = np.diff(time) if len(time) > 1 else np.ones(1)
    if not (steps[0] > 0 and np.allclose(steps, steps[0], rtol=1e-3)):
        raise InputError("partials need evenly spaced frames, in order of time")
    return time, float(steps.mean())


def _is_steady(level: np.ndarray, frequency: np.ndarray, lag: int) -> bool:
    """Whether a chain of peaks is more than noise. `frequency` is in peak widths."""
    flutter, jitter = np.abs(level[lag:] - level[:-lag]), np.abs(_bends(frequency, lag))
    is_smooth = jitter.mean() <= MAX_JITTER or len(level) >= SURE_STEPS * lag
    return bool(flutter.mean() <= MAX_FLUTTER_DB and is_smooth)


def _bends(values: np.ndarray, lag: int) -> np.ndarray:
    return values[2 * lag :] - 2 * values[lag:-lag] + values[: -2 * lag]


def _members(numbers: np.ndarray, fewest: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The frames and slots of each partial that has at least so many."""
    frames, slots = np.nonzero(numbers >= 0)
    owners = numbers[frames, slots]
    order, sizes = np.argsort(owners, kind="stable"), np.bincount(owners)
    ends = np.cumsum(sizes)
    chosen = (order[ends[i] - sizes[i] : ends[i]] for i in np.flatnonzero(sizes >= fewest))
    return [(frames[each], slots[each]) for each in chosen]
