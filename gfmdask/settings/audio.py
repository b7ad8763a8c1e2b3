"""Settings of how audio is read."""

from typing import Any, Literal

from pydantic import field_validator

from gfmdask.settings.section import Section

MOST_CHANNELS = 128


class AudioSettings(Section):
    channels: Literal["mix", "split"] | int = "mix"
    """What to analyse: "mix" for the mean of the channels, "split" for each channel as a
    recording of its own, or one channel's number, counted from 1."""
    sound_track: Literal["default"] | int = "default"
    """Which sound track of a video to analyse: "default" for the one that a player takes, or
    its number, counted from 1."""

    @property
    def sound_track_number(self) -> int | None:
        return None if self.sound_track == "default" else self.sound_track

    @field_validator("sound_track", mode="before")
    @classmethod
    def _default_or_number(cls, value: Any) -> str | int:
        text = str(value).strip().lower()
        if text != "default" and not (text.isdecimal() and int(text) >= 1):
            raise ValueError('must be "default" or a sound track, counted from 1')
        return text if text == "default" else int(text)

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
