"""Settings of the tier `speech`."""

from pydantic import Field

from gfmdask.settings.section import Section

LONGEST_PAUSE_SETTING = 10


class SpeechSettings(Section):
    sensitivity: float = Field(1.0, ge=1e-3, le=1e3)
    """Higher calls more of the time speech: weaker voicing, and more of its edges."""
    shortest_pause: float = Field(0.6, ge=0, le=LONGEST_PAUSE_SETTING)
    """Seconds. A shorter pause between two stretches of speech counts as speech."""
