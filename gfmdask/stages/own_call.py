"""Call a user's function on one recording."""

import functools
import itertools
import math
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import soxr

from gfmdask.analysis.features.stream import PERIOD
from gfmdask.analysis.schema import Tier
from gfmdask.stages import answers
from gfmdask.stages.stage import Batch, Inputs

Gives = Literal["track", "tier", "measure"]
_LOADING = threading.Lock()  # A worker may have several threads.


@dataclass
class Call:
    """Calls the function with what it asks for, and checks what it gives."""

    function: Callable[..., Any]
    name: str
    gives: Gives
    tier: Tier
    wanted: list[str]
    rate: int | None
    block: float | None
    load_model: Callable[[], Any] | None

    @functools.cached_property
    def _model(self) -> Any:
        return self.load_model and self.load_model()

    def __call__(self, inputs: Inputs, settings: Mapping[str, Any] | None) -> Iterator[Batch]:
        frames, offset = int(inputs.duration / PERIOD + 1e-9) + 1, 0.0
        for samples, last in self._blocks(inputs):
            length = inputs.duration - offset if last else self._block_seconds
            given = {each: self._argument(each, inputs, samples) for each in self.wanted}
            answer = self.function(**given, **(settings or {}))
            if self.gives == "track":
                stop = frames if last else round((offset + length) / PERIOD)
                yield {self.name: answers.track(answer, stop - round(offset / PERIOD))}
            elif self.gives == "tier":
                yield answers.rows(answer, self.tier, offset)
            else:
                yield {self.name: answers.measure(answer)}
            offset += length

    @property
    def _block_seconds(self) -> float:
        """Whole seconds, so that each block starts on a frame and on a sample at any rate."""
        return math.ceil(self.block) if self.block else math.inf

    def _blocks(self, inputs: Inputs) -> Iterator[tuple[np.ndarray | None, bool]]:
        """The samples of each block, and whether it is the last."""
        if "samples" not in self.wanted:
            yield None, True
            return
        rate = self.rate or inputs.rate
        size, held, count = self._block_seconds * rate, [], 0
        for piece in _resampled(inputs, rate):
            held.append(piece)
            count += len(piece)
            while count > size:
                samples, rest = np.split(np.concatenate(held), [int(size)])
                held, count = [rest], len(rest)
                yield samples, False
        yield np.concatenate(held), True

    def _argument(self, name: str, inputs: Inputs, samples: np.ndarray | None) -> Any:
        import pandas as pd

        match name:
            case "samples":
                return samples
            case "rate":
                return self.rate or int(inputs.rate)
            case "model":
                with _LOADING:
                    return self._model
            case "duration" | "recording":
                return getattr(inputs, name)
        if name in inputs.tiers:
            return pd.DataFrame({**inputs.tiers[name], "label": list(inputs.tiers[name]["label"])})
        return inputs.arrays[name][:] if name in inputs.arrays else inputs.measures[name]


def _resampled(inputs: Inputs, rate: float) -> Iterator[np.ndarray]:
    if rate == inputs.rate:
        return inputs.samples()
    resampler = soxr.ResampleStream(inputs.rate, rate, 1)
    pieces = itertools.chain(inputs.samples(), [np.empty(0, np.float32)])
    return (resampler.resample_chunk(piece, last=not len(piece)) for piece in pieces)
