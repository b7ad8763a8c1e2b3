"""The tier `speech`."""

from gfmdask.analysis.features.bands import COARSE_BANDS
from gfmdask.analysis.schema import Tier
from gfmdask.analysis.segmenting.descriptions import BOUNDARY_COLUMNS, GGD_COLUMNS
from gfmdask.analysis.tiers.speech import SPEECH_COLUMNS, find_speech
from gfmdask.settings.speech import SpeechSettings
from gfmdask.stages.stage import Stage

SPEECH = Stage(
    name="speech",
    version=2,
    reads=("mel",),
    settings=SpeechSettings,
    tier=Tier(
        (*SPEECH_COLUMNS, *GGD_COLUMNS),
        {"feature": COARSE_BANDS},
        BOUNDARY_COLUMNS,
        pause="nonspeech",
    ),
    compute=find_speech,
    core_seconds=0.5,
    rows_a_second=0.5,
)
