"""The tier `utterances`. Its rows keep their quality, so that a filter on it reads no frames."""

from collections.abc import Iterator
from dataclasses import replace

from gfmdask.analysis.features.stream import PERIOD
from gfmdask.analysis.frame_times import span_frames
from gfmdask.analysis.quality.spans import QUALITY, span_quality
from gfmdask.analysis.schema import Tier
from gfmdask.analysis.speakers.turns import CHANNEL
from gfmdask.analysis.speakers.utterances import find_utterances
from gfmdask.settings.speakers import UtteranceSettings
from gfmdask.stages.stage import Batch, Inputs, Stage


def _find(inputs: Inputs, settings: UtteranceSettings) -> Iterator[Batch]:
    rows = find_utterances(inputs, inputs.tiers["speakers"], settings)
    frames = span_frames(rows["start"], rows["end"], PERIOD, len(inputs.arrays["level"]))
    yield rows | span_quality(inputs.arrays, *frames, rows["channel"])


UTTERANCES = Stage(
    name="utterances",
    version=1,
    reads=("mel", "levels", "quality", "speakers"),
    settings=UtteranceSettings,
    tier=Tier((CHANNEL, *(replace(each, dims=("segment",)) for each in QUALITY))),
    compute=_find,
    core_seconds=0.1,
    rows_a_second=0.2,
)
