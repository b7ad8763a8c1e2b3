"""Settings of the tier `speech`."""

from pydantic import Field

from gfmdask.settings.section import Section


class SpeechSettings(Section):
    sensitivity: float = Field(1.0, ge=1e-3, le=1e3)
    """Higher calls more of the time speech: it multiplies the odds that a frame is speech."""
    shortest_pause: float = Field(0.25, ge=0, le=10)
    """The shortest pause, in seconds. A shorter gap in the speech counts as speech."""
