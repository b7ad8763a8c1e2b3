"""Score turns against a reference: the diarization error, and the changes of speaker."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gfmdask.analysis.scoring import Additive, BoundaryCounts, inside, ratio, union


class Turns(NamedTuple):
    spans: np.ndarray
    speakers: Sequence[str]


@dataclass(frozen=True)
class SpeakerCounts(Additive):
    """In seconds. Time in which two people speak counts twice."""

    speech: float = 0.0
    missed: float = 0.0
    false: float = 0.0
    confused: float = 0.0
    changes: BoundaryCounts = BoundaryCounts()  # noqa: RUF009  It is frozen.

    @property
    def merit(self) -> float:
        """What tuning raises."""
        return -self.scores()["der"]

    def scores(self) -> dict[str, float]:
        changes = self.changes.scores()
        return {
            "der": ratio(self.missed + self.false + self.confused, self.speech),
            "miss": ratio(self.missed, self.speech),
            "false_alarm": ratio(self.false, self.speech),
            "confusion": ratio(self.confused, self.speech),
            **{name: changes[name] for name in ("f1", "precision", "recall")},
            "speech_seconds": self.speech,
        }


def count_speakers(reference: Turns, found: Turns, covered: np.ndarray) -> SpeakerCounts:
    """The parts of the diarization error within `covered`, under the best naming of speakers.

    >>> reference = Turns(np.array([[0.0, 4.0], [3.0, 6.0]]), ["Ann", "Bo"])
    >>> found = Turns(np.array([[0.0, 7.0]]), ["S1"])
    >>> counts = count_speakers(reference, found, np.array([[0, 9]]))
    >>> counts.speech, counts.missed, counts.false, counts.confused
    (7.0, 1.0, 1.0, 2.0)
    """
    from scipy.optimize import linear_sum_assignment

    edges = np.unique(np.concatenate([reference.spans, found.spans, covered]))
    seconds = np.diff(edges) * inside((edges[:-1] + edges[1:]) / 2, union(covered))
    truth, guess = _talking(reference, edges), _talking(found, edges)
    named, names = linear_sum_assignment((truth * seconds) @ guess.T, maximize=True)
    right = np.minimum(truth[named], guess[names]).sum(axis=0)
    true, guessed = truth.sum(axis=0), guess.sum(axis=0)
    both = np.minimum(true, guessed)
    parts = true, true - both, guessed - both, both - right
    return SpeakerCounts(*(float(part @ seconds) for part in parts))  # type: ignore[arg-type]


def _talking(turns: Turns, edges: np.ndarray) -> np.ndarray:
    """Over (speaker, stretch between edges), the number of turns."""
    names, speaker = np.unique(np.array(turns.speakers, object), return_inverse=True)
    changes = np.zeros((len(names), len(edges)))
    np.add.at(changes, (speaker[:, None], np.searchsorted(edges, turns.spans)), [1, -1])
    return changes.cumsum(axis=1)[:, :-1]
