"""Give each snippet a voice.

Pauses and the peaks of a distance curve, as in DISTBIC's first pass, propose turns. Those are
merged into voices. Between rounds of merging, a Viterbi search gives the snippets out anew, which
recovers short turns.
"""

from collections.abc import Sequence

import numpy as np

from gfmdask.analysis.speakers.embedding import Snippets
from gfmdask.kernels.speakers import clusters
from gfmdask.settings.speakers import MOST_SPEAKERS

WINDOW = 4  # Snippets that make about a second.
PEAK_SNIPPETS = 5  # A peak of the curve is the highest of so many.
PAUSE = 0.2  # Seconds. A longer one proposes a turn.
BATCH = 2 * MOST_SPEAKERS  # Clusters that are merged at once, which keeps the time linear.

# Two embeddings of one voice lie within a cosine distance of DRIFT, plus CHANCE over the seconds
# of each. Those are its seconds in a typical minute in which it speaks: over an hour, each of a
# voice's moods would have enough speech to pass for a speaker.
DRIFT, CHANCE = 0.115, 0.56
MINUTES, MORE_CHANCE = (3, 10), (1.0, 1.5)  # A longer recording offers more chances to differ.
ROUNDS = (0.6, 0.6, 1.0, 1.0)  # The share of that distance which each round allows.
# That holds for a voice whose seconds lie this far from their mean. It grows by this power of
# the spread, since a lively talker varies more than a reader. A cluster's own spread is pooled
# with so many seconds of the recording's, and that with so many of the usual.
USUAL_SPREAD, SPREAD_POWER, POOLED, PRIOR = 0.16, 1.5, 10, 3
# What a change of speaker costs, in seconds of perfect agreement. It is free after this pause.
CHANGE_COST, FREE_PAUSE = 0.25, 0.4
SEARCHES = 2
ALIKE = 0.4  # Of the distance that one voice may have: two channels this close are one talker.


def find_voices(snippets: Snippets, caution: float = 1.0, count: int = 0) -> np.ndarray:
    """A number from 0 for each snippet. If `count` is 0, more `caution` finds fewer voices."""
    voices, spreads = _proposed_turns(snippets), np.ones(len(snippets.seconds))
    for share in ROUNDS:
        most = count if count and share == 1 else MOST_SPEAKERS
        voices = _merged(snippets, voices, share * caution * spreads, max(count, 1), most)
        if not voices.any():
            break
        voices = _resegmented(snippets, voices, count)
        spreads = _spreads(snippets, voices) if share < 1 else spreads
    return voices


def share_out(channels: Sequence[Snippets], count: int) -> list[np.ndarray]:
    """The voices on each channel, `count` in all. Each extra one goes where it explains most."""
    voices = [np.zeros(len(each.seconds), int) for each in channels]
    for _ in range(count - len(channels)):
        pairs = list(zip(channels, voices, strict=True))
        more = [find_voices(each, count=known.max() + 2) for each, known in pairs]
        gains = [
            _fit(each, new) - _fit(each, old) for (each, old), new in zip(pairs, more, strict=True)
        ]
        voices[np.argmax(gains)] = more[np.argmax(gains)]
    return voices


def sound_alike(first: Snippets, second: Snippets) -> bool:
    allowed = DRIFT + CHANCE / first.seconds.sum() + CHANCE / second.seconds.sum()
    sums = np.array([each.vectors.sum(axis=0) for each in (first, second)])
    distance = 1 - sums.prod(axis=0).sum() / (_lengths(sums).prod() + 1e-20)
    return bool(distance < ALIKE * min(allowed, 2 * DRIFT))


def _proposed_turns(snippets: Snippets) -> np.ndarray:
    from scipy.ndimage import maximum_filter1d

    curve = clusters.change_curve(snippets.vectors, WINDOW)
    starts = (snippets.pauses > PAUSE) | (curve == maximum_filter1d(curve, PEAK_SNIPPETS))
    return starts.cumsum() - starts[0]


def _merged(
    snippets: Snippets, voices: np.ndarray, allowance: np.ndarray, fewest: int, most: int
) -> np.ndarray:
    """Merge clusters in batches, and then what is left of them, until one batch holds them all."""
    minutes = ((snippets.seconds + snippets.pauses).cumsum() - snippets.pauses[0]) // 60
    chance = CHANCE * float(np.interp(minutes[-1], MINUTES, MORE_CHANCE))
    while True:
        sums, allowed = _sums(snippets, voices), np.bincount(voices, allowance * snippets.seconds)
        order, merged = np.argsort(voices, kind="stable"), []
        batches = np.array_split(np.arange(len(sums)), -(-len(sums) // BATCH))
        limits = fewest, most if len(batches) == 1 else max(fewest, BATCH // 4)
        for at in batches:
            own = order[slice(*np.searchsorted(voices, [at[0], at[-1] + 1], sorter=order))]
            minute = (minutes[own] - minutes[own].min()).astype(int)
            times = np.zeros((len(at), minute.max() + 1), np.float32)
            np.add.at(
                times, (voices[own] - at[0], minute), snippets.seconds[own].astype(np.float32)
            )
            merged.append(at[clusters.merge(sums[at], times, allowed[at], DRIFT, chance, *limits)])
        voices = _renumbered(np.concatenate(merged))[voices]
        if len(batches) == 1 or voices.max() + 1 == len(sums):
            return voices


def _resegmented(snippets: Snippets, voices: np.ndarray, fewest: int) -> np.ndarray:
    costs = np.interp(snippets.pauses, (0, FREE_PAUSE), (CHANGE_COST, 0))
    for _ in range(SEARCHES):
        sums = _sums(snippets, voices)
        directions = sums / (_lengths(sums)[:, None] + np.float32(1e-20))
        found = _renumbered(clusters.best_path(snippets.vectors, directions, costs))
        if found.max() + 1 < fewest:
            break
        voices = found
    return voices


def _spreads(snippets: Snippets, voices: np.ndarray) -> np.ndarray:
    """For each snippet, how much more than the usual distance its voice is allowed."""
    counts, order = np.bincount(voices), np.argsort(voices, kind="stable")
    starts = (np.arange(len(order)) - (counts.cumsum() - counts).repeat(counts)) % WINDOW == 0
    windows = np.empty_like(voices)
    windows[order] = starts.cumsum() - 1
    apart = np.bincount(voices[order][starts], _lengths(_sums(snippets, windows)))
    scatter = (1 - _lengths(_sums(snippets, voices)) / (apart + 1e-20)) * counts / WINDOW
    freedom = np.maximum(counts / WINDOW - 1, 0)
    overall = (scatter.sum() + PRIOR * USUAL_SPREAD) / (freedom.sum() + PRIOR)
    spreads = (scatter + POOLED * overall) / (freedom + POOLED)
    return ((spreads / USUAL_SPREAD) ** SPREAD_POWER)[voices]


def _fit(snippets: Snippets, voices: np.ndarray) -> float:
    return float(_lengths(_sums(snippets, voices)).sum())


def _sums(snippets: Snippets, groups: np.ndarray) -> np.ndarray:
    return clusters.group_sums(snippets.vectors, groups, groups.max() + 1)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(vectors).sum(axis=1))


def _renumbered(groups: np.ndarray) -> np.ndarray:
    """From 0, with no number left out."""
    return (np.bincount(groups) > 0).cumsum()[groups] - 1
