"""Draw each part of a picture on its axes."""

from collections.abc import Collection

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba

from gfmdask.results.choice import Period
from gfmdask.results.plots.material import COLUMNS, Frame, Spectrogram, Strip
from gfmdask.results.plots.style import BLUE, GREY, INK, PALE, ROSE, TIER_COLOURS, shortened

RANGE_DB = 70
MOST_MARKS = 250
LETTER_INCHES = 0.062
PAUSES = {"nonspeech", "sil", "h#", "pau"}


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


def draw_spectrogram(spectrogram: Spectrogram, boundaries: Collection[float], axes: Axes) -> None:
    power, edges, hertz = spectrogram
    level, half_bin = decibels(power.T), hertz[1] / 2
    top = float(level.max()) if power.any() else 0
    image = axes.imshow(
        level,
        "magma",
        aspect="auto",
        origin="lower",
        extent=(*edges, -half_bin / 1000, (hertz[-1] + half_bin) / 1000),
        vmin=top - RANGE_DB,
        vmax=top,
        interpolation="bilinear",
        interpolation_stage="data",
    )
    axes.set_ylim(0, hertz[-1] / 1000)
    axes.spines[:].set_visible(False)
    name_panel(axes, "kHz")
    box = axes.get_position()
    bar = axes.figure.add_axes((box.x1 + 0.008, box.y0, 0.008, box.height))
    axes.figure.colorbar(image, bar, label="dB").outline.set_visible(False)
    _mark(boundaries, axes)


def _mark(times: Collection[float], axes: Axes) -> None:
    """On the spectrogram, unless they would hide it."""
    if len(times) <= MOST_MARKS:
        lines = [[(time, 0), (time, 1)] for time in times]
        across = axes.get_xaxis_transform()
        marks = LineCollection(lines, colors="white", linewidths=0.6, alpha=0.55, transform=across)
        axes.add_collection(marks, autolim=False)


def draw_curve(
    curve: tuple[np.ndarray, np.ndarray], tier: str, boundaries: np.ndarray, axes: Axes
) -> None:
    """On a square-root scale, as a few peaks would dwarf the rest."""
    times, glrt = curve
    colour, height = TIER_COLOURS[tier], np.sqrt(np.maximum(glrt, 0))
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


def draw_strips(strips: list[Strip], period: Period, axes: Axes) -> None:
    for level, strip in enumerate(strips):
        colour = GREY if strip.is_reference else TIER_COLOURS.get(strip.name, INK)
        spans = np.clip(strip.spans, *period)
        axes.add_collection(_boxes(spans, strip.labels, level, period, colour), autolim=False)
        inches = np.diff(spans)[:, 0] / np.ptp(period) * axes.bbox.width / axes.figure.dpi
        for index in np.flatnonzero(inches > LETTER_INCHES):
            label = shortened(strip.labels[index], 60)
            if label and len(label) * LETTER_INCHES < inches[index]:
                axes.text(spans[index].mean(), level, label, ha="center", va="center", size=7.5)
    names = [f"{'ref. ' * strip.is_reference}{shortened(strip.name, 12)}" for strip in strips]
    axes.set_yticks(range(len(strips)), names)
    axes.set_ylim(len(strips) - 0.45, -0.5)
    axes.tick_params(axis="y", length=0, pad=8)
    axes.spines["left"].set_visible(False)


def draw_frame(frame: Frame, axes: Axes) -> None:
    kilohertz, level = frame.frequency / 1000, decibels(frame.power)
    heard = level[frame.power > 0] if frame.power.any() else np.array([-100.0, 0])
    low, high = max(heard.min(), heard.max() - 140) - 4, heard.max() + 8
    axes.fill_between(kilohertz, level, low, color=PALE, alpha=0.45, linewidth=0)
    axes.plot(kilohertz, level, color=GREY, linewidth=0.8, label="spectrum")
    summary = "digital silence" if not frame.power.any() else ""
    if count := frame.mixture.shape[1]:
        x = np.linspace(0, frame.frequency[-1], max(1500, 2 * len(level)))
        weight, center, precision = frame.mixture[:, :, None]
        gaussians = weight * np.exp(-precision * (x - center) ** 2)
        curves = np.stack(np.broadcast_arrays(x / 1000, decibels(gaussians)), axis=-1)
        parts = LineCollection(list(curves), colors=BLUE, linewidths=0.7, alpha=0.55)
        axes.add_collection(parts, autolim=False).set_label("Gaussians")
        axes.plot(x / 1000, decibels(gaussians.sum(axis=0)), color=ROSE, lw=1.4, label="their sum")
        summary = f"{count} Gaussian{'s' * (count != 1)}, error {frame.error_db:.2f} dB"
    axes.set(xlim=(0, kilohertz[-1]), ylim=(low, high), xlabel="Frequency (kHz)")
    title = f"Frame at {frame.time:.3f} s"
    axes.set_title(f"{title}: {summary}" if summary else title, loc="left", size=10)
    name_panel(axes, "dB")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)


def name_panel(axes: Axes, name: str) -> None:
    axes.set_ylabel(name)
    axes.yaxis.set_label_coords(-0.58 * axes.figure.dpi / axes.bbox.width, 0.5)


def _boxes(
    spans: np.ndarray, labels: list[str], level: int, period: Period, colour: str
) -> PolyCollection:
    """Pauses are left pale. Of the boxes that fall on the same columns, one is drawn."""
    filled = np.array([label not in PAUSES for label in labels], bool)
    columns = np.rint((spans - period.start) / np.ptp(period) * COLUMNS).astype(int)
    _, kept = np.unique((columns @ [COLUMNS + 1, 1]) * 2 + filled, return_index=True)
    x, y = spans[kept][:, [0, 1, 1, 0]], level + 0.4 * np.array([-1, -1, 1, 1])
    faces = [to_rgba(colour, 0.22 if each else 0.03) for each in filled[kept]]
    corners = np.stack(np.broadcast_arrays(x, y), axis=-1)
    return PolyCollection(
        list(corners), facecolors=faces, edgecolors=colour, linewidths=0.6, clip_on=False
    )
