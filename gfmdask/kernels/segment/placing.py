"""The last step: a second look at each boundary, between its neighbours."""

import numpy as np

from gfmdask.kernels.jit import kernel
from gfmdask.kernels.segment.costs import Model, log_likelihoods
from gfmdask.kernels.segment.curve import accumulate

TEMPERATURE = 0.5  # Nats a feature: places that come this near to the best share its weight.


@kernel()
def place_cuts(
    model: Model,
    rows: np.ndarray,
    bonus: np.ndarray,
    edges: np.ndarray,
    context: int,
    reach: int,
    shortest: int,
) -> tuple[np.ndarray, np.ndarray]:
    """For each edge but the outer two: its expected place, and the gain from a cut there.

    The evidence is the `context` rows on each side, as far as the next edges. A cut moves at most
    `reach` rows, and never so far that two could come closer than `shortest`. A row's
    `bonus` draws a cut to it.
    """
    places, gains = edges[1:-1].copy(), np.zeros(len(edges) - 2)
    sums = np.empty((4 * reach + 3, rows.shape[1]))
    for i in range(len(places)):
        before, at, after = edges[i], edges[i + 1], edges[i + 2]
        low = at - max(0, min(reach, (at - before - shortest) // 2))
        high = at + max(0, min(reach, (after - at - shortest) // 2))
        tried = high - low + 1
        start, stop = max(before, at - context), min(after, at + context)
        _split_sums(rows[start:stop], low - start, tried, sums[: 2 * tried + 1])
        fits = log_likelihoods(model, sums[: 2 * tried + 1])
        for j in range(tried):
            fits[j] += fits[tried + j] - fits[-1] + bonus[low + j]
        best = _expected_index(fits[:tried], TEMPERATURE * len(model.least))
        places[i], gains[i] = low + best, fits[best] - bonus[low + best]
    return places, gains


@kernel()
def _split_sums(rows: np.ndarray, first: int, tried: int, sums: np.ndarray) -> None:
    """The sums left of each place from `first` on, then those right of each, then the whole."""
    sums.fill(0)
    for row in range(len(rows)):
        if row < first + tried - 1:
            accumulate(rows, row, sums, max(row + 1 - first, 0))
        if row >= first:
            accumulate(rows, row, sums, tried + min(row - first, tried - 1))
    for j in range(1, tried):
        accumulate(sums, j - 1, sums, j)
        accumulate(sums, 2 * tried - j, sums, 2 * tried - j - 1)
    accumulate(sums, 0, sums, 2 * tried)
    accumulate(sums, tried, sums, 2 * tried)


@kernel()
def _expected_index(gains: np.ndarray, temperature: float) -> int:
    most = gains[0]
    for gain in gains:
        most = max(most, gain)
    mass = moment = 0.0
    for j in range(len(gains)):
        weight = np.exp((gains[j] - most) / temperature)
        mass, moment = mass + weight, moment + j * weight
    return round(moment / mass)
