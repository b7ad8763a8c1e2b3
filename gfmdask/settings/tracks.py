"""Settings of the tracks."""

from typing import Self

from pydantic import Field, model_validator

from gfmdask.settings.section import Section

PITCH_FLOOR, PITCH_CEILING = 50.0, 1000.0


class TrackSettings(Section):
    pitch_floor: float = Field(PITCH_FLOOR, ge=30, le=1500)
    """The lowest f0 to look for, in Hz."""
    pitch_ceiling: float = Field(PITCH_CEILING, ge=30, le=1500)
    """The highest f0 to look for, in Hz."""
    formant_ceiling: float | None = Field(None, ge=2500, le=10_000)
    """The frequency in Hz under which a speaker has five formants. By default it is found."""

    @model_validator(mode="after")
    def _floor_is_under_ceiling(self) -> Self:
        if self.pitch_floor >= self.pitch_ceiling:
            raise ValueError(
                f"pitch_floor ({self.pitch_floor:g}) must be under "
                f"pitch_ceiling ({self.pitch_ceiling:g})"
            )
        return self
