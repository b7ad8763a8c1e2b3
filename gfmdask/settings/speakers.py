"""Settings of the tiers `speakers` and `utterances`."""

from typing import Self

from pydantic import Field, model_validator

from gfmdask.settings.section import Section

MOST_SPEAKERS = 100


class SpeakerSettings(Section):
    count: int = Field(0, ge=0, le=MOST_SPEAKERS)
    """The number of speakers in each recording; 0 finds it."""
    sensitivity: float = Field(1.0, ge=1e-3, le=1e3)
    """Higher finds more speakers, if their number is not given."""
    shortest_pause: float = Field(0.5, ge=0, le=10)
    """Seconds. A shorter pause does not end a turn."""
    channels: bool = True
    """Go by channel in a recording whose channels carry different talkers."""


class UtteranceSettings(Section):
    shortest: float = Field(1.0, ge=0, le=3600)
    """Seconds. A shorter utterance is left out."""
    longest: float = Field(30.0, ge=1, le=3600)
    """Seconds. Longer speech is cut in its best pause."""
    longest_pause: float = Field(1.0, ge=0, le=60)
    """Seconds. One speaker's speech is joined across a pause up to this long."""
    padding: float = Field(0.15, ge=0, le=5)
    """Seconds added at each end, but never past halfway to the speech beside it."""

    @model_validator(mode="after")
    def _lengths_fit(self) -> Self:
        if self.longest - self.shortest - 2 * self.padding < 0.1:
            raise ValueError("longest must be at least 0.1 s more than shortest and both paddings")
        return self
