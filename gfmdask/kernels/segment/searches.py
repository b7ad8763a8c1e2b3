"""Pass two: which candidates to keep.

Candidate i lies at `places[i]`, between pieces i − 1 and i, whose sums are given. Candidate 0 is
a boundary already, and the last place is where the pieces end. A search gives each candidate a
verdict. Unless the pieces are the recording's last, some stay OPEN: searching again from the last
KEPT one, on the open ones and those that follow, gives what one search over all would.
"""

import numpy as np

from gfmdask.kernels.jit import kernel
from gfmdask.kernels.segment.costs import Model, log_likelihoods
from gfmdask.kernels.segment.curve import accumulate

DROPPED, OPEN, KEPT = 0, 1, 2
BEAM = 48  # Steady sound prunes no start, so only this many of the best are followed.
NEVER = 1 << 62


@kernel()
def bic_penalty(count: float, parameters: float) -> float:
    """½ k log n for a feature with k parameters, raised where n is hardly more than k."""
    return 0.5 * parameters * np.log(max(count, 2.0)) * count / max(count - parameters - 1, 1.0)


@kernel()
def merge_by_bic(
    model: Model,
    pieces: np.ndarray,
    places: np.ndarray,
    shortest: int,
    weight: float,
    parameters: float,
    last: bool,
) -> np.ndarray:
    """DISTBIC: from left to right, keep a candidate if its ΔBIC is positive."""
    verdicts = np.zeros(len(pieces), np.int8)
    verdicts[0] = KEPT
    sums = np.zeros((3, pieces.shape[1]))  # Left, right and both.
    start = 0
    for i in range(1, len(pieces)):
        if i == len(pieces) - 1 and not last:
            verdicts[i] = OPEN
            break
        for k in range(pieces.shape[1]):
            sums[0, k] = pieces[i - 1, k] + (sums[0, k] if start < i - 1 else 0.0)
            sums[1, k] = pieces[i, k]
            sums[2, k] = sums[0, k] + sums[1, k]
        fits = log_likelihoods(model, sums)
        gain = fits[0] + fits[1] - fits[2]
        long_enough = places[i] - places[start] >= shortest
        if long_enough and gain > weight * bic_penalty(max(sums[2, 0], 1.0), parameters):
            verdicts[i], start = KEPT, i
    return verdicts


@kernel()
def best_partition(
    model: Model,
    pieces: np.ndarray,
    places: np.ndarray,
    shortest: int,
    penalties: np.ndarray,
    last: bool,
) -> np.ndarray:
    """The subset with the most log-likelihood less penalties, by pruned dynamic programming."""
    end = len(pieces)
    score, parent = np.zeros(end + 1), np.zeros(end + 1, np.int64)
    # The starts that a last segment may still have, its sums, and where each is out of the race.
    starts, expiry = np.zeros(BEAM + 1, np.int64), np.full(BEAM + 1, NEVER)
    sums = np.zeros((BEAM + 1, pieces.shape[1]))
    live = 1
    for i in range(1, end + 1 if last else end):
        for slot in range(live):
            accumulate(pieces, i - 1, sums, slot)
        totals = log_likelihoods(model, sums[:live])
        score[i] = -np.inf
        for slot in range(live):
            totals[slot] += score[starts[slot]]
            long_enough = places[i] - places[starts[slot]] >= shortest
            if long_enough and totals[slot] > score[i]:
                score[i], parent[i] = totals[slot], starts[slot]
        if i < end and score[i] > -np.inf:
            score[i] -= penalties[i]
            live = _prune(starts, expiry, sums, totals, score[i], places[i], shortest)
            starts[live], expiry[live] = i, NEVER
            sums[live] = 0
            live += 1
    if last:
        starts[0], live = parent[end], 1
    return _verdicts(parent[:end], starts[:live])


@kernel()
def _prune(
    starts: np.ndarray,
    expiry: np.ndarray,
    sums: np.ndarray,
    totals: np.ndarray,
    score: float,
    place: int,
    shortest: int,
) -> int:
    """Drop the starts that cannot win, as PELT does, and give the number left."""
    live, worst = len(totals), 0
    for slot in range(live):
        if totals[slot] <= score:  # A cut here beats it, as soon as one more is allowed.
            expiry[slot] = min(expiry[slot], place + shortest)
        if totals[slot] < totals[worst]:
            worst = slot
    if live == BEAM:
        expiry[worst] = place
    for slot in range(live - 1, -1, -1):
        if expiry[slot] <= place + 1:
            live -= 1
            starts[slot], expiry[slot] = starts[live], expiry[live]
            for k in range(sums.shape[1]):
                sums[slot, k] = sums[live, k]
    return live


@kernel()
def _verdicts(parent: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A candidate is kept if the paths to all the live starts pass it, and open if some do."""
    paths = np.zeros(len(parent), np.int64)
    for start in starts:
        paths[start] = 1
    verdicts = np.zeros(len(parent), np.int8)
    for i in range(len(parent) - 1, -1, -1):
        verdicts[i] = KEPT if paths[i] == len(starts) else OPEN if paths[i] else DROPPED
        paths[parent[i]] += paths[i]
    return verdicts
