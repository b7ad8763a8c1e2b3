"""The stage `quality`, and the levels that it reads."""

from collections.abc import Iterator

import numpy as np

from gfmdask.analysis.features.stream import PERIOD
from gfmdask.analysis.frame_times import first_frames
from gfmdask.analysis.quality.levels import LEVELS, MOST_CHANNELS, LevelStream
from gfmdask.analysis.quality.noise import BACKGROUND, CELL, noise_under_speech
from gfmdask.analysis.quality.spans import QUALITY, Totals
from gfmdask.analysis.schema import Frames
from gfmdask.analysis.speakers.steps import marked
from gfmdask.analysis.speakers.turns import speech_spans
from gfmdask.analysis.tiers.speech import music_frames
from gfmdask.stages.features import FEATURES
from gfmdask.stages.stage import CHANNELS, Batch, Inputs, Stage

BLOCK = 150 * CELL  # In frames.
_SIZES = {"channel": MOST_CHANNELS}


def _judge(inputs: Inputs, _: None) -> Iterator[Batch]:
    """The noise and the music in each block of frames, and then the recording's measures."""
    power = inputs.arrays["channel_power"]
    spans = first_frames(speech_spans(inputs.tiers["speech"]), PERIOD)
    speech, totals = marked(spans, len(power)), Totals(np.array([0]), np.array([len(power)]))
    for start in range(0, len(power), BLOCK):
        stop = min(start + BLOCK, len(power))
        background = {
            "noise_power": noise_under_speech(power, speech, start, stop),
            "has_music": _music(inputs, start, stop),
        }
        levels = {each.name: inputs.arrays[each.name][start:stop] for each in LEVELS}
        totals.add(start, levels | background)
        yield background
    yield {name: float(values[0]) for name, values in totals.quality().items()}


def _music(inputs: Inputs, start: int, stop: int) -> np.ndarray:
    """The network need not run again where the tier `speech` says that there is none."""
    tier, low, high = inputs.tiers["speech"], (start - 1) * PERIOD, stop * PERIOD
    shares = tier.get("music", np.nan)  # Its first version has no such column.
    if ((tier["end"] > low) & (tier["start"] < high) & (shares != 0)).any():
        return music_frames(inputs, start, stop)
    return np.zeros(stop - start, bool)


LEVELS_STAGE = Stage(
    name="levels",
    version=1,
    reads=(CHANNELS,),
    frames=Frames(FEATURES, LEVELS, _SIZES),
    stream=lambda rate, *_: LevelStream(rate),
    switch=FEATURES,
    core_seconds=0.3,
)
QUALITY_STAGE = Stage(
    name="quality",
    version=1,
    reads=("levels", "mel", "speech"),
    frames=Frames("quality", BACKGROUND, _SIZES),
    measures=QUALITY,
    compute=_judge,
    core_seconds=0.4,
)
