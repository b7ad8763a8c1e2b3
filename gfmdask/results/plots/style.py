"""The look that all pictures share, and how they are saved."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

INK, GREY, PALE = "#282828", "#717171", "#d4d4d4"
BLUE, GREEN, AMBER, ROSE = "#2563eb", "#059669", "#d97706", "#e11d48"
VIOLET, CYAN = "#7c3aed", "#06b6d4"
DPI = 130
LEFT, RIGHT = 1.15, 0.9
"""The usual margins, in inches."""


class Palette(NamedTuple):
    spectrogram: str
    """The name of one of Matplotlib's colour maps."""
    marks: str
    """Of the boundaries on the spectrogram."""
    cursor: str
    f0: str
    f0_outline: str
    gaussians: str
    mixture: str
    tiers: Mapping[str, str]
    other_tiers: str

    def tier(self, name: str) -> str:
        return self.tiers.get(name, self.other_tiers)


_TIERS = {"phones": BLUE, "speech": GREEN, "changes": AMBER}
COLOUR = Palette("magma", "white", CYAN, CYAN, "black", BLUE, ROSE, _TIERS, VIOLET)
PRINT = Palette("Greys", "black", INK, "black", "white", GREY, "black", {}, INK)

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
    width: float, panels: Sequence[tuple[float, float]], left: float = LEFT, right: float = RIGHT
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


def text_inches(text: str) -> float:
    """Its width in the usual size."""
    font = FontProperties(size=_STYLE["font.size"])
    return text_to_path.get_text_width_height_descent(text, font, False)[0] / 72


def save(figure: Figure, file: BinaryIO, format: str) -> None:
    options: Any = {"pil_kwargs": {"compress_level": 3}} if format == "png" else {}
    with styled():
        figure.savefig(file, format=format, dpi=DPI, **options)
