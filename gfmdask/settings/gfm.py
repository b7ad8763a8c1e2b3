"""Settings of the Gaussian function mixtures."""

from typing import Literal, Self

from pydantic import Field, model_validator

from gfmdask.settings.section import Section


class GfmSettings(Section):
    components: int = Field(40, ge=1, le=1024)
    """K, the most components that a frame may use."""
    penalty: float = Field(0.01, ge=0, le=1e9)
    """λ, the cost of a unit of precision, with x in units of the grid's mean spacing."""
    offset: float = Field(0.0, ge=0)
    """c, in units of power. 0 fits the logs; far above the data, it fits the values themselves."""
    price: float = Field(0.25, ge=0, le=1e9)
    """How much a component must lower the objective to be kept. On a curve with little noise less
    is asked, down to a hundredth of this."""
    target_db: float = Field(0.0, ge=0, le=100)
    """Use as few components as reach this error in dB. 0 sets no target."""
    solver: Literal["fast", "paper", "paper-squared", "em"] = "fast"
    """The default, or the paper's Algorithm 1 with weights ρ or ρ², or its EM baseline."""
    initial: Literal["peaks", "even"] = "peaks"
    """Where the components start: on the curve's peaks, or evenly spaced."""
    iterations: int = Field(100, ge=0, le=100_000)
    """The most steps in one run of the solver. 0 gives the start itself."""
    tolerance: float = Field(0.02, ge=0, le=1)
    """A frame has converged when steps change its objective by less than this share of it."""

    @model_validator(mode="after")
    def _suit_the_solver(self) -> Self:
        if self.target_db and self.solver != "fast":
            raise ValueError(f"target_db needs the solver 'fast', not {self.solver!r}")
        if self.offset and self.solver == "em":
            raise ValueError("the solver 'em' has no offset")
        return self
