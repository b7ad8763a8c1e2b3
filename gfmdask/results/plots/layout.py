"""Which panels a recording's picture has, from top to bottom."""

import functools
import logging
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from gfmdask.analysis.tracks.means import FORMANT_NAMES
from gfmdask.errors import GfmdaskError, InputError
from gfmdask.io.store.stored_recording import StoredRecording
from gfmdask.io.urls import Location
from gfmdask.results.choice import Period
from gfmdask.results.plots import curves, panels, signals, strips
from gfmdask.results.plots.signals import Band, Spectrogram
from gfmdask.results.plots.style import COLOUR, LEFT, RIGHT, Palette

FORMANT_TOP = 5000.0
"""In Hz, where the frequency axis ends if there are formants but no spectrogram."""


class View(NamedTuple):
    band: Band = Band()
    wideband: bool = False
    tracks: bool = True
    palette: Palette = COLOUR


class Panel(NamedTuple):
    """Its height and the margins that it needs are in inches."""

    height: float
    draw: Callable[[Axes], None]
    left: float = LEFT
    right: float = RIGHT


def time_panels(
    recording: StoredRecording,
    period: Period,
    tiers: list[str],
    reference: Location | None,
    view: View,
) -> list[Panel]:
    shown = {
        tier: strips.tier_strip(recording, tier, period) for tier in tiers if recording.has(tier)
    }
    rows = list(shown.values())
    if reference is not None:
        rows = strips.arranged(rows, strips.reference_strips(recording, reference, period))
    # The store's own order begins with the finest tier.
    boundaries = {
        tier: shown[tier].edges(period) for tier in recording.reader.tiers if tier in shown
    }
    marks = next(iter(boundaries.values()), np.empty(0))

    found = list(_signal_panels(recording, period, marks, view))
    for curve in curves.own_tracks(recording, period) if view.tracks else ():
        found.append(Panel(0.7, functools.partial(panels.draw_track, curve)))
    glrts = (curves.glrt(recording, tier, period) for tier in boundaries)
    if glrt := next(filter(None, glrts), None):
        draw = functools.partial(panels.draw_glrt, glrt, boundaries[glrt.name], view.palette)
        found.append(Panel(0.8, draw))
    if rows := [layer for strip in rows for layer in strip.layers()]:
        draw = functools.partial(strips.draw_strips, rows, period, view.palette)
        found.append(Panel(0.26 * len(rows), draw, max(LEFT, strips.names_inches(rows))))
    if not found:
        raise InputError("there is nothing to draw: no audio, no spectrogram and no tier")
    return found


def _signal_panels(
    recording: StoredRecording, period: Period, marks: np.ndarray, view: View
) -> Iterator[Panel]:
    extremes, image = _from_audio(recording, period, view)
    if extremes is not None:
        yield Panel(0.75, functools.partial(panels.draw_waveform, extremes, period))
    if image is None and recording.has("spectrogram"):
        image = signals.stored_spectrogram(recording, period, view.band)
    names = ("f0", *FORMANT_NAMES) if view.tracks and recording.has("tracks") else ()
    voice = [curves.track(recording, "tracks", name, period) for name in names]
    if image is not None:
        draw = functools.partial(panels.draw_spectrogram, image, marks, voice, view.palette)
        yield Panel(2.5, draw, right=RIGHT + panels.F0_AXIS_INCHES * bool(voice))
    elif voice:
        band = view.band.under(FORMANT_TOP) if view.band.high == np.inf else view.band
        yield Panel(2.5, functools.partial(panels.draw_voice, voice, band, view.palette))


def _from_audio(
    recording: StoredRecording, period: Period, view: View
) -> tuple[np.ndarray | None, Spectrogram | None]:
    """The waveform, if the audio is as it was, and the wideband spectrogram if it is wanted."""
    from gfmdask.io.audio import keep_open

    with keep_open():
        try:
            sound = signals.unchanged_sound(recording)
            extremes = signals.waveform(sound, period)
        except (GfmdaskError, OSError) as error:
            if view.wideband:
                raise InputError(f"a wideband view needs {recording['path']!r}: {error}") from None
            logging.getLogger("gfmdask").warning(
                "No waveform from %r: %s.", recording["path"], error
            )
            return None, None
        if not view.wideband:
            return extremes, None
        return extremes, signals.wideband_spectrogram(sound, period, view.band)
