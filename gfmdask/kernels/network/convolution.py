"""A convolution along time. Every sum has one fixed order, wherever the frames were cut."""

import numpy as np

from gfmdask.kernels.jit import kernel
from gfmdask.kernels.lanes import WIDTH, advanced, load, maximum, pointer, store

FRAMES_AT_ONCE = 6  # Their sums take 12 of the 16 registers that AVX2 has.


def pack_weights(weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Weights over (output, input, tap) and their bias, in the order that `convolve` reads them.

    The result is over (group of outputs, term, output in the group). The first term is the bias.
    """
    terms = np.column_stack([bias, weights.transpose(0, 2, 1).reshape(len(weights), -1)])
    terms = np.pad(terms, ((0, -len(terms) % WIDTH), (0, 0)))
    return np.ascontiguousarray(terms.reshape(-1, WIDTH, terms.shape[1]).mT, np.float32)


@kernel()
def convolve(
    frames: np.ndarray, packed: np.ndarray, dilation: int, stride: int, least: float
) -> np.ndarray:
    """Outputs of at least `least`, centred on every `stride`th of the float32 `frames`.

    Frames beyond the ends are zero. There is a column for each output of each group in `packed`.
    """
    inputs, columns = frames.shape[1], len(packed) * WIDTH
    taps, count = (packed.shape[1] - 1) // inputs, -(-len(frames) // stride)
    reach, step = (taps - 1) * dilation // 2, stride * inputs
    rows = -(-count // FRAMES_AT_ONCE) * FRAMES_AT_ONCE
    padded = np.zeros((rows * stride + taps * dilation) * inputs, np.float32)
    source, target = pointer(frames), advanced(pointer(padded), reach * inputs)
    for i in range(frames.size):
        target[i] = source[i]
    out = np.empty((rows, columns), np.float32)
    for group in range(len(packed)):
        for row in range(0, rows, FRAMES_AT_ONCE):
            terms = pointer(packed[group])
            a = b = c = d = e = f = load(terms, 0)
            for tap in range(taps):
                values = pointer(padded[row * step + tap * dilation * inputs :])
                for _ in range(inputs):
                    terms = advanced(terms, WIDTH)
                    weights = load(terms, 0)
                    a += weights * values[0]
                    b += weights * values[step]
                    c += weights * values[2 * step]
                    d += weights * values[3 * step]
                    e += weights * values[4 * step]
                    f += weights * values[5 * step]
                    values = advanced(values, 1)
            for i, sums in enumerate((a, b, c, d, e, f)):
                store(pointer(out), (row + i) * columns + group * WIDTH, maximum(sums, least))
    return out[:count]
