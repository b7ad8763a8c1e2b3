"""Options of `fit_ggd`."""

from typing import Literal

from pydantic import Field

from gfmdask.settings.section import Section


class GgdSettings(Section):
    method: Literal["profile", "newton", "sise", "hessian", "optimize", "online"] = "profile"
    """The estimator: `profile`, `newton`, `sise`, `hessian`, `optimize` or `online`."""
    optimizer: Literal["trust-region", "quasi-newton", "nelder-mead"] = "trust-region"
    """For `optimize`: which of SciPy's minimisers."""
    forgetting: float = Field(0.0004, gt=0, le=0.1)
    """For `online`: ζ, the weight of each new sample. The memory is 1/ζ samples."""
    learning_rate: float = Field(0.001, gt=0, le=0.1)
    """For `online`: μ, the step in log γ for a unit of gradient."""
