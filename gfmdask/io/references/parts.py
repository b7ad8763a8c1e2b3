"""Labels for a whole audio file, cut down to a recording that is one channel or part of it."""

from dataclasses import replace
from typing import NamedTuple

from gfmdask.io.references.labels import Labels

_TIMIT_RATE = 16_000
_SHORTEST_TYPICAL_LABEL = 0.001  # Seconds.


class RecordingFacts(NamedTuple):
    """What labels need to know of a row of `recordings`."""

    status: str
    caveats: str
    duration: float
    rate: int
    path: str
    source_id: str
    source_channel: int
    """From 1; 0 stands for all."""
    source_offset: float

    def hears(self, labels: Labels) -> bool:
        named = labels.channels and self.source_channel
        return not named or self.source_channel - 1 in labels.channels


def in_seconds(labels: Labels, target: RecordingFacts) -> Labels:
    if not labels.in_samples or target.status != "ok":
        return labels
    # TIMIT's labels stay at 16 kHz when its audio is resampled.
    end = target.source_offset + target.duration
    own, timit = (labels.spans.max() / rate / end for rate in (target.rate, _TIMIT_RATE))
    resampled = 0.75 < timit < 1.01 and abs(timit - 1) < abs(own - 1)
    rate = _TIMIT_RATE if resampled else target.rate
    return replace(labels, spans=labels.spans / rate, in_samples=False)


def within(labels: Labels, start: float, length: float) -> Labels:
    """Those in a stretch of the audio, cut at its edges and timed from its start.

    >>> within(Labels.of("words", [(0, 1, "a"), (1, 3, "b"), (3, 4, "c")]), 2, 1).rows
    [(0.0, 1.0, 'b')]
    """
    spans = (labels.spans - start).round(9) if start else labels.spans
    starts, ends = spans.T
    inside = (starts < length) & (ends > 0) | (starts == ends) & (starts >= 0) & (ends <= length)
    texts = [labels.labels[index] for index in inside.nonzero()[0].tolist()]
    return replace(labels, spans=spans[inside].clip(0, length), labels=texts)


def fault(labels: Labels, target: RecordingFacts) -> str:
    """Why they cannot be this recording's, if so."""
    if target.status != "ok":
        return f"the recording has no results ({target.status})"
    if not len(labels.spans) or labels.name == "uem":
        return ""
    end, lengths = labels.spans.max(), labels.spans[:, 1] - labels.spans[:, 0]
    if end > 1.5 * target.duration + 1 and "cut_short" not in target.caveats:
        return (
            f"its labels run to {end:g} s, but the recording lasts {target.duration:g} s; "
            "are they for other audio, or in other units?"
        )
    if 2 * (lengths[lengths > 0] < _SHORTEST_TYPICAL_LABEL).sum() > (lengths > 0).sum():
        return "most of its labels last under a millisecond; are they in other units?"
    return ""
