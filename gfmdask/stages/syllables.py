"""The tier `syllables`."""

from gfmdask.analysis.schema import Tier, Variable
from gfmdask.analysis.tiers.syllables import find_syllables
from gfmdask.settings.syllables import SyllableSettings
from gfmdask.stages.stage import Stage

SYLLABLES = Stage(
    name="syllables",
    version=1,
    reads=("mel", "speech"),
    settings=SyllableSettings,
    tier=Tier((Variable("nucleus", ("segment",), "float64", "s", "Time of its vowel's middle"),)),
    compute=lambda inputs, settings: find_syllables(inputs, inputs.tiers["speech"], settings),
    core_seconds=0.5,
    rows_a_second=4,
)
