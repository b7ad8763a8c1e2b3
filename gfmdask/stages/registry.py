"""The built-in stages. Each comes after those that it reads."""

from gfmdask.stages import (
    changes,
    features,
    gfm,
    quality,
    speakers,
    spectrogram,
    speech,
    syllables,
    tracks,
    utterances,
)

_IN_ORDER = (
    features.BANDS,
    features.MEL,
    quality.LEVELS_STAGE,
    spectrogram.SPECTROGRAM,
    gfm.GFM,
    tracks.TRACKS,
    changes.PHONES,
    speech.SPEECH,
    changes.CHANGES,
    quality.QUALITY_STAGE,
    speakers.SPEAKERS,
    syllables.SYLLABLES,
    utterances.UTTERANCES,
)
STAGES = {stage.name: stage for stage in _IN_ORDER}
TIERS = tuple(stage.name for stage in _IN_ORDER if stage.tier)
