"""The one segmenter: GLRT peaks are candidates, a search picks some, and those are placed."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gfmdask.analysis.segmenting.blocks import Blocks
from gfmdask.analysis.segmenting.costs import Cost
from gfmdask.analysis.segmenting.descriptions import Batch, Cuts, describe
from gfmdask.kernels.segment import searches
from gfmdask.kernels.segment.curve import candidates, prominences, sums_between
from gfmdask.kernels.segment.placing import place_cuts
from gfmdask.settings.tiers import SegmenterSettings

BLOCK_VALUES = 1 << 18  # Sums in a block: few enough to stay in the processor's cache.
REACH = 3  # Windows on each side of a peak in which its valleys are sought.
MOST_OPEN = 2048  # Past so many undecided candidates, the best path so far is taken.

Reader = Callable[[int, int], np.ndarray]
"""Gives `Cost.sums` for the steps from the first number up to the second."""
Hints = Callable[[int, int], np.ndarray]
"""Gives, for the same steps, the share of the penalty that a cut before each is spared."""


def no_hints(start: int, stop: int) -> np.ndarray:
    return np.zeros(stop - start)


class Pieces(NamedTuple):
    """Consecutive stretches of steps, each with the penalty of the candidate at its start."""

    start: np.ndarray
    penalty: np.ndarray
    sums: np.ndarray

    def merged(self, kept: np.ndarray) -> "Pieces":
        """From the first of the candidates whose indices are `kept`, and without the others."""
        sums = sums_between(self.sums, np.append(kept, len(self.start)))
        return Pieces(self.start[kept], self.penalty[kept], sums)

    def continued(self, others: "Pieces") -> "Pieces":
        """With the next block's, whose start is no candidate."""
        both = Pieces(*map(np.concatenate, zip(self, others, strict=True)))
        return both.merged(np.delete(np.arange(len(both.start)), len(self.start)))


class Segmenter:
    """Cuts a sequence of steps, each `step` long in the settings' unit and made of `pool` rows."""

    def __init__(
        self, cost: Cost, settings: SegmenterSettings, step: float = 1, pool: int = 1
    ) -> None:
        self.cost, self.settings = cost, settings
        self.window = max(1, round(settings.window / step))
        self.shortest = max(1, round((settings.shortest or settings.window / 2) / step))
        self._rows = 2 * self.window * pool
        self._weight = settings.penalty / settings.sensitivity
        self._penalty = self._weight * cost.penalty(self._rows)
        self._reward = settings.reward * settings.sensitivity
        self._smoothing = round(settings.smoothing * self.window)
        self._context = int(np.ceil(settings.context * self.window))
        self._margin = (REACH + 1) * self.window + self._smoothing
        self.block = max(BLOCK_VALUES // cost.columns, 4 * self._margin, self._context)

    def segments(self, read: Reader, steps: int, hints: Hints = no_hints) -> Iterator[Batch]:
        """Batches that tile the steps, with `start` and `end` in steps."""
        sums = Blocks.even(read, steps, self.block)
        choices = self._choose(sums, hints) if steps >= 2 * self.shortest else ()
        cuts = (self._place(sums, hints, *chosen) for chosen in choices)
        return describe(self.cost, sums, cuts, self.window, self._weight)

    def glrt(self, read: Reader, steps: int, start: int, stop: int) -> np.ndarray:
        """The gain from a cut before each step from `start` up to `stop`."""
        sums, curve = Blocks.even(read, steps, self.block), np.empty(stop - start)
        for low in range(start, stop, self.block):
            high = min(low + self.block, stop)
            first, _, glrt = self._with_margins(sums, low, high)
            curve[low - start : high - start] = glrt[low - first : high - first]
        return curve

    def _with_margins(
        self, sums: Blocks, start: int, stop: int
    ) -> tuple[int, np.ndarray, np.ndarray]:
        """The first step that was read for a block, and the sums and the GLRT from there on."""
        first = max(0, start - self._margin) // self.window * self.window
        rows = sums.read(first, stop + self._margin, self.cost.needed)
        return first, rows, self.cost.glrt(rows, min(self.window, len(sums)))

    def _candidates(self, sums: Blocks, hints: Hints, start: int, stop: int) -> Pieces:
        first, rows, glrt = self._with_margins(sums, start, stop)
        # The root makes it a distance, and rounding keeps a flat curve free of peaks.
        distance = np.sqrt(np.rint(glrt * (1e10 / (self._rows * self.cost.size)))) * 1e-5
        prominence = prominences(low_passed(distance, self._smoothing), REACH * self.window)
        prominence, hinted = prominence[start - first : stop - first], hints(start, stop)
        low, high = self.shortest - start, len(sums) - self.shortest - start
        limits = self.settings.prominence, self._reward, self._penalty
        edges, penalties = candidates(prominence, hinted, low, high, *limits)
        return Pieces(start + edges[:-1], penalties, sums_between(rows, edges + (start - first)))

    def _choose(self, sums: Blocks, hints: Hints) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The chosen candidates, between the two edges beside them, and their penalties."""
        held, before = None, np.empty(0, int)
        for start, stop in sums.spans():
            pieces = self._candidates(sums, hints, start, stop)
            pieces = pieces if held is None else held.continued(pieces)
            verdicts = self._search(pieces, stop, stop == len(sums))
            kept = (verdicts == searches.KEPT).nonzero()[0]
            edges = np.concatenate([before, pieces.start[kept], [stop] * (stop == len(sums))])
            penalties = pieces.penalty[kept[1 - len(before) :]]
            if len(edges) > 2:
                yield edges.astype(int), penalties[: len(edges) - 2]
            if stop < len(sums):
                before = edges[-2:-1]
                held = pieces.merged(kept[-1] + np.flatnonzero(verdicts[kept[-1] :]))

    def _search(self, pieces: Pieces, stop: int, last: bool) -> np.ndarray:
        shared = self.cost.model, pieces.sums, np.concatenate([pieces.start, [stop]]), self.shortest
        last = last or len(pieces.start) > MOST_OPEN + self.block
        if self.settings.search == "distbic":
            weight = self._weight * self.cost.size
            return searches.merge_by_bic(*shared, weight, self.cost.parameters_each, last)
        return searches.best_partition(*shared, pieces.penalty, last)

    def _place(self, sums: Blocks, hints: Hints, edges: np.ndarray, penalties: np.ndarray) -> Cuts:
        """The cuts that earn their penalty nearby, which slow drift does not, and their ΔBIC."""
        places, gains = edges[1:-1].copy(), np.empty(len(penalties))
        if not self._context:
            return Cuts(places)
        context = min(self._context, len(sums))
        limits = context, min(self.window, context - 1), self.shortest
        low = 0
        while low < len(places):  # A block at a time, however far apart the cuts are.
            high = int(places[low:].searchsorted(places[low] + self.block)) + low
            first = max(0, edges[low + 1] - context)
            rows = sums.read(first, edges[high] + context, self.cost.needed)
            bonus = self._penalty * hints(first, first + len(rows))
            found = place_cuts(self.cost.model, rows, bonus, edges[low : high + 2] - first, *limits)
            places[low:high], gains[low:high] = found[0] + first, found[1]
            low = high
        earned = gains > penalties
        return Cuts(places[earned], (gains - penalties)[earned])


def low_passed(curve: np.ndarray, half_width: int) -> np.ndarray:
    """Smoothed by a Hann window of 2 `half_width` + 1 points."""
    if not half_width:
        return curve
    taper = np.hanning(2 * half_width + 3)[1:-1]
    return np.convolve(curve, taper / taper.sum())[half_width:-half_width]
