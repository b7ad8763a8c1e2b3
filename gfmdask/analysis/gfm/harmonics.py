"""Which components are harmonics of their frame's f0."""

import functools
from typing import TYPE_CHECKING

import numpy as np

from gfmdask.analysis.gfm.heights import LOW_BAND, SpectrumFacts
from gfmdask.analysis.gfm.variables import SLOTS
from gfmdask.analysis.schema import Variable
from gfmdask.errors import InputError

if TYPE_CHECKING:
    import xarray as xr
    from numpy.typing import ArrayLike

HARMONIC = Variable("harmonic", SLOTS, "float32", "1", "Which harmonic of f0 it is, or NaN")
AMPLITUDE = Variable("amplitude", SLOTS, "float32", "1", "Of a sinusoid that peaks as high, or NaN")

RESOLVED = 2.5
"""Harmonics that are fewer peak widths apart than this (75 Hz by default) run together."""
RANGE_DB = 50
"""A peak that is further below its frame's strongest may be a side lobe of the window."""
LOW_HARMONICS = 6
"""So many harmonics count as low, and so do all within the low band."""
LOW_TOLERANCE, HIGH_TOLERANCE = 0.25, 0.1
"""As a share of f0, how far a low and a high harmonic may lie from their multiples of it."""
COMPANY = 2
"""A high harmonic needs another within so many numbers, or any peak of noise could pass for one."""


def harmonics(fit: "xr.Dataset", f0: "ArrayLike") -> "xr.Dataset":
    """Each component's `harmonic` (1 for f0, NaN if it is none) and `amplitude`.

    The amplitude is that of a sinusoid which peaks as high, and NaN for a floor or a slope.
    `f0` is a track in Hz, such as `tracks(samples, rate).f0` or `store.tracks(id).f0`, or one
    number. Each frame takes the value that is nearest in `time`. A frame has each
    harmonic at most once, and none if it is unvoiced. Lazy on lazy input.

    >>> from gfmdask import fit_gfm, spectrogram, tracks
    >>> time = np.arange(8000) / 16_000
    >>> note = 0.5 * np.sin(2 * np.pi * 220 * time) + 0.1 * np.sin(2 * np.pi * 440 * time)
    >>> found = harmonics(fit_gfm(spectrogram(note, 16_000)), tracks(note, 16_000).f0)
    >>> second = found.amplitude.where(found.harmonic == 2).max("component")
    >>> round(float(second[25]), 2)
    0.1
    """
    import xarray as xr

    from gfmdask.analysis.gfm.start import PARAMETERS, checked_mixtures

    fit = checked_mixtures(fit, "fit")
    found = xr.apply_ufunc(
        functools.partial(_both, SpectrumFacts.of(fit)),
        *(fit[name].chunk(component=-1) if fit[name].chunks else fit[name] for name in PARAMETERS),
        _f0_of_frames(fit, f0),
        input_core_dims=[["component"]] * 3 + [[]],
        output_core_dims=[["component"]] * 2,
        dask="parallelized",
        output_dtypes=[np.float32] * 2,
    )
    variables = {
        each.name: (values.dims, values.data, each.attrs)
        for each, values in zip((HARMONIC, AMPLITUDE), found, strict=True)
    }
    return xr.Dataset(variables, fit.weight.coords)


def _both(
    spectra: SpectrumFacts,
    weight: np.ndarray,
    center: np.ndarray,
    precision: np.ndarray,
    f0: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    amplitude = spectra.peak_amplitudes(weight, center, precision).astype(np.float32)
    return harmonic_numbers(spectra, amplitude, center, f0), amplitude


def harmonic_numbers(
    spectra: SpectrumFacts, amplitude: np.ndarray, center: np.ndarray, f0: np.ndarray
) -> np.ndarray:
    """Over (..., component), for `f0` over (...)."""
    amplitude, center, f0 = np.broadcast_arrays(amplitude, center, np.asarray(f0)[..., None])
    numbers = np.full(f0.shape, np.nan, np.float32)
    resolved = f0 >= RESOLVED * spectra.peak_width
    faintest = np.fmax.reduce(amplitude, -1, keepdims=True, initial=0) * 10 ** (-RANGE_DB / 20)
    places = np.flatnonzero(resolved & (amplitude > faintest) & (center > f0 / 2))
    amplitude, center, f0 = (each.ravel()[places].astype(float) for each in (amplitude, center, f0))
    frame = places // max(np.size(numbers, -1), 1)

    number = np.rint(center / f0)
    is_low = (number <= LOW_HARMONICS) | (center < LOW_BAND)
    keys = _keys(frame, number)
    low = _strongest(is_low & (abs(center / f0 - number) < LOW_TOLERANCE), keys, amplitude)
    # A high harmonic magnifies an error in f0, so it is placed by the low ones' own spacing.
    trust = amplitude[low] * number[low]
    frames = frame.max(initial=0) + 1
    hertz, steps = (np.bincount(frame[low], trust * each[low], frames) for each in (center, number))
    ratio = center * steps[frame] / np.maximum(hertz[frame], np.finfo(float).tiny)
    number = np.where(is_low, number, np.rint(ratio))
    found = ~is_low & (number > LOW_HARMONICS) & (abs(ratio - number) < HIGH_TOLERANCE)
    found[low] = True

    keys = _keys(frame, number)
    kept = _strongest(found, keys, amplitude)
    close = np.diff(keys[kept], prepend=-np.inf, append=np.inf) <= COMPANY
    kept = kept[is_low[kept] | close[:-1] | close[1:]]
    numbers.flat[places[kept]] = number[kept]
    return numbers


def nearest_frames(times: np.ndarray, hop: float) -> np.ndarray:
    """Of frames `hop` seconds apart, the nearest to each time; the later one if two are as near."""
    return np.floor(np.round(times / hop, 6) + 0.5).astype(int)


def _keys(frame: np.ndarray, number: np.ndarray) -> np.ndarray:
    """One for each frame and harmonic, with room between the frames."""
    return frame * (number.max(initial=0) + COMPANY + 1) + number


def _strongest(found: np.ndarray, keys: np.ndarray, amplitude: np.ndarray) -> np.ndarray:
    """For each key, in order, the index of the strongest component that was `found`."""
    among = np.flatnonzero(found)[np.argsort(keys[found], kind="stable")]
    is_first = np.diff(keys[among], prepend=-1) > 0
    greatest = np.maximum.reduceat(amplitude[among], np.flatnonzero(is_first))
    among = among[amplitude[among] == greatest[np.cumsum(is_first) - 1]]
    return among[np.diff(keys[among], prepend=-1) > 0]


def _f0_of_frames(fit: "xr.Dataset", f0: "ArrayLike") -> "xr.Variable":
    from gfmdask.analysis.inputs import real_array

    track = real_array(f0, "f0")
    if track.ndim == 1 and track.size > 1 and "time" in track.coords and "time" in fit.coords:
        times, steps = fit.time.variable.to_base_variable(), np.diff(track.time)
        if not (steps[0] > 0 and np.allclose(steps, steps[0], rtol=1e-3)):
            raise InputError("f0 must have evenly spaced frames, in order of time")
        nearest = times.copy(data=nearest_frames(times.values - track.time.values[0], steps[0]))
        values = track.variable[nearest.clip(0, track.size - 1)]
        return values.where((nearest >= 0) & (nearest < track.size))
    frames = fit.weight.isel(component=0, drop=True)
    if track.ndim and track.shape != frames.shape:
        raise InputError(
            f"f0 has the shape {track.shape}, and the fit's frames have {frames.shape}"
        )
    return frames.variable.copy(data=track.data) if track.ndim else track.variable
