"""Settings of the segmenter, and the tiers that are settings of it."""

from typing import Annotated, Literal

from pydantic import Field

from gfmdask.settings.section import Section

# Each is declared once, so that a tier need only give its own default.
Sensitivity = Annotated[
    float, Field(ge=1e-3, le=1e3, description="Higher finds more boundaries: divides the penalty.")
]
CostName = Annotated[
    Literal["ggd", "gaussian"],
    Field(description="A segment's model: a GΓD for each feature, or one Gaussian for them all."),
]
SearchName = Annotated[
    Literal["partition", "distbic"],
    Field(description="Keep the best subset of candidates, or those with ΔBIC > 0 in one sweep."),
]
Window = Annotated[
    float, Field(gt=0, le=1e5, description="The length of each of the GLRT's two windows.")
]
Smoothing = Annotated[
    float, Field(ge=0, le=1, description="The half-width of the curve's low-pass, in windows.")
]
Prominence = Annotated[
    float,
    Field(ge=0, le=10, description="How far a peak of the distance must stand out to be tried."),
]
Shortest = Annotated[
    float, Field(ge=0, le=1e5, description="The least length of a segment; 0 is half a window.")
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
    Field(ge=1e-3, le=10, description="The least deviation in a segment: of log|x|, or of x."),
]
FeatureName = Annotated[
    Literal["bands", "cepstra"], Field(description="The stored features that the tier reads.")
]
Count = Annotated[int, Field(ge=1, le=24, description="How many of them, from the lowest.")]
Step = Annotated[
    float, Field(ge=0.005, le=1, description="Seconds between the places that a boundary may take.")
]


class SegmenterSettings(Section):
    """Lengths are in rows of the features; in a tier, they are in seconds."""

    sensitivity: Sensitivity = 1.0
    cost: CostName = "ggd"
    search: SearchName = "partition"
    window: Window = 50
    smoothing: Smoothing = 0
    prominence: Prominence = 0.01
    shortest: Shortest = 0
    penalty: Penalty = 1.5
    reward: Reward = 0
    spread: Spread = 0.01


class TierSettings(SegmenterSettings):
    features: FeatureName
    count: Count
    step: Step


class PhoneSettings(TierSettings):
    features: FeatureName = "bands"
    count: Count = 24
    step: Step = 0.005
    window: Window = 0.02
    smoothing: Smoothing = 0
    prominence: Prominence = 0.004
    shortest: Shortest = 0.01
    penalty: Penalty = 0.67
    reward: Reward = 7
    spread: Spread = 1


class ChangeSettings(TierSettings):
    features: FeatureName = "cepstra"
    count: Count = 19
    step: Step = 0.1
    cost: CostName = "gaussian"
    window: Window = 1
    smoothing: Smoothing = 0
    prominence: Prominence = 0
    shortest: Shortest = 1
    penalty: Penalty = 2
    spread: Spread = 0.1
