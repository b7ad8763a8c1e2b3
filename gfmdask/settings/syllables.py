"""Settings of the tier `syllables`."""

from pydantic import Field

from gfmdask.settings.section import Section


class SyllableSettings(Section):
    sensitivity: float = Field(1.0, ge=1e-3, le=1e3)
    """Higher finds more syllables: fainter vowels, and two vowels with less of a dip between."""
