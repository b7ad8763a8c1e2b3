"""Draw each part of a picture on its axes."""

from collections.abc import Collection

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke

from gfmdask.results.choice import Period
from gfmdask.results.plots.curves import Curve
from gfmdask.results.plots.signals import Band, Frame, Spectrogram
from gfmdask.results.plots.style import GREY, INK, PALE, Palette, shortened

MOST_MARKS = 250
F0_AXIS_INCHES = 0.65


def decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(power, 1e-30))


def draw_waveform(extremes: np.ndarray, period: Period, axes: Axes) -> None:
    times = np.linspace(*period, len(extremes), endpoint=False)
    axes.fill_between(times, *extremes.T, color=INK, linewidth=0.4)
    peak = float(np.abs(extremes).max()) or 1.0
    axes.set_ylim(-1.05 * peak, 1.05 * peak)
    tick = float(f"{0.5 * peak:.1g}")
    axes.set_yticks([-tick, tick], [f"−{tick:g}", f"{tick:g}"])
    axes.spines["bottom"].set_visible(False)
    name_panel(axes, "waveform")


def draw_spectrogram(
    spectrogram: Spectrogram,
    boundaries: Collection[float],
    voice: list[Curve],
    palette: Palette,
    axes: Axes,
) -> None:
    """`voice` is f0 and the formants, or nothing."""
    power, edges, hertz, band, range_db = spectrogram
    level, half_bin = decibels(power.T), (hertz[1] - hertz[0]) / 2
    top = float(level.max()) if power.any() else 0
    image = axes.imshow(
        level,
        palette.spectrogram,
        aspect="auto",
        origin="lower",
        extent=(*edges, (hertz[0] - half_bin) / 1000, (hertz[-1] + half_bin) / 1000),
        vmin=top - range_db,
        vmax=top,
        interpolation="bilinear",
        interpolation_stage="data",
    )
    axes.spines[:].set_visible(False)
    box, gap = axes.get_position(), 0.1 + F0_AXIS_INCHES * bool(voice)
    width = axes.figure.bbox.width / axes.figure.dpi
    bar = axes.figure.add_axes((box.x1 + gap / width, box.y0, 0.1 / width, box.height))
    axes.figure.colorbar(image, bar, label="dB").outline.set_visible(False)
    if len(boundaries) <= MOST_MARKS:  # More would hide it.
        lines, across = [[(time, 0), (time, 1)] for time in boundaries], axes.get_xaxis_transform()
        marks = LineCollection(lines, colors=palette.marks, lw=0.6, alpha=0.45, transform=across)
        axes.add_collection(marks, autolim=False)
    draw_voice(voice, band, palette, axes)


def draw_voice(voice: list[Curve], band: Band, palette: Palette, axes: Axes) -> None:
    """The formants as dots on the frequency axis, and f0 as a line with its own axis."""
    axes.set_ylim(band.low / 1000, band.high / 1000)
    name_panel(axes, "kHz")
    if not voice:
        return
    f0, *formants = voice
    # In points. Dots shrink as they crowd, so as not to hide the spectrogram.
    size = float(np.clip(1500 / len(f0.times), 1.2, 3.6))
    for name, times, hertz in formants:
        rim = size / 7 * (size > 2)
        axes.plot(times, hertz / 1000, "wo", label=name, ms=size, mec="black", mew=rim)
    over = axes.inset_axes((0, 0, 1, 1), sharex=axes, frameon=False)
    outline = [withStroke(linewidth=size / 2 + 1.2, foreground=palette.f0_outline)]
    over.plot(f0.times, f0.values, color=palette.f0, lw=size / 2, path_effects=outline, label="f0")
    highest = np.fmax.reduce(f0.values, initial=100)
    over.set_ylim(0, 100 * np.ceil(1.2 * highest / 100))
    over.tick_params(bottom=False, labelbottom=False)
    over.yaxis.tick_right()
    over.yaxis.set_label_position("right")
    over.set_ylabel("f0 (Hz)", labelpad=1)


def draw_track(curve: Curve, axes: Axes) -> None:
    axes.plot(curve.times, curve.values, color=INK, linewidth=0.8)
    axes.locator_params("y", nbins=3)
    axes.text(0.003, 1, shortened(curve.name, 80), transform=axes.transAxes, va="top", color=GREY)


def draw_glrt(curve: Curve, boundaries: np.ndarray, palette: Palette, axes: Axes) -> None:
    """On a square-root scale, as a few peaks would dwarf the rest."""
    tier, times, glrt = curve
    colour, height = palette.tier(tier), np.sqrt(np.maximum(glrt, 0))
    axes.fill_between(times, height, color=colour, alpha=0.12, linewidth=0)
    axes.plot(times, height, color=colour, linewidth=0.8)
    if len(boundaries) <= MOST_MARKS and len(times):
        at = np.interp(boundaries, times, height)
        axes.plot(boundaries, at, "o", color=colour, markersize=3, markeredgewidth=0)
    top = float(height.max(initial=0)) or 1.0
    ticks = [float(f"{share * top**2:.1g}") for share in (0, 0.15, 0.7)]
    axes.set_yticks(np.sqrt(ticks), [f"{tick:g}" for tick in ticks])
    axes.set_ylim(0, 1.1 * top)
    name_panel(axes, "GLRT\n(nats)")


def draw_frame(frame: Frame, palette: Palette, axes: Axes) -> None:
    kilohertz, level = frame.frequency / 1000, decibels(frame.power)
    heard = level[frame.power > 0] if frame.power.any() else np.array([-100.0, 0])
    low, high = max(heard.min(), heard.max() - 140) - 4, heard.max() + 8
    axes.fill_between(kilohertz, level, low, color=PALE, alpha=0.45, linewidth=0)
    axes.plot(kilohertz, level, color=GREY, linewidth=0.8, label="spectrum")
    summary = "digital silence" if not frame.power.any() else ""
    if count := frame.mixture.shape[1]:
        x = np.linspace(*frame.band, max(1500, 2 * len(level)))
        weight, center, precision = frame.mixture[:, :, None]
        gaussians = weight * np.exp(-precision * (x - center) ** 2)
        curves = np.stack(np.broadcast_arrays(x / 1000, decibels(gaussians)), axis=-1)
        parts = LineCollection(list(curves), colors=palette.gaussians, linewidths=0.7, alpha=0.55)
        axes.add_collection(parts, autolim=False).set_label("Gaussians")
        axes.plot(
            x / 1000,
            decibels(gaussians.sum(axis=0)),
            color=palette.mixture,
            lw=1.4,
            label="their sum",
        )
        summary = f"{count} Gaussian{'s' * (count != 1)}, error {frame.error_db:.2f} dB"
    axes.set(xlim=np.divide(frame.band, 1000), ylim=(low, high), xlabel="Frequency (kHz)")
    title = f"Frame at {frame.time:.3f} s"
    axes.set_title(f"{title}: {summary}" if summary else title, loc="left", size=10)
    name_panel(axes, "dB")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)


def name_panel(axes: Axes, name: str) -> None:
    axes.set_ylabel(name)
    axes.yaxis.set_label_coords(-0.58 * axes.figure.dpi / axes.bbox.width, 0.5)
