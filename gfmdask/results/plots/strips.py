"""Tiers, of the store or of a reference, as rows of boxes and points."""

import itertools
from typing import NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba

from gfmdask.errors import InputError
from gfmdask.io.store.stored_recording import StoredRecording
from gfmdask.io.urls import Location
from gfmdask.results.choice import Period
from gfmdask.results.plots.pooling import COLUMNS, PIECE_VALUES
from gfmdask.results.plots.style import GREY, Palette, shortened, styled, text_inches
from gfmdask.results.rows import Extents

MOST_STRIPS, MOST_LAYERS = 40, 6
LONGEST_NAME, LONGEST_LABEL = 100, 60
ROUNDING = 0.001
"""Spans that overlap by fewer seconds than this were meant to touch."""
LETTER_INCHES = 0.062
PAUSES = {"nonspeech", "sil", "h#", "pau"}


class Strip(NamedTuple):
    name: str
    spans: np.ndarray
    """Start and end over (row, 2), in order of start. A point ends where it starts."""
    labels: list[str]
    is_reference: bool = False
    is_continued: bool = False
    """Whether it holds the rows that overlap those of the strip above."""

    @property
    def title(self) -> str:
        name = f"{'ref. ' * self.is_reference}{shortened(self.name, LONGEST_NAME)}"
        return "" if self.is_continued else name

    def edges(self, period: Period) -> np.ndarray:
        """The times within the period at which its rows start or end."""
        times = np.unique(self.spans)
        return times[(times > period.start) & (times < period.end)]

    def layers(self) -> list[Self]:
        """As strips whose rows do not overlap, but for the last of MOST_LAYERS."""
        if (self.spans[1:, 0] >= self.spans[:-1, 1] - ROUNDING).all():
            return [self]
        ends, layers = [-np.inf] * MOST_LAYERS, np.empty(len(self.spans), int)
        for row, (start, end) in enumerate(self.spans.tolist()):
            layer = next(
                (i for i, free in enumerate(ends) if free <= start + ROUNDING), MOST_LAYERS - 1
            )
            layers[row], ends[layer] = layer, max(end, ends[layer])
        return [
            self._where(layers == layer)._replace(is_continued=layer > 0)
            for layer in range(layers.max() + 1)
        ]

    def within(self, period: Period) -> Self:
        return self._where((self.spans[:, 1] >= period.start) & (self.spans[:, 0] <= period.end))

    def _where(self, kept: np.ndarray) -> Self:
        labels = list(itertools.compress(self.labels, kept))
        return self._replace(spans=self.spans[kept], labels=labels)


def tier_strip(recording: StoredRecording, tier: str, period: Period) -> Strip:
    extents = Extents.of(recording.reader, [tier], np.array([recording.place]))
    batches = list(extents.batches(PIECE_VALUES, period))
    parts = (np.column_stack([rows["start"], rows["end"]]) for rows in batches)
    spans = np.concatenate([np.empty((0, 2)), *parts])
    return Strip(tier, spans, [label for rows in batches for label in rows["label"]])


def reference_strips(recording: StoredRecording, location: Location, period: Period) -> list[Strip]:
    from gfmdask.io.references import read_reference
    from gfmdask.io.references.stored import recording_facts

    id_ = recording["recording"]
    reference = read_reference(location, recording_facts(recording.reader))
    strips = [
        Strip(name, tier[id_].spans, tier[id_].labels, is_reference=True).within(period)
        for name, tier in reference.tiers.items()
        if id_ in tier
    ]
    if not strips:
        reason = reference.skipped.get(id_, "it has no labels for it")
        raise InputError(f"the reference cannot be drawn for {id_!r}: {reason}")
    return strips[:MOST_STRIPS]


def arranged(own: list[Strip], references: list[Strip]) -> list[Strip]:
    """References keep their own order, unless each has a namesake to be compared with."""
    names = [strip.name for strip in own]
    if any(strip.name not in names for strip in references):
        return own + references
    return sorted(own + references, key=lambda strip: names.index(strip.name))


def names_inches(strips: list[Strip]) -> float:
    """The margin in which all their titles fit."""
    with styled():
        return 1.05 * max(text_inches(strip.title) for strip in strips) + 0.25


def draw_strips(strips: list[Strip], period: Period, palette: Palette, axes: Axes) -> None:
    letter = LETTER_INCHES * np.ptp(period) * axes.figure.dpi / axes.bbox.width  # In seconds.
    for level, strip in enumerate(strips):
        colour = GREY if strip.is_reference else palette.tier(strip.name)
        spans, is_point = np.clip(strip.spans, *period), strip.spans[:, 0] == strip.spans[:, 1]
        axes.add_collection(_boxes(spans, strip.labels, level, period, colour), autolim=False)
        middles, room = spans.mean(axis=1), spans[:, 1] - spans[:, 0]
        # A point's label may reach halfway to the points beside it.
        gaps = np.diff(middles[is_point], prepend=-np.inf, append=np.inf)
        room[is_point] = np.minimum(gaps[:-1], gaps[1:])
        for row in np.flatnonzero(room > letter):
            label = shortened(strip.labels[row], LONGEST_LABEL)
            if label and len(label) * letter < room[row]:
                ground = {"color": "white", "pad": 0.2} if is_point[row] else None
                axes.text(
                    middles[row], level, label, ha="center", va="center", size=7.5, bbox=ground
                )
    axes.set_yticks(range(len(strips)), [strip.title for strip in strips])
    axes.set_ylim(len(strips) - 0.45, -0.5)
    axes.tick_params(axis="y", length=0, pad=8)
    axes.spines["left"].set_visible(False)


def _boxes(
    spans: np.ndarray, labels: list[str], level: int, period: Period, colour: str
) -> PolyCollection:
    """A point's box is a line. Of the boxes that fall on the same columns, one is drawn."""
    pale = PAUSES | {""} if any(labels) else PAUSES
    filled = np.array([label not in pale for label in labels], bool)
    columns = np.rint((spans - period.start) / np.ptp(period) * COLUMNS).astype(int)
    _, kept = np.unique((columns @ [COLUMNS + 1, 1]) * 2 + filled, return_index=True)
    x, y = spans[kept][:, [0, 1, 1, 0]], level + 0.4 * np.array([-1, -1, 1, 1])
    faces = [to_rgba(colour, 0.22 if each else 0.03) for each in filled[kept]]
    corners = np.stack(np.broadcast_arrays(x, y), axis=-1)
    widths = np.where(x[:, 0] == x[:, 1], 1.5, 0.6)
    return PolyCollection(
        list(corners), facecolors=faces, edgecolors=colour, linewidths=widths, clip_on=False
    )
