"""Settings of how audio is read."""

from typing import Any, Literal

from pydantic import field_validator

from gfmdask.settings.section import Section

MOST_CHANNELS = 128


class AudioSettings(Section):
    channels: Literal["mix", "split"] | int = "mix"
    """What to analyse: "mix" for the mean of the channels, "split" for each channel as a
    recording of its own, or one channel's number, counted from 1."""

    @field_validator("channels", mode="before")
    @classmethod
    def _word_or_number(cls, value: Any) -> str | int:
        text = str(value).strip().lower()
        if text in ("mix", "split"):
            return text
        if not text.isdecimal() or not 1 <= int(text) <= MOST_CHANNELS:
            raise ValueError(
                f'must be "mix", "split" or a channel, counted from 1 (up to {MOST_CHANNELS})'
            )
        return int(text)
