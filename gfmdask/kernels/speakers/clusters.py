"""Group embeddings, each a sum of vectors over some seconds of speech."""

import numpy as np

from gfmdask.kernels.jit import kernel


@kernel(vector=True)
def _dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@kernel()
def cosine(first: np.ndarray, second: np.ndarray) -> float:
    return _dot(first, second) / (np.sqrt(_dot(first, first) * _dot(second, second)) + 1e-20)


@kernel()
def group_sums(rows: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """The sum of the rows in each of `count` groups."""
    sums = np.zeros((count, rows.shape[1]), np.float32)
    for row in range(len(rows)):
        _add(rows[row], sums[groups[row]])
    return sums


@kernel()
def merge(
    sums: np.ndarray,
    times: np.ndarray,
    allowances: np.ndarray,
    drift: float,
    chance: float,
    fewest: int,
    most: int,
) -> np.ndarray:
    """Merge the closest pair while it is one voice, and give each row the first of its cluster.

    `times` has each row's seconds in each minute. One voice's embeddings lie within a cosine
    distance of `drift`, plus `chance` over the seconds of each in its typical minute, all times
    their allowance for each second. From `fewest` to `most` clusters are left. The arrays are
    overwritten.
    """
    count = len(sums)
    clusters, apart = np.arange(count), np.full((count, count), np.inf)
    seconds, typical = np.empty(count), np.empty(count)

    def weigh(a: int) -> None:
        seconds[a] = times[a].sum()
        typical[a] = _dot(times[a], times[a]) / seconds[a]

    def measure(a: int, b: int) -> None:
        allowed = drift + chance / typical[a] + chance / typical[b]
        allowed *= (allowances[a] + allowances[b]) / (seconds[a] + seconds[b])
        apart[min(a, b), max(a, b)] = (1 - cosine(sums[a], sums[b])) / allowed

    for a in range(count):
        weigh(a)
        for b in range(a):
            measure(a, b)
    for left in range(count, fewest, -1):
        kept, gone = _closest_pair(apart, clusters)
        if apart[kept, gone] > 1 and left <= most:
            break
        allowances[kept] += allowances[gone]
        _add(sums[gone], sums[kept])
        _add(times[gone], times[kept])
        weigh(kept)
        for a in range(count):
            apart[a, gone] = np.inf
            if clusters[a] == gone:
                clusters[a] = kept
            elif clusters[a] == a and a != kept:
                measure(a, kept)
    return clusters


@kernel()
def _closest_pair(apart: np.ndarray, clusters: np.ndarray) -> tuple[int, int]:
    pair, least = (0, 0), np.inf
    for a in range(len(apart)):
        if clusters[a] == a:
            for b in range(a + 1, len(apart)):
                if apart[a, b] < least:
                    pair, least = (a, b), apart[a, b]
    return pair


@kernel()
def _add(row: np.ndarray, total: np.ndarray) -> None:
    for i in range(len(row)):
        total[i] += row[i]


@kernel()
def best_path(rows: np.ndarray, voices: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Viterbi's choice among unit `voices` for each row, with the cost of a change before each."""
    scores = np.zeros(len(voices))
    leaders = np.zeros(len(rows) + 1, np.int64)
    changed = np.zeros((len(rows), len(voices)), np.bool_)
    for row in range(len(rows)):
        offered, leader = scores[leaders[row]] - costs[row], 0
        for voice in range(len(voices)):
            changed[row, voice] = offered > scores[voice]
            scores[voice] = max(offered, scores[voice]) + _dot(rows[row], voices[voice])
            if scores[voice] > scores[leader]:
                leader = voice
        leaders[row + 1] = leader
    path, voice = np.empty(len(rows), np.int64), leaders[-1]
    for row in range(len(rows) - 1, -1, -1):
        path[row] = voice
        if changed[row, voice]:
            voice = leaders[row]
    return path


@kernel()
def change_curve(rows: np.ndarray, window: int) -> np.ndarray:
    """The cosine distance between the `window` rows before each row, and those from it on."""
    curve, sides = np.zeros(len(rows)), np.zeros((2, rows.shape[1]), np.float32)
    for row in range(1, len(rows)):
        sides.fill(0)
        for other in range(max(0, row - window), min(len(rows), row + window)):
            _add(rows[other], sides[int(other >= row)])
        curve[row] = 1 - cosine(sides[0], sides[1])
    return curve
