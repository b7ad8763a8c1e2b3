"""Settings of the segmenter, and the tiers that are settings of it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from gfmdask.settings.section import Section

MOST_STEPS = 1000  # The most steps in a tier's window, since memory grows with their number.

# Each is declared once, so that a tier need only give its own default.
Sensitivity = Annotated[
    float,
    Field(ge=1e-3, le=1e3, description="Higher finds more boundaries. `penalty` is divided by it."),
]
CostName = Annotated[
    Literal["ggd", "scale", "gaussian"],
    Field(
        description="How a segment is modelled: `ggd` fits a generalized gamma distribution to "
        "each feature, `scale` fits only that distribution's scale, and `gaussian` "
        "fits one Gaussian to all the features."
    ),
]
SearchName = Annotated[
    Literal["partition", "distbic"],
    Field(
        description="How candidates become boundaries: `partition` keeps the best set of them, "
        "and `distbic` decides on each in turn, from left to right."
    ),
]
Window = Annotated[
    float,
    Field(
        gt=0,
        le=1e4,
        description="The length in seconds of the stretch that is compared on each side of a "
        "possible boundary.",
    ),
]
WindowRows = Annotated[
    float,
    Field(
        gt=0,
        le=1e4,
        description="The number of rows that are compared on each side of a possible boundary.",
    ),
]
Smoothing = Annotated[
    float,
    Field(
        ge=0,
        le=1,
        description="How far on each side the curve of change is smoothed before its peaks are "
        "sought, as a share of `window`.",
    ),
]
Prominence = Annotated[
    float,
    Field(
        ge=0,
        le=10,
        description="How far a peak in the curve of change must stand out to be a candidate.",
    ),
]
Context = Annotated[
    float,
    Field(
        ge=0,
        le=20,
        description="How far on each side to look when a boundary is given its final place and "
        "tested again, as a multiple of `window`. 0 skips that step.",
    ),
]
Shortest = Annotated[
    float,
    Field(ge=0, le=1e5, description="The shortest segment, in seconds. 0 means half of `window`."),
]
ShortestRows = Annotated[
    float,
    Field(ge=0, le=1e5, description="The shortest segment, in rows. 0 means half of `window`."),
]
Penalty = Annotated[
    float,
    Field(
        gt=0,
        le=1e3,
        description="How much evidence a boundary needs, as a multiple of what the Bayesian "
        "information criterion (BIC) asks.",
    ),
]
Reward = Annotated[
    float,
    Field(
        ge=0,
        le=1e3,
        description="Under `partition`, the share of the penalty that is waived for each unit by "
        "which a candidate's peak stands out.",
    ),
]
Spread = Annotated[
    float,
    Field(
        ge=1e-3,
        le=10,
        description="The smallest standard deviation that a segment's model may have: of the "
        "features' logarithms under `ggd`, and of the features under `gaussian`.",
    ),
]
FeatureName = Annotated[
    Literal["bands", "cepstra"],
    Field(description="What is compared: the levels in mel bands, or the cepstra."),
]
Count = Annotated[
    int, Field(ge=1, le=20, description="How many bands or cepstra are used, from the lowest up.")
]
Step = Annotated[
    float,
    Field(
        ge=0.005,
        le=1,
        description="The time in seconds between the places where a boundary may lie.",
    ),
]


class SegmenterSettings(Section):
    """The segmenter on a caller's own features, whose lengths are counted in rows."""

    sensitivity: Sensitivity = 1.0
    cost: CostName = "ggd"
    search: SearchName = "partition"
    window: WindowRows = 50
    smoothing: Smoothing = 0.3
    prominence: Prominence = 0.03
    context: Context = 10
    shortest: ShortestRows = 0
    penalty: Penalty = 1.2
    reward: Reward = 0
    spread: Spread = 0.01


class TierSettings(SegmenterSettings):
    """The segmenter on stored features."""

    features: FeatureName
    count: Count
    step: Step
    window: Window
    shortest: Shortest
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
