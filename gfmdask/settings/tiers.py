"""Settings of the segmenter, and the tiers that are settings of it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from gfmdask.settings.section import Section

MOST_STEPS = 1000  # In a tier's window, on which its memory depends.

# Each is declared once, so that a tier need only give its own default.
Sensitivity = Annotated[
    float, Field(ge=1e-3, le=1e3, description="Higher finds more boundaries: divides the penalty.")
]
CostName = Annotated[
    Literal["ggd", "scale", "gaussian"],
    Field(
        description="A segment's model: a GΓD for each feature, a GΓD of which only the scale "
        "changes, or one Gaussian with full covariance."
    ),
]
SearchName = Annotated[
    Literal["partition", "distbic"],
    Field(description="Keep the best subset of candidates, or those with ΔBIC > 0 in one sweep."),
]
Window = Annotated[
    float,
    Field(gt=0, le=1e4, description="The length of each of the GLRT's two windows, in seconds."),
]
Smoothing = Annotated[
    float, Field(ge=0, le=1, description="The half-width of the curve's low-pass, in windows.")
]
Prominence = Annotated[
    float,
    Field(ge=0, le=10, description="How far a peak of the distance must stand out to be tried."),
]
Context = Annotated[
    float,
    Field(
        ge=0,
        le=20,
        description="The windows on each side in which a boundary is placed and must earn its "
        "penalty again; 0 leaves it as the search found it.",
    ),
]
Shortest = Annotated[
    float,
    Field(
        ge=0, le=1e5, description="The least length of a segment, in seconds; 0 is half a window."
    ),
]
Penalty = Annotated[
    float, Field(gt=0, le=1e3, description="The price of a boundary, as a multiple of the BIC's.")
]
Reward = Annotated[
    float,
    Field(ge=0, le=1e3, description="The partition's discount on it, for a unit of prominence."),
]
Spread = Annotated[
    float,
    Field(
        ge=1e-3,
        le=10,
        description="The least deviation in a segment: of log|x| (ggd) or of x (gaussian).",
    ),
]
FeatureName = Annotated[
    Literal["bands", "cepstra"], Field(description="The stored features that the tier reads.")
]
Count = Annotated[int, Field(ge=1, le=20, description="How many features, from the lowest.")]
Step = Annotated[
    float, Field(ge=0.005, le=1, description="Seconds between the places that a boundary may take.")
]


class SegmenterSettings(Section):
    """On a caller's own features, a row stands for a second."""

    sensitivity: Sensitivity = 1.0
    cost: CostName = "ggd"
    search: SearchName = "partition"
    window: Window = 50
    smoothing: Smoothing = 0.3
    prominence: Prominence = 0.03
    context: Context = 10
    shortest: Shortest = 0
    penalty: Penalty = 1.2
    reward: Reward = 0
    spread: Spread = 0.01


class TierSettings(SegmenterSettings):
    """The segmenter on stored features."""

    features: FeatureName
    count: Count
    step: Step
    smoothing: Smoothing = 0
    prominence: Prominence = 0

    @model_validator(mode="after")
    def _window_fits(self) -> Self:
        if self.window > MOST_STEPS * self.step:
            raise ValueError(f"window must be at most {MOST_STEPS:,} steps of {self.step:g} s")
        return self


class PhoneSettings(TierSettings):
    """The tier `phones`."""

    features: FeatureName = "bands"
    count: Count = 20
    step: Step = 0.005
    cost: CostName = "scale"
    window: Window = 0.025
    context: Context = 3
    shortest: Shortest = 0.01
    penalty: Penalty = 1.2
    reward: Reward = 7


class ChangeSettings(TierSettings):
    """The tier `changes`: of speaker or of scene."""

    features: FeatureName = "cepstra"
    count: Count = 20
    step: Step = 0.1
    cost: CostName = "gaussian"
    window: Window = 1.5
    context: Context = 6
    shortest: Shortest = 1
    penalty: Penalty = 1.45
    spread: Spread = 0.45
