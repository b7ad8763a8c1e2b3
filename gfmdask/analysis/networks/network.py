"""A stack of convolutions along time, and the file that holds its weights."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gfmdask.kernels.network.convolution import convolve, pack_weights

WEIGHTS_FOLDER = Path(__file__).parent


class Layer(NamedTuple):
    """A convolution with an odd number of taps, which takes frames beyond the ends as zero."""

    weights: np.ndarray
    """Over (output, input, tap), as in PyTorch's `Conv1d`."""
    bias: np.ndarray
    dilation: int = 1
    stride: int = 1
    relu: bool = True
    """Whether negative outputs become zero."""
    residual: bool = False
    """Whether the input is then added to the output."""


class Network:
    """Layers that run in turn, in float32."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = tuple(layers)
        self._packed = [pack_weights(layer.weights, layer.bias) for layer in layers]
        self.stride = 1
        """Output i is centred on input frame i times this."""
        self.reach = 0
        """The input frames on each side of its centre that an output depends on."""
        for layer in layers:
            self.reach += self.stride * layer.dilation * (layer.weights.shape[2] // 2)
            self.stride *= layer.stride

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """Outputs over (step, output) for inputs over (frame, input).

        A block gives exactly the whole's values if it starts at a multiple of `stride` and has
        `reach` more frames on each side.
        """
        for layer, packed in zip(self.layers, self._packed, strict=True):
            frames = np.ascontiguousarray(frames, np.float32)
            least = 0.0 if layer.relu else -np.inf
            out = convolve(frames, packed, layer.dilation, layer.stride, least)
            out = out[:, : len(layer.bias)]
            frames = np.add(out, frames, out=out) if layer.residual else out
        return frames

    def save(self, path: Path) -> None:
        """Write an .npz file, with the weights rounded to float16."""
        arrays = {
            f"{number}.{name}": value.astype(np.float16) if np.ndim(value) else value
            for number, layer in enumerate(self.layers)
            for name, value in zip(Layer._fields, map(np.asarray, layer), strict=True)
        }
        np.savez_compressed(path, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: Path) -> "Network":
        with np.load(path) as arrays:
            layers = []
            for number in range(len(arrays) // len(Layer._fields)):
                weights, bias, *options = (arrays[f"{number}.{name}"] for name in Layer._fields)
                layers.append(Layer(weights, bias, *(option.item() for option in options)))
        return cls(layers)


@functools.cache
def shipped_network(name: str) -> Network:
    """The network whose weights are in this folder as `name`.npz."""
    return Network.load(WEIGHTS_FOLDER / f"{name}.npz")
