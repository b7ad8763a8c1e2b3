"""How well a low band repeats at each lag, with a frame in each lane."""

import numpy as np

from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import (
    WIDTH,
    Lanes,
    Pointer,
    advanced,
    load,
    pointer,
    spread,
    sqrt,
    store,
)

RATE, HOP = 8000, 80
CELL = HOP // 2  # Samples whose products are summed once, for all the windows that hold them.
CELLS = 10  # In the longest window.
STRIDE = 2  # The band ends under 2 kHz, so every second product is enough.
# Frames at once, and with the hops that their windows add. Few rows of an odd number of vectors
# share a place in the processor's cache.
BATCH, ROW = 8 * WIDTH, 9 * WIDTH
FILTERED_AT_ONCE = 4 * WIDTH
TINY = 1e-30


@kernel()
def apply_taps(source: Pointer, taps: Pointer, length: int, out: Pointer, count: int) -> None:
    """`np.correlate`, with `count` rounded up to a multiple of `FILTERED_AT_ONCE`."""
    for i in range(0, count, FILTERED_AT_ONCE):
        a = b = c = d = spread(0)
        for k in range(length):
            a += taps[k] * load(source, i + k)
            b += taps[k] * load(source, i + k + WIDTH)
            c += taps[k] * load(source, i + k + 2 * WIDTH)
            d += taps[k] * load(source, i + k + 3 * WIDTH)
        store(out, i, a)
        store(out, i + WIDTH, b)
        store(out, i + 2 * WIDTH, c)
        store(out, i + 3 * WIDTH, d)


def filtered(samples: np.ndarray, taps: np.ndarray, before: int, after: int) -> np.ndarray:
    """`samples` through a centred filter, going on for so many samples past each end."""
    count = before + len(samples) + after
    padded = np.zeros(count + len(taps) + FILTERED_AT_ONCE, np.float32)
    padded[before + len(taps) // 2 :][: len(samples)] = samples
    _filter_in_place(padded, taps, count)
    return padded[:count]


@kernel()
def _filter_in_place(samples: np.ndarray, taps: np.ndarray, count: int) -> None:
    apply_taps(pointer(samples), pointer(taps), len(taps), pointer(samples), count)


def margin(lags: int) -> int:
    """The samples that `correlations` reads before its first frame's centre."""
    return CELLS // 2 * CELL + lags // 2 + 1


def correlations(samples: np.ndarray, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Normalised cross-correlations over (lag, frame) and the power, for `BATCH` frames.

    At every lag, the two stretches lie evenly about the frame's centre. `windows` has weights over
    (lag, cell). `samples` must go on for `ROW` hops and two margins.
    """
    out = np.empty((len(windows) + 1, BATCH), np.float32)
    _correlate(samples, windows, np.empty((3, HOP + len(windows) + 2, ROW), np.float32), out)
    return out[:-1], out[-1]


@kernel()
def _correlate(
    samples: np.ndarray, windows: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    """The last row of `out` gets the power."""
    lags, reach, size = len(windows), len(windows) // 2 + 1, scratch.shape[1] * ROW
    x = pointer(scratch)
    squares, products = advanced(x, size), advanced(x, 2 * size)
    for j in range(HOP + 2 * reach):  # Row j has each frame's sample j.
        for i in range(ROW):
            x[j * ROW + i] = pointer(samples)[j + i * HOP]
    for j in range(0, (CELL + 2 * reach) * ROW, ROW):
        _sum_cells(advanced(x, j), advanced(x, j), advanced(squares, j))
    for lag in range(lags):
        earlier, later = (reach - lag // 2) * ROW, (reach - lag // 2 + lag) * ROW
        for j in range(0, HOP * ROW, CELL * ROW):
            _sum_cells(advanced(x, earlier + j), advanced(x, later + j), advanced(products, j))
        weights = advanced(pointer(windows), lag * CELLS)
        for i in range(0, BATCH, WIDTH):
            shared = _sum_window(products, i, weights)
            before = _sum_window(squares, earlier + i, weights)
            after = _sum_window(squares, later + i, weights)
            store(pointer(out), lag * BATCH + i, shared / (sqrt(before) * sqrt(after) + TINY))
            if not lag:
                store(pointer(out), lags * BATCH + i, before)


@kernel()
def _sum_cells(a: Pointer, b: Pointer, out: Pointer) -> None:
    for i in range(0, ROW, WIDTH):
        total = spread(0)
        for t in range(0, CELL * ROW, STRIDE * ROW):
            total += load(a, t + i) * load(b, t + i)
        store(out, i, total)


@kernel(inline=True)
def _sum_window(sums: Pointer, i: int, weights: Pointer) -> Lanes:
    """The sums of a hop's two cells lie `CELL` rows apart."""
    total = spread(0)
    for hop in range(CELLS // 2):
        total += weights[2 * hop] * load(sums, i + hop)
        total += weights[2 * hop + 1] * load(sums, i + hop + CELL * ROW)
    return total
