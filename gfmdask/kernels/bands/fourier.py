"""Power in bands, by a Fourier transform that has a frame in each lane.

On the features' short windows, this takes half of the time of SciPy's transform and a filter
bank. A complex point is two vectors: its real parts, and then its imaginary parts.
"""

from typing import NamedTuple

import numpy as np

from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import WIDTH, Pointer, advanced, load, pointer, spread, store

POINT = 2 * WIDTH


class Bank(NamedTuple):
    window: np.ndarray
    """Padded with zeros to the transform's size."""
    roots: np.ndarray
    """The real and imaginary parts of exp(−2πik / size) in turn."""
    filters: np.ndarray
    spans: np.ndarray
    """For each filter, its first bin and the one after its last."""
    centre: int
    """The window's middle sample."""


def make_bank(window: np.ndarray, size: int, filters: np.ndarray) -> Bank:
    """For `filters` over (band, bin). `size` is best a power of two, or three times one."""
    roots = np.exp(-2j * np.pi * np.arange(size) / size).astype(np.complex64).view(np.float32)
    spans = np.array([np.flatnonzero(row)[[0, -1]] for row in filters]) + np.array([0, 1])
    padded = np.pad(window, (0, size - len(window))).astype(np.float32)
    return Bank(padded, roots, filters.astype(np.float32), spans, len(window) // 2)


def band_powers(samples: np.ndarray, first: int, hop: int, frames: int, bank: Bank) -> np.ndarray:
    """Over (frame, band), for windows centred on samples `first`, `first + hop`, ...

    `samples` is float32, and a window spans at most `WIDTH` hops. Beyond its ends, it is zero.
    """
    size, start = len(bank.window), first - bank.centre
    padded = np.zeros(hop * (frames + WIDTH) + size, np.float32)
    part = samples[max(start, 0) : start + len(padded)]
    padded[max(-start, 0) :][: len(part)] = part
    out = np.empty((frames + WIDTH, len(bank.filters)), np.float32)
    scratch = np.empty((2, max(size, 2 * hop), WIDTH), np.float32)
    _fill(padded, hop, bank.window, bank.roots, bank.filters, bank.spans, scratch, out)
    return out[:frames]


@kernel()
def _fill(
    samples: np.ndarray,
    hop: int,
    window: np.ndarray,
    roots: np.ndarray,
    filters: np.ndarray,
    spans: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    size = len(window)
    for frame in range(0, len(out) - WIDTH, WIDTH):
        x, y = pointer(scratch), advanced(pointer(scratch), scratch.size // 2)
        _cut(advanced(pointer(samples), frame * hop), hop, pointer(window), size, x, y)
        done = _odd_stage(y, x, size // 2, pointer(roots))
        while done < size // 2:
            _double(x, y, size // 2, done, pointer(roots))
            x, y, done = y, x, 2 * done
        _real_power(x, y, size // 2, pointer(roots))
        for band in range(len(filters)):
            total = spread(0)
            for k in range(spans[band, 0], spans[band, 1]):
                total += filters[band, k] * load(y, k * WIDTH)
            store(x, 0, total)
            for lane in range(WIDTH):
                out[frame + lane, band] = x[lane]


@kernel()
def _cut(
    samples: Pointer, hop: int, window: Pointer, size: int, rows: Pointer, out: Pointer
) -> None:
    """Window the frames. Even and odd samples become the two parts of half as many points."""
    # Row j has sample j of each hop, so that frames which overlap share the work of turning it.
    for column in range(WIDTH + (size - 1) // hop):
        for j in range(hop):
            rows[j * POINT + column] = samples[column * hop + j]
    for j in range(hop):
        for column, n in enumerate(range(j, size, hop)):
            store(out, n * WIDTH, window[n] * load(rows, j * POINT + column))


@kernel()
def _odd_stage(x: Pointer, y: Pointer, points: int, roots: Pointer) -> int:
    """Plain transforms whose length, which it returns, is the odd part of `points`."""
    stride = points & -points
    length = points // stride
    for k in range(length):
        for r in range(0, stride * POINT, POINT):
            real, imag, turn = load(x, r), load(x, r + WIDTH), 0
            for at in range(r + stride * POINT, points * POINT, stride * POINT):
                turn += k if turn + k < length else k - length
                cos, sin = roots[4 * stride * turn], roots[4 * stride * turn + 1]
                real += cos * load(x, at) - sin * load(x, at + WIDTH)
                imag += cos * load(x, at + WIDTH) + sin * load(x, at)
            store(y, k * stride * POINT + r, real)
            store(y, k * stride * POINT + r + WIDTH, imag)
    return length


@kernel()
def _double(x: Pointer, y: Pointer, points: int, length: int, roots: Pointer) -> None:
    """A step of Stockham's method, which joins transforms of `length` in pairs."""
    stride = points // (2 * length)
    for k in range(length):
        cos, sin = roots[4 * stride * k], roots[4 * stride * k + 1]
        for to in range(k * stride * POINT, (k + 1) * stride * POINT, POINT):
            even, odd = to + k * stride * POINT, to + (k + 1) * stride * POINT
            real = cos * load(x, odd) - sin * load(x, odd + WIDTH)
            imag = cos * load(x, odd + WIDTH) + sin * load(x, odd)
            even_real, even_imag = load(x, even), load(x, even + WIDTH)
            store(y, to, even_real + real)
            store(y, to + WIDTH, even_imag + imag)
            store(y, to + points * WIDTH, even_real - real)
            store(y, to + points * WIDTH + WIDTH, even_imag - imag)


@kernel()
def _real_power(x: Pointer, power: Pointer, points: int, roots: Pointer) -> None:
    """The power in bins 0 to `points` of the real signal whose samples were taken in pairs."""
    for k in range(points // 2 + 1):
        mirror = (points - k) * POINT if k else 0
        a, b = load(x, k * POINT), load(x, k * POINT + WIDTH)
        c, d = load(x, mirror), load(x, mirror + WIDTH)
        cos, sin = roots[2 * k], roots[2 * k + 1]
        real, imag = cos * (b + d) - sin * (c - a), cos * (c - a) + sin * (b + d)
        for to, sign in ((k, 0.5), (points - k, -0.5)):
            p, q = 0.5 * (a + c) + sign * real, 0.5 * (b - d) + sign * imag
            store(power, to * WIDTH, p * p + q * q)
