"""Score segments against a reference, as counts that add up over recordings.

Spans are arrays over (span, 2) of start and end in seconds. A ratio of nothing to nothing is NaN.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

TOLERANCES = {"phones": 0.02, "changes": 0.5, "speakers": 0.5}
_ROUNDING = 1e-9


class Additive:
    """Counts that add up field by field."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + vars(other)[name] for name, a in vars(self).items()))


@dataclass(frozen=True)
class BoundaryCounts(Additive):
    hits: int = 0
    reference: int = 0
    found: int = 0
    seconds: float = 0.0

    @property
    def merit(self) -> float:
        """What tuning raises."""
        return ratio(2 * self.hits, self.reference + self.found)

    def scores(self) -> dict[str, float]:
        recall = ratio(self.hits, self.reference)
        over = ratio(self.found, self.reference) - 1
        distance = math.hypot(1 - recall, over) + abs(recall - 1 - over) / math.sqrt(2)
        return {
            "f1": self.merit,
            "precision": ratio(self.hits, self.found or min(self.reference, 1)),
            "recall": recall,
            "r_value": 1 - distance / 2,
            **vars(self),
        }


@dataclass(frozen=True)
class SpeechCounts(Additive):
    """All in seconds."""

    speech: float = 0.0
    nonspeech: float = 0.0
    missed: float = 0.0
    false: float = 0.0

    @property
    def merit(self) -> float:
        """What tuning raises."""
        return -self.scores()["error"]

    def scores(self) -> dict[str, float]:
        miss, false_alarm = ratio(self.missed, self.speech), ratio(self.false, self.nonspeech)
        return {
            "error": (miss + false_alarm) / 2,
            "miss": miss,
            "false_alarm": false_alarm,
            "speech_seconds": self.speech,
            "seconds": self.speech + self.nonspeech,
        }


def count_boundaries(
    reference: np.ndarray, found: np.ndarray, covered: np.ndarray, tolerance: float
) -> BoundaryCounts:
    """Match the times `found` one to one with the `reference`, within the spans `covered`.

    A reference boundary is a span in which it may lie anywhere, such as the pause between two
    speakers; mostly it starts and ends at one time. Its starts and its ends must both ascend.

    >>> reference = np.array([[1.0, 1.0], [2.0, 2.0]])
    >>> count_boundaries(reference, np.array([0.99, 1.01, 9]), np.array([[0, 3]]), 0.02)
    BoundaryCounts(hits=1, reference=2, found=2, seconds=3.0)
    """
    reach = tolerance + _ROUNDING
    scored = covered.astype(float)
    scored[1:, 0] -= reach  # The edges of a gap are boundaries, which may be found inside it.
    scored[:-1, 1] += reach
    scored = union(scored)
    windows = reference[inside(reference.mean(axis=1), scored)].tolist()
    times = np.sort(found[inside(found, scored)]).tolist()
    hits = i = j = 0
    while i < len(windows) and j < len(times):
        if times[j] < windows[i][0] - reach:
            j += 1
        elif times[j] > windows[i][1] + reach:
            i += 1
        else:
            hits, i, j = hits + 1, i + 1, j + 1
    return BoundaryCounts(hits, len(windows), len(times), length(covered))


def count_speech(reference: np.ndarray, found: np.ndarray, covered: np.ndarray) -> SpeechCounts:
    """Compare the spans of speech `found` with those of the `reference`, within `covered`.

    >>> count_speech(np.array([[1.0, 3.0]]), np.array([[2.0, 9.0]]), np.array([[0.0, 5.0]]))
    SpeechCounts(speech=2.0, nonspeech=3.0, missed=1.0, false=2.0)
    """
    edges = np.unique(np.concatenate([reference, found, covered]))
    middles, seconds = (edges[:-1] + edges[1:]) / 2, np.diff(edges)
    spoken, called, scored = (inside(middles, union(each)) for each in (reference, found, covered))
    kinds = spoken, ~spoken, spoken & ~called, ~spoken & called
    return SpeechCounts(*(float(seconds[kind & scored].sum()) for kind in kinds))


def union(spans: np.ndarray, gap: float = 0.0) -> np.ndarray:
    """The same time as disjoint spans in order, joined over gaps of up to `gap`.

    >>> union(np.array([[3, 4], [0, 2], [1, 1.5]])).tolist()
    [[0.0, 2.0], [3.0, 4.0]]
    """
    spans = spans[spans[:, 0] < spans[:, 1]]
    if not len(spans):
        return spans
    starts, ends = spans[np.argsort(spans[:, 0])].T
    ends = np.maximum.accumulate(ends)
    apart = starts[1:] > ends[:-1] + gap + _ROUNDING
    return np.column_stack([starts[np.r_[True, apart]], ends[np.r_[apart, True]]])


def intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The time that both cover."""
    edges = np.unique(np.concatenate([first, second]))
    pieces = np.column_stack([edges[:-1], edges[1:]])
    middles = pieces.mean(axis=1)
    return union(pieces[inside(middles, union(first)) & inside(middles, union(second))])


def length(spans: np.ndarray) -> float:
    return float(np.diff(spans).sum())


def inside(times: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Strictly inside one of some disjoint spans in order."""
    return np.searchsorted(spans[:, 0], times) > np.searchsorted(spans[:, 1], times, "right")


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan
