"""Voice quality, from stretches of a few periods. NaN where a stretch would pass an end."""

import numpy as np

from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import advanced, pointer
from gfmdask.kernels.tracks.periods import FILTERED_AT_ONCE, apply_taps

PHASES, TAPS = 64, 16
_OFFSETS = np.arange(1 - TAPS // 2, 1 + TAPS // 2) - np.arange(PHASES)[:, None] / PHASES
# Row p reads a signal p / PHASES of a sample late.
DELAYS = (np.sinc(_OFFSETS) * np.cos(np.pi * _OFFSETS / TAPS) ** 2).astype(np.float32)
ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)


def periodic_shares(
    samples: np.ndarray, centres: np.ndarray, periods: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """The correlation of each stretch with the one a period later. All is in samples."""
    out = np.full(len(centres), np.nan)
    padded = np.pad(samples, (0, FILTERED_AT_ONCE))
    later = np.empty(int(lengths.max(initial=0)) + 2 * FILTERED_AT_ONCE, np.float32)
    _correlate(padded, centres, periods, lengths, DELAYS, later, out)
    return out


@kernel(vector=True)
def _correlate(
    samples: np.ndarray,
    centres: np.ndarray,
    periods: np.ndarray,
    lengths: np.ndarray,
    delays: np.ndarray,
    later: np.ndarray,
    out: np.ndarray,
) -> None:
    for frame in range(len(centres)):
        lag, phase = divmod(int(periods[frame] * PHASES + 0.5), PHASES)
        count = int(lengths[frame] + 0.5)
        start = centres[frame] - (count + lag) // 2
        stop = start + lag + count + 1 + TAPS // 2
        if start < TAPS // 2 or stop > len(samples) - FILTERED_AT_ONCE:
            continue
        earlier, taps = advanced(pointer(samples), start), advanced(pointer(delays), phase * TAPS)
        source = advanced(earlier, lag - TAPS // 2)
        apply_taps(source, taps, delays.shape[1], pointer(later), count + 2)
        # Sums of the earlier stretch a, the later one b and its slope g, and of their products.
        sa = sb = aa = ab = bb = ag = bg = gg = ZERO
        for i in range(count):
            a, b, g = earlier[i], later[i + 1], later[i + 2] - later[i]
            sa, sb, aa, ab, bb = sa + a, sb + b, aa + a * a, ab + a * b, bb + b * b
            ag, bg, gg = ag + a * g, bg + b * g, gg + g * g
        # Fitting the slope as well makes up for a period that is slightly off.
        own = np.float64(aa) - sa * sa / count
        shared = np.float64(ab) - sa * sb / count
        other = np.float64(bb) - sb * sb / count
        by_slope = (ag - shared / other * bg) ** 2 / (gg - bg / other * bg)
        out[frame] = np.sign(shared) * np.sqrt((shared * shared / other + by_slope) / own)


def harmonic_powers(
    samples: np.ndarray, centres: np.ndarray, periods: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """Over (harmonic, frame), the power of the first two. All is in samples.

    A Hann window of a whole number of periods lets no other harmonic through.
    """
    sums = np.full((4, len(centres)), np.nan)
    _transform(samples, centres, periods, lengths, sums)
    return 2 * (sums[::2] ** 2 + sums[1::2] ** 2) / lengths**2


@kernel(vector=True)
def _transform(
    samples: np.ndarray,
    centres: np.ndarray,
    periods: np.ndarray,
    lengths: np.ndarray,
    out: np.ndarray,
) -> None:
    for frame in range(len(centres)):
        half = int(lengths[frame] / 2)
        if not half <= centres[frame] < len(samples) - half:
            continue
        stretch = advanced(pointer(samples), centres[frame] - half)
        f0, window = np.float32(1 / periods[frame]), np.float32(1 / lengths[frame])
        real1 = imag1 = real2 = imag2 = ZERO
        for i in range(2 * half + 1):
            t = np.float32(np.int32(i - half))
            x = stretch[i] * (ONE + _cosine(t * window))
            cos, sin = _cosine(t * f0), _cosine(t * f0 - np.float32(0.25))
            real1, imag1 = real1 + x * cos, imag1 + x * sin
            real2, imag2 = real2 + x * (cos * cos - sin * sin), imag2 + x * (cos + cos) * sin
        out[0, frame], out[1, frame], out[2, frame], out[3, frame] = real1, imag1, real2, imag2


@kernel(vector=True, inline=True)
def _cosine(turns: np.float32) -> np.float32:
    """To within 1e-5, by the series of a sine. The library's cosine is not vectorised."""
    x = np.float32(2 * np.pi) * (np.float32(0.25) - abs(turns - np.floor(turns + HALF)))
    u = x * x
    tail = np.float32(1 / 120) + u * (np.float32(-1 / 5040) + u * np.float32(1 / 362_880))
    return x * (ONE + u * (np.float32(-1 / 6) + u * tail))
