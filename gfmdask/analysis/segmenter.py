"""The one segmenter: peaks of the GLRT are candidates, and a search chooses among them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gfmdask.analysis.costs import Cost
from gfmdask.kernels.segment import searches
from gfmdask.kernels.segment.curve import prominences, sums_between
from gfmdask.settings.tiers import SegmenterSettings

BLOCK_VALUES = 1 << 18  # Sums in a block: few enough to stay in the processor's cache.
REACH = 5  # Windows on each side of a peak in which its valleys are sought.
MOST_OPEN = 2048  # Candidates that may wait for a verdict.

Reader = Callable[[int, int], np.ndarray]
"""Gives `Cost.sums` for the steps from the first number up to the second."""


class Pieces(NamedTuple):
    """Consecutive stretches of steps, each described with the candidate at its start."""

    start: np.ndarray
    glrt: np.ndarray
    prominence: np.ndarray
    sums: np.ndarray

    def followed_by(self, others: "Pieces") -> "Pieces":
        return Pieces(*map(np.concatenate, zip(self, others, strict=True)))

    def merged(self, starts: np.ndarray) -> "Pieces":
        """With only the candidates whose indices are `starts`."""
        sums = sums_between(self.sums, np.append(starts, len(self.start)))
        return Pieces(self.start[starts], self.glrt[starts], self.prominence[starts], sums)

    def part(self, index: slice) -> "Pieces":
        return Pieces(*(column[index] for column in self))


class Segmenter:
    """Cuts a sequence of steps, each `step` long in the settings' unit and `pool` rows."""

    def __init__(
        self, cost: Cost, settings: SegmenterSettings, step: float = 1, pool: int = 1
    ) -> None:
        self.cost, self.settings = cost, settings
        self.window = max(1, round(settings.window / step))
        self.shortest = max(1, round((settings.shortest or settings.window / 2) / step))
        self._rows = 2 * self.window * pool
        self._weight = settings.penalty / settings.sensitivity * cost.size
        self._smoothing = round(settings.smoothing * self.window)
        self._margin = (REACH + 1) * self.window + self._smoothing
        self.block = max(BLOCK_VALUES // cost.columns, 4 * self._margin)

    def segments(self, read: Reader, steps: int) -> Iterator[dict[str, np.ndarray]]:
        """Batches of segments: `start` and `end` in steps, `glrt`, `delta_bic` and the GΓD."""
        held = before = None
        for start in range(0, steps, self.block):
            stop = min(start + self.block, steps)
            pieces = self._candidates(read, start, stop, steps)
            if held is not None:  # A block's start is no candidate: its first piece continues.
                pieces = held.followed_by(pieces)
                pieces = pieces.merged(np.delete(np.arange(len(pieces.start)), len(held.start)))
            last = stop == steps or len(pieces.start) > MOST_OPEN + self.block
            verdicts = self._search(pieces, stop, last)
            pieces = pieces.merged(np.flatnonzero(verdicts))
            done = np.count_nonzero(verdicts == searches.KEPT) - (stop < steps)
            if done:
                ends = np.append(pieces.start, steps)[1 : done + 1]
                yield self._describe(before, pieces.part(slice(done)), ends)
                before = pieces.sums[done - 1 : done]
            held = pieces.part(slice(done, None))

    def glrt(self, read: Reader, steps: int) -> np.ndarray:
        """The gain from a cut before each step."""
        curve = np.empty(steps)
        for start in range(0, steps, self.block):
            stop = min(start + self.block, steps)
            first, _, glrt = self._with_margins(read, start, stop, steps)
            curve[start:stop] = glrt[start - first : stop - first]
        return curve

    def _with_margins(
        self, read: Reader, start: int, stop: int, steps: int
    ) -> tuple[int, np.ndarray, np.ndarray]:
        """The first step that was read for a block, and the sums and the GLRT from there on."""
        first = max(0, start - self._margin) // self.window * self.window
        sums = read(first, min(steps, stop + self._margin))
        return first, sums, self.cost.glrt(sums, min(self.window, steps))

    def _candidates(self, read: Reader, start: int, stop: int, steps: int) -> Pieces:
        first, sums, glrt = self._with_margins(read, start, stop, steps)
        # The root makes it a distance: it grows as the change does, whatever the window.
        distance = np.sqrt(np.round(glrt / (self._rows * self.cost.size), 10))
        prominence = prominences(low_passed(distance, self._smoothing), REACH * self.window)
        low, high = max(start, self.shortest), min(stop, steps - self.shortest + 1)
        tried = prominence[low - first : max(low, high) - first] > self.settings.prominence
        edges = np.concatenate([[start], low + np.flatnonzero(tried), [stop]]) - first
        starts = edges[:-1]
        return Pieces(starts + first, glrt[starts], prominence[starts], sums_between(sums, edges))

    def _search(self, pieces: Pieces, stop: int, last: bool) -> np.ndarray:
        shared = self.cost.model, pieces.sums, np.append(pieces.start, stop), self.shortest
        if self.settings.search == "distbic":
            return searches.merge_by_bic(*shared, self._weight, self.cost.parameters_each, last)
        return searches.best_partition(*shared, self._penalties(pieces.prominence), last)

    def _penalties(self, prominence: np.ndarray) -> np.ndarray:
        full = self.penalty(self._rows)
        return full * (1 - self.settings.reward * self.settings.sensitivity * prominence)

    def penalty(self, rows: float) -> float:
        """The BIC's price of a boundary between two segments that have `rows` rows in all."""
        return self._weight * searches.bic_penalty(float(rows), self.cost.parameters_each)

    def _describe(
        self, before: np.ndarray | None, pieces: Pieces, ends: np.ndarray
    ) -> dict[str, np.ndarray]:
        sums = np.concatenate([pieces.sums[:1] if before is None else before, pieces.sums])
        if self.settings.search == "distbic":
            penalties = np.array([self.penalty(rows) for rows in sums[:-1, 0] + sums[1:, 0]])
        else:
            penalties = self._penalties(pieces.prominence)
        glrt, delta_bic = pieces.glrt.copy(), self.cost.gains(sums) - penalties
        if before is None:
            glrt[0] = delta_bic[0] = np.nan
        rows = {"start": pieces.start, "end": ends, "glrt": glrt, "delta_bic": delta_bic}
        return rows | self.cost.fit(pieces.sums)


def low_passed(curve: np.ndarray, half_width: int) -> np.ndarray:
    """Smoothed by a Hann window of 2 `half_width` + 1 points."""
    if not half_width:
        return curve
    taper = np.hanning(2 * half_width + 3)[1:-1]
    return np.convolve(curve, taper / taper.sum())[half_width:-half_width]
