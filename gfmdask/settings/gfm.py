"""Settings of the Gaussian function mixtures."""

from typing import Literal, Self

from pydantic import Field, model_validator

from gfmdask.settings.section import Section


class GfmSettings(Section):
    components: int = Field(40, ge=1, le=1024)
    """The most Gaussians that a frame may use. The paper calls it K."""
    penalty: float = Field(0.01, ge=0, le=1e9)
    """Higher favours broader Gaussians. It is the paper's λ: the cost of a unit of precision, with
    frequency counted in bins (on an uneven grid, in its mean spacing)."""
    offset: float = Field(0.0, ge=0)
    """A power that is added before logarithms are taken, so that values far under it hardly count.
    It is the paper's c. 0 fits the logarithms, and a very large one the values themselves."""
    price: float = Field(0.25, ge=0, le=1e9)
    """How much a Gaussian must improve the fit to be kept, so higher keeps fewer. On a curve with
    little noise it need improve it less, down to a hundredth of this."""
    target_db: float = Field(0.0, ge=0, le=100)
    """An error in dB, to be reached with as few Gaussians as possible. 0 sets no target."""
    solver: Literal["fast", "paper", "paper-squared", "em"] = "fast"
    """How to fit: `fast` is gfmdask's own method, `paper` and `paper-squared` are two forms of the
    paper's Algorithm 1, and `em` is its baseline, expectation-maximisation."""
    initial: Literal["peaks", "even"] = "peaks"
    """Where the Gaussians start: on the curve's `peaks`, or at `even` distances."""
    iterations: int = Field(100, ge=0, le=100_000)
    """The most steps in one run of the solver. 0 gives the start itself."""
    tolerance: float = Field(0.02, ge=0, le=1)
    """A frame has converged when steps change its misfit by less than this share of it."""

    @model_validator(mode="after")
    def _suit_the_solver(self) -> Self:
        if self.target_db and self.solver != "fast":
            raise ValueError(f"target_db needs the solver 'fast', not {self.solver!r}")
        if self.offset and self.solver == "em":
            raise ValueError("the solver 'em' has no offset")
        return self
