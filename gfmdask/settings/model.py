"""All the settings of a run."""

from collections.abc import Mapping
from typing import Any, Literal, Self, get_args

from pydantic import model_validator

from gfmdask.settings.audio import AudioSettings
from gfmdask.settings.gfm import GfmSettings
from gfmdask.settings.section import Section
from gfmdask.settings.spectrogram import SpectrogramSettings
from gfmdask.settings.speech import SpeechSettings
from gfmdask.settings.tiers import ChangeSettings, PhoneSettings

Tier = Literal["phones", "speech", "changes"]
TIERS: tuple[Tier, ...] = get_args(Tier)

# The sections on which each stage's results depend.
STAGES: dict[str, tuple[str, ...]] = {
    "features": ("audio",),
    "spectrogram": ("audio", "spectrogram"),
    "gfm": ("audio", "spectrogram", "gfm"),
    **{tier: ("audio", tier) for tier in TIERS},
}
FROM_AUDIO = frozenset({"features", "spectrogram"})  # The other stages read the store.


class Settings(Section):
    """What a result depends on, besides the audio. A store keeps these."""

    audio: AudioSettings = AudioSettings()
    spectrogram: SpectrogramSettings = SpectrogramSettings()
    gfm: GfmSettings = GfmSettings()
    phones: PhoneSettings = PhoneSettings()
    speech: SpeechSettings = SpeechSettings()
    changes: ChangeSettings = ChangeSettings()

    def updated(self, changes: Mapping[str, Any]) -> Self:
        return self.checked(merged(self.model_dump(), changes))


class Outputs(Section):
    """What a run adds to a store. What the store already holds is kept up to date too."""

    spectrogram: bool | None = None
    """Keep the spectrogram. By default yes, unless the store was made without it."""
    gfm: bool | None = None
    """Fit the mixtures. By default yes, if the spectrogram is kept."""
    tiers: tuple[Tier, ...] = TIERS
    """The tiers of segments to find."""

    @model_validator(mode="after")
    def _gfm_needs_spectrogram(self) -> Self:
        if self.gfm and self.spectrogram is False:
            raise ValueError("the GFM is fitted to the stored spectrogram, so it needs one")
        return self


class Request(Settings):
    """What a settings file may hold."""

    outputs: Outputs = Outputs()


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`changes` over `base`, table by table."""
    result = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = merged(base[key], value) if nested else value
    return result
