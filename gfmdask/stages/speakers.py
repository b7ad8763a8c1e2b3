"""The tier `speakers`."""

from collections.abc import Iterator

from gfmdask.analysis.schema import Tier
from gfmdask.analysis.speakers.turns import CHANNEL, find_turns, speech_spans
from gfmdask.settings.speakers import SpeakerSettings
from gfmdask.stages.stage import Batch, Inputs, Stage


def _find(inputs: Inputs, settings: SpeakerSettings) -> Iterator[Batch]:
    yield find_turns(inputs, speech_spans(inputs.tiers["speech"]), settings)


SPEAKERS = Stage(
    name="speakers",
    version=1,
    reads=("mel", "levels", "speech"),
    settings=SpeakerSettings,
    by_recording={"speakers": "count"},
    tier=Tier((CHANNEL,)),
    compute=_find,
    core_seconds=0.6,
    rows_a_second=0.3,
)
