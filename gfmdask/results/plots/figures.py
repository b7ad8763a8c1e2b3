"""Make a figure of the panels, and save it."""

import os
from collections.abc import Callable

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gfmdask.errors import InputError, SettingsError
from gfmdask.io.store.reader import StoreReader
from gfmdask.io.store.stored_recording import StoredRecording
from gfmdask.io.urls import Location
from gfmdask.results.choice import Names, Period, named_tiers
from gfmdask.results.output import new_file
from gfmdask.results.plots import panels, signals
from gfmdask.results.plots.layout import View, time_panels
from gfmdask.results.plots.signals import Band
from gfmdask.results.plots.style import (
    COLOUR,
    GREY,
    LEFT,
    PRINT,
    RIGHT,
    save,
    shortened,
    stacked,
    styled,
)

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")
DEFAULT_SECONDS = 60.0
SHORTEST_SECONDS = 1e-6
WIDTH = 12
USUAL_VIEW = View()


def plot_recording(
    store: Location,
    recording: str,
    out: Location | None = None,
    *,
    start: float | None = None,
    end: float | None = None,
    frame_time: float | None = None,
    tiers: Names = None,
    reference: Location | None = None,
    tracks: bool = True,
    wideband: bool = False,
    min_frequency: float | None = None,
    max_frequency: float | None = None,
    grey: bool = False,
    overwrite: bool = False,
) -> Figure:
    """A recording's waveform, spectrogram, f0, formants, tiers and the GLRT curve of the finest.

    Times are in seconds; with no `end`, a minute is drawn. `frame_time` adds that frame with its
    Gaussians, and `reference` the recording's labels from a file or a folder.

    `tracks=False` leaves out f0, the formants and your own tracks. `wideband` makes the
    spectrogram anew from the audio, with a window of 5 ms. Frequencies are in Hz, and `grey` is
    for print. The figure is also saved if there is an `out`, in the format of its suffix.

    >>> figure = plot_recording(getfixture("store"), "low/take1", start=1, end=2, frame_time=1.5)
    >>> figure.axes[0].get_xlim()
    (np.float64(1.0), np.float64(2.0))
    """
    stored = StoreReader(store).recording(recording)
    period = _period(stored["duration"], start, end, frame_time)
    view = View(Band.of(min_frequency, max_frequency), wideband, tracks, PRINT if grey else COLOUR)
    chosen = named_tiers(stored.reader, tiers)
    return _saved(
        stored,
        lambda: recording_figure(stored, period, chosen, frame_time, reference, view),
        out,
        overwrite,
    )


def plot_frame(
    store: Location,
    recording: str,
    out: Location | None = None,
    *,
    time: float,
    min_frequency: float | None = None,
    max_frequency: float | None = None,
    grey: bool = False,
    overwrite: bool = False,
) -> Figure:
    """The spectrum of the frame nearest to `time` (s), with its Gaussians and their sum.

    >>> plot_frame(getfixture("store"), "low/take1", time=1.5).axes[0].get_title("left")[:16]
    'Frame at 1.500 s'
    """
    stored = StoreReader(store).recording(recording)
    view = View(Band.of(min_frequency, max_frequency), palette=PRINT if grey else COLOUR)
    return _saved(stored, lambda: frame_figure(stored, time, view), out, overwrite)


def recording_figure(
    stored: StoredRecording,
    period: Period,
    tiers: list[str],
    frame_time: float | None = None,
    reference: Location | None = None,
    view: View = USUAL_VIEW,
) -> Figure:
    frame = None if frame_time is None else signals.frame(stored, frame_time, view.band)
    over_time = time_panels(stored, period, tiers, reference, view)
    sizes = [(0.1 if index else 0.5, panel.height) for index, panel in enumerate(over_time)]
    sizes += [(0.85, 2.0)] * (frame is not None)
    left, right = max(each.left for each in over_time), max(each.right for each in over_time)
    with styled():
        figure, axes = stacked(WIDTH + left - LEFT + right - RIGHT, sizes, left, right)
        for panel, each in zip(over_time, axes, strict=False):
            panel.draw(each)
            each.set_xlim(period)
            if frame is not None:
                each.axvline(frame.time, color=view.palette.cursor, linewidth=1.4)
            if panel is over_time[-1]:
                each.set_xlabel("Time (s)")
            else:
                each.set_xticks([])
        if frame is not None:
            panels.draw_frame(frame, view.palette, axes[-1])
        _entitle(axes[0], stored, period)
    return figure


def frame_figure(stored: StoredRecording, time: float, view: View = USUAL_VIEW) -> Figure:
    frame = signals.frame(stored, time, view.band)
    with styled():
        figure, (axes,) = stacked(WIDTH, [(0.7, 3.0)], left=0.85, right=0.3)
        panels.draw_frame(frame, view.palette, axes)
        title = shortened(stored["recording"], 110)
        axes.text(0, 1.13, title, transform=axes.transAxes, size=12, weight="bold")
    return figure


def _entitle(axes: Axes, stored: StoredRecording, period: Period) -> None:
    axes.set_title(shortened(stored["recording"], 70), loc="left", size=12, weight="bold", pad=10)
    start, end, duration = (f"{round(each, 3):,.10g}" for each in (*period, stored["duration"]))
    shown = "" if period == (0, stored["duration"]) else f"{start} to {end} s of "
    axes.set_title(f"{shown}{duration} s", loc="right", size=9, color=GREY, pad=10)


def _period(
    duration: float, start: float | None, end: float | None, frame_time: float | None
) -> Period:
    if start is None and end is None and frame_time is not None and frame_time > 0:
        start = max(0.0, min(frame_time - DEFAULT_SECONDS / 2, duration - DEFAULT_SECONDS))
    first, last = Period.of(start, end)
    last = min(first + DEFAULT_SECONDS if end is None else last, duration)
    if last - first < SHORTEST_SECONDS:
        raise InputError(
            f"there is nothing to draw from {first:g} s: the audio lasts {duration:g} s"
        )
    return Period(first, last)


def _saved(
    stored: StoredRecording, draw: Callable[[], Figure], out: Location | None, overwrite: bool
) -> Figure:
    if out is None:
        figure = draw()
        stored.reader.check_current()
        return figure
    format = os.path.splitext(out)[1][1:].lower()
    if format not in FORMATS:
        raise SettingsError(f"a picture's name must end in .png, .svg, .pdf or .jpg, unlike {out}")
    with new_file(stored.reader, out, overwrite) as file:
        figure = draw()
        save(figure, file, format)
    return figure
