"""What runs and the functions in memory share: feeding streams, and the columns of a batch."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gfmdask.analysis.schema import SPAN_COLUMNS, Schema, Tier, Variable
from gfmdask.stages.stage import CHANNELS, Batch, Stage, Stream


class Streams:
    """Feeds one recording to several stages. One that raises an error drops out alone."""

    def __init__(
        self,
        stages: Iterable[Stage],
        schemas: Mapping[str, Schema],
        sections: Mapping[str, Any],
        rate: float,
    ) -> None:
        self.errors: dict[str, Exception] = {}
        self._schemas, self._sections, self._rate = schemas, sections, rate
        self._sharing: dict[Any, list[str]] = defaultdict(list)
        self._started: dict[Any, Stream] = {}
        for stage in stages:
            self._sharing[stage.stream].append(stage.name)

    def feed(
        self, mixed: np.ndarray, channels: np.ndarray, *, last: bool
    ) -> Iterator[tuple[str, Batch]]:
        """Each batch that these samples complete, with the name of its stage."""
        for start, names in list(self._sharing.items()):
            samples = channels if CHANNELS in self._schemas[names[0]].reads else mixed
            try:
                batches = list(self._stream(start, names).feed(samples, last=last))
            except Exception as error:
                self.errors |= dict.fromkeys(self._sharing.pop(start), error)
            else:
                yield from ((name, batch) for batch in batches for name in names)

    def _stream(self, start: Any, names: list[str]) -> Stream:
        if start not in self._started:
            frames = filter(None, (self._schemas[name].frames for name in names))
            wanted = [variable.name for each in frames for variable in each.variables]
            self._started[start] = start(self._rate, self._sections.get(names[0]), wanted)
        return self._started[start]


def tier_columns(tier: Tier) -> tuple[Variable, ...]:
    """All that a batch of the tier's rows holds."""
    return (*SPAN_COLUMNS, *tier.columns, *_by_segment(tier.boundaries))


@functools.cache
def _by_segment(boundaries: tuple[Variable, ...]) -> tuple[Variable, ...]:
    return tuple(replace(each, dims=("segment",)) for each in boundaries)
