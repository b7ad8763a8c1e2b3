"""The look that all pictures share, and how they are saved."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, GREY, PALE = "#1f2937", "#6b7280", "#d1d5db"
BLUE, GREEN, AMBER, ROSE = "#2563eb", "#059669", "#d97706", "#e11d48"
CURSOR = "#06b6d4"  # It shows on white and on the spectrogram.
TIER_COLOURS = {"phones": BLUE, "speech": GREEN, "changes": AMBER}
DPI = 130

_STYLE: Any = {
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,  # An id or a label may hold a dollar sign.
    "text.usetex": False,
    "axes.edgecolor": PALE,
    "axes.labelcolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.use_mathtext": False,
    "axes.titley": 1.0,
    "xtick.color": PALE,
    "ytick.color": PALE,
    "xtick.labelcolor": GREY,
    "ytick.labelcolor": GREY,
    "legend.frameon": False,
    "svg.hashsalt": "gfmdask",
}


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def stacked(
    width: float, panels: Sequence[tuple[float, float]], left: float = 1.15, right: float = 0.9
) -> tuple[Figure, list[Axes]]:
    """Axes from top to bottom, each given by the space above it and its height, in inches.

    Placed by hand, as Matplotlib's layout engines take as long as the drawing.
    """
    height = top = sum(map(sum, panels)) + 0.52
    figure, axes = Figure((width, height), DPI, facecolor="white"), []
    for gap, size in panels:
        top -= gap + size
        box = left / width, top / height, 1 - (left + right) / width, size / height
        axes.append(figure.add_axes(box))
    return figure, axes


def shortened(text: str, most: int) -> str:
    """On one line, with its middle left out if it is long.

    >>> shortened("corpus/speaker\\nsession/take", 15)
    'corpus/…on/take'
    """
    text = "".join(each if each.isprintable() else " " for each in text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def save(figure: Figure, file: BinaryIO, format: str) -> None:
    options: Any = {"pil_kwargs": {"compress_level": 3}} if format == "png" else {}
    with styled():
        figure.savefig(file, format=format, dpi=DPI, **options)
