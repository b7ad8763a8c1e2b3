"""The features, which tiers read in place of the audio. A store holds only those that are read."""

from gfmdask.analysis.features import bands
from gfmdask.analysis.features.stream import SIZES, FeatureStream
from gfmdask.analysis.schema import Frames, Variable
from gfmdask.stages.stage import AUDIO, Stage

FEATURES = "features"
"""Their group in a store, and their switch."""


def _stream(rate: float, _: None, names: list[str]) -> FeatureStream:
    return FeatureStream(rate, names)


def _feature(name: str, variables: tuple[Variable, ...], core_seconds: float) -> Stage:
    sizes = {dim: SIZES[dim] for variable in variables for dim in variable.dims[1:]}
    return Stage(
        name=name,
        version=1,
        reads=(AUDIO,),
        frames=Frames(FEATURES, variables, sizes),
        stream=_stream,
        switch=FEATURES,
        core_seconds=core_seconds,
    )


BANDS = _feature("bands", bands.BAND_VARIABLES, 0.5)
MEL = _feature("mel", bands.MEL_VARIABLES, 0.5)
