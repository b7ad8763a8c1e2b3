"""The built-in stages. Each comes after those that it reads."""

from gfmdask.stages import changes, features, gfm, spectrogram, speech, syllables, tracks

_IN_ORDER = (
    features.BANDS,
    features.MEL,
    spectrogram.SPECTROGRAM,
    gfm.GFM,
    tracks.TRACKS,
    changes.PHONES,
    speech.SPEECH,
    changes.CHANGES,
    syllables.SYLLABLES,
)
STAGES = {stage.name: stage for stage in _IN_ORDER}
TIERS = tuple(stage.name for stage in _IN_ORDER if stage.tier)
