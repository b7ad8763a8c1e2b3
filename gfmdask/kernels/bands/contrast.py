"""Band magnitudes as the ear weighs them for phones: against the loudest sound nearby."""

import numpy as np

from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import pointer


def without_dips(bands: np.ndarray, deepest: float) -> np.ndarray:
    """Dips of up to three rows, raised to the share `deepest` of the magnitude on both sides.

    So the pulses of mains buzz are not taken for phones.
    """
    out = bands.copy()
    _fill_dips(bands.ravel(), bands.shape[1], np.float32(deepest), out.ravel())
    return out


@kernel(vector=True)
def _fill_dips(bands: np.ndarray, row: int, deepest: np.float32, out: np.ndarray) -> None:
    x, y = pointer(bands), pointer(out)
    for i in range(3 * row, len(bands) - 3 * row):
        a, b, c = x[i - 3 * row], x[i - 2 * row], x[i - row]
        d, e, f = x[i + row], x[i + 2 * row], x[i + 3 * row]
        # Each four rows that hold this one have a highest value. This is the least of those.
        around = min(max(a, b, c), max(b, c, d), max(c, d, e), max(d, e, f))
        y[i] = max(x[i], deepest * around)


@kernel(vector=True)
def peak_power(bands: np.ndarray, half_width: int, decay: float, least: float) -> np.ndarray:
    """For each row, the highest mean power over 2 `half_width` + 1 rows, times `decay` a row."""
    rows, size = bands.shape
    power = np.zeros(rows + 2 * half_width)
    for i in range(rows):
        total = 0.0
        for k in range(size):
            total += np.float64(bands[i, k]) ** 2
        power[i + half_width] = total / (size * (2 * half_width + 1))
    peak, held = np.empty(rows), least
    for i in range(rows):
        mean = 0.0
        for j in range(2 * half_width + 1):
            mean += power[i + j]
        held = peak[i] = max(mean, least, decay * held)
    for i in range(rows - 2, -1, -1):
        peak[i] = max(peak[i], decay * peak[i + 1])
    return peak


@kernel(vector=True)
def contrast(bands: np.ndarray, floor: np.ndarray, flattening: float) -> np.ndarray:
    """√(1 + power / floor), divided by the row's geometric mean to the power `flattening`."""
    rows, size = bands.shape
    out = np.empty((rows, size))
    for i in range(rows):
        scale, product = 1 / floor[i], 1.0
        for k in range(size):
            out[i, k] = np.sqrt(1 + np.float64(bands[i, k]) ** 2 * scale)
            product *= out[i, k]
        factor = np.exp(np.log(product) * -flattening / size)
        for k in range(size):
            out[i, k] *= factor
    return out
