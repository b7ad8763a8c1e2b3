"""All the settings of a run: a table for the audio, one for each stage, and the outputs."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import create_model, model_validator

from gfmdask.settings.audio import AudioSettings
from gfmdask.settings.section import Section
from gfmdask.stages.registry import STAGES, TIERS


class _Tables(Section):
    audio: AudioSettings = AudioSettings()

    def updated(self, changes: Mapping[str, Any]) -> Self:
        return self.checked(merged(self.model_dump(), changes))


if TYPE_CHECKING:
    TierName = str

    class Settings(_Tables):
        def __getattr__(self, stage: str) -> Any: ...

else:
    TierName = Literal[TIERS]
    Settings = create_model(
        "Settings",
        __base__=_Tables,
        __module__=__name__,
        __doc__="What a built-in stage's results depend on, besides the audio.",
        **{
            name: (each.settings, each.settings()) for name, each in STAGES.items() if each.settings
        },
    )


class Outputs(Section):
    """What a store is to hold. A new store gets every stage, and an old one keeps its own."""

    spectrogram: bool | None = None
    """Keep the spectrogram. Without it, a new store has no GFM and no tracks."""
    gfm: bool | None = None
    """Fit the mixtures."""
    tracks: bool | None = None
    """Measure pitch, formants and the other tracks."""
    features: bool | None = None
    """Keep the features that the tiers read, so that they can be redone with no audio."""
    tiers: tuple[TierName, ...] | None = None
    """The tiers to find. Those that they need are found too."""

    @model_validator(mode="after")
    def _gfm_needs_spectrogram(self) -> Self:
        if self.gfm and self.spectrogram is False:
            raise ValueError("the GFM is fitted to the stored spectrogram, so it needs one")
        return self


class SettingsFile(Settings):
    """What a settings file may hold, besides a table for each stage of the user's own."""

    outputs: Outputs = Outputs()


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`changes` over `base`, table by table."""
    result = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = merged(base[key], value) if nested else value
    return result
