"""A hit's picture and sound, as the text of a page. Places are per cent of the picture."""

import base64
import io
from typing import NamedTuple

import numpy as np
import soundfile
from PIL import Image

from gfmdask.io.references import Labels
from gfmdask.results.choice import Period

WIDTH, HEIGHT = 560, 176  # Pixels.
RANGE_DB = 50
WINDOW = 0.006  # Seconds of a Hann window. It blurs 240 Hz, and so hides most voices' harmonics.
EMPHASIS_FROM = 300  # Hz. Above it, each octave is drawn 6 dB stronger.
F0_TOPS = (300, 500, 1000)  # Hz. The f0 axis ends at the first of these that holds the track.
MOST_LABELS = 80  # In a tier of one picture. More would have no room for a letter.


class Spectra(NamedTuple):
    power: np.ndarray
    """Over (column, frequency)."""
    times: np.ndarray
    frequency: np.ndarray


class SvgStrip(NamedTuple):
    name: str
    edges: str
    """An SVG path."""
    labels: list[tuple[float, float, str]]
    """Each one's left edge, width and text. A point has no width."""


def wideband(samples: np.ndarray, rate: int, view: Period) -> Spectra:
    """A spectrum for each column of the picture, from the samples of all of `view`."""
    taper = np.hanning(max(round(WINDOW * rate), 4)).astype(np.float32)
    centres = np.linspace(0, len(samples), WIDTH).astype(int)
    padded = np.pad(samples - samples.mean(), (len(taper) // 2, len(taper)))
    frames = np.lib.stride_tricks.sliding_window_view(padded, len(taper))[centres] * taper
    size = 1 << (3 * len(taper)).bit_length()
    power = np.square(np.abs(np.fft.rfft(frames, size)))
    return Spectra(power, view.start + centres / rate, np.fft.rfftfreq(size, 1 / rate))


def picture(spectra: Spectra, view: Period, top: float) -> str:
    """In grey, from 0 to `top` Hz."""
    hertz = np.linspace(top, 0, HEIGHT)
    columns = _nearest(spectra.times, np.linspace(*view, WIDTH))
    power = spectra.power[:, _nearest(spectra.frequency, hertz)][columns].T
    power = power * ((1 + (hertz / EMPHASIS_FROM) ** 2) * (hertz <= spectra.frequency[-1]))[:, None]
    decibels = 10 * np.log10(power / (power.max() or 1) + 1e-12)
    file = io.BytesIO()
    Image.fromarray((255 * np.clip(-decibels / RANGE_DB, 0, 1)).astype(np.uint8)).save(file, "JPEG")
    return _data_url("image/jpeg", file)


def sound(samples: np.ndarray, rate: int) -> str:
    """A 16-bit WAV file. Only what would clip is turned down."""
    scaled = samples * (32768 / np.abs(samples).max(initial=1))
    file = io.BytesIO()
    soundfile.write(file, scaled.round().clip(-32768, 32767).astype(np.int16), rate, format="WAV")
    return _data_url("audio/wav", file)


def f0_top(f0: np.ndarray) -> int:
    highest = np.nan_to_num(f0).max(initial=0)
    return next((top for top in F0_TOPS if highest <= top), F0_TOPS[-1])


def path(times: np.ndarray, values: np.ndarray, view: Period, top: float, *, joined: bool) -> str:
    """An SVG path of dots or, if `joined`, of lines that break where the track does.

    >>> path(np.arange(4), np.array([10, 20, np.nan, 30]), Period(0, 4), 100, joined=True)
    'M0 90h0L25 80h0M75 70h0'
    """
    step = len(times) // WIDTH + 1
    x, y = place(times[::step], view), (100 - 100 * values[::step].astype(float) / top).round(1)
    shown = y >= 0
    follows = np.append(False, shown[:-1]) & joined
    points = zip(follows[shown].tolist(), x[shown].tolist(), y[shown].tolist(), strict=True)
    return "".join(f"{'L' if line else 'M'}{x:g} {y:g}h0" for line, x, y in points)


def strips(tier: Labels, view: Period) -> list[SvgStrip]:
    """One for each layer of the tier."""
    drawn = []
    for layer in tier.layers():
        places = place(layer.spans, view)
        edges = "".join(f"M{x:g} 0V1" for x in np.unique(places.round(1)) if 0 < x < 100)
        labels = [
            (left, round(right - left, 2), text)
            for (left, right), text in zip(places.clip(0, 100).tolist(), layer.labels, strict=True)
            if text
        ]
        drawn.append(SvgStrip(layer.name, edges, labels if len(labels) <= MOST_LABELS else []))
    return drawn


def place(times: np.ndarray, view: Period) -> np.ndarray:
    return (100 * (times - view.start) / (view.end - view.start)).round(2)


def _nearest(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return np.interp(wanted, known, np.arange(len(known))).round().astype(int)


def _data_url(kind: str, file: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
