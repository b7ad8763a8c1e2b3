"""A cost: how well one distribution explains a stretch of features, judged from sums."""

import numpy as np

from gfmdask.kernels.segment import costs
from gfmdask.kernels.segment.curve import window_sums

LEAST_MAGNITUDE = 1e-15


class Cost:
    """The GΓD of each of `size` features, or with `name="gaussian"` one Gaussian for them all.

    `spread` is the least deviation of log|x| under the GΓD, or of x under the Gaussian. Give the
    whole of `sample` (rows × features) for features of unknown scale and offset.
    """

    def __init__(
        self, name: str, size: int, spread: float, sample: np.ndarray | None = None
    ) -> None:
        gaussian = name == "gaussian"
        self.size = size
        self.parameters_each = (size + 3) / 2 if gaussian else 3.0
        self.columns = 1 + 4 * size + gaussian * size * (size + 3) // 2
        least, centre, scale = np.full(size, LEAST_MAGNITUDE), np.zeros(size), np.ones(size)
        if sample is not None and len(sample):
            least = np.min(abs(sample), axis=0, where=sample != 0, initial=np.inf) / 2
            least = np.where(least < np.inf, np.maximum(least, 1e-100), 1.0)
            centre, scale = sample.mean(axis=0), np.maximum(sample.std(axis=0), 1e-6 * least)
        ridge = (spread * scale) ** 2
        self.model = costs.Model(gaussian, costs.shape_table(spread), least, centre, ridge)

    def sums(
        self, values: np.ndarray, weights: np.ndarray | None = None, pool: int = 1
    ) -> np.ndarray:
        """A row of sums for each `pool` rows of `values`. Rows of sums may be added together."""
        sums = np.zeros((-(-len(values) // pool), self.columns))
        weights = (
            np.ones(len(values)) if weights is None else np.require(weights, float, ["C", "W"])
        )
        costs.add_rows(self.model, np.require(values, float, ["C", "W"]), weights, pool, sums)
        return sums

    def log_likelihood(self, sums: np.ndarray) -> np.ndarray:
        """For each row of sums, at its best parameters."""
        return costs.log_likelihoods(self.model, sums)

    def gains(self, sums: np.ndarray, apart: int = 1) -> np.ndarray:
        """L(left) + L(right) − L(both), for each row of sums and the one `apart` rows later."""
        alone = self.log_likelihood(sums)
        both = self.log_likelihood(sums[:-apart] + sums[apart:])
        return np.maximum(alone[:-apart] + alone[apart:] - both, 0)

    def glrt(self, sums: np.ndarray, window: int) -> np.ndarray:
        """The gain from a cut before each row, and after the last, with `window` rows a side."""
        return self.gains(window_sums(sums, window), window)

    def fit(self, sums: np.ndarray) -> dict[str, np.ndarray]:
        """The GΓD's `eta`, `beta` and `gamma` over rows and features, whatever the cost."""
        fits = costs.fit_parameters(self.model, sums)
        return dict(zip(("eta", "beta", "gamma"), fits, strict=True))
