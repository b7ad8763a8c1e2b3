"""A cost: how well one distribution explains a stretch of features, judged from sums."""

import numpy as np

from gfmdask.kernels.segment import costs
from gfmdask.kernels.segment.curve import window_sums
from gfmdask.kernels.segment.searches import bic_penalty

LEAST_MAGNITUDE = 1e-15
FREE_SPREAD = 0.01  # The least spread of a GΓD that only describes a segment, and cuts none.


class Cost:
    """A model of `size` features: "ggd", "scale" or "gaussian".

    `spread` is the least deviation of x under the Gaussian, and of log|x| under the GΓD. For
    features of unknown scale and offset, give all their rows as `sample`.
    """

    def __init__(
        self, name: str, size: int, spread: float, sample: np.ndarray | None = None
    ) -> None:
        kind, self.parameters_each, own_columns = {
            "ggd": (costs.GGD, 3.0, 0),
            "scale": (costs.SCALE, 1.0, size),
            "gaussian": (costs.GAUSSIAN, (size + 3) / 2, size * (size + 3) // 2),
        }[name]
        self.size, self.columns = size, 1 + own_columns + 4 * size
        self._needed = 1 + own_columns if own_columns else self.columns
        least, centre, scale = np.full(size, LEAST_MAGNITUDE), np.zeros(size), np.ones(size)
        if sample is not None and len(sample):
            least = np.min(abs(sample), axis=0, where=sample != 0, initial=np.inf) / 2
            least = np.where(least < np.inf, np.maximum(least, 1e-100), 1.0)
            centre, scale = sample.mean(axis=0), np.maximum(sample.std(axis=0), 1e-12 * least)
        shapes = costs.shape_table(spread if name == "ggd" else FREE_SPREAD)
        self.model = costs.Model(kind, shapes, least, centre, (spread * scale) ** 2)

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

    def needed(self, sums: np.ndarray) -> np.ndarray:
        """Without the columns that only `fit` reads."""
        return np.ascontiguousarray(sums[:, : self._needed])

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

    def penalty(self, rows: float) -> float:
        """The BIC's price of a boundary between two segments that have `rows` rows in all."""
        return self.size * bic_penalty(float(rows), self.parameters_each)

    def fit(self, sums: np.ndarray) -> dict[str, np.ndarray]:
        """The GΓD's `eta`, `beta` and `gamma` over rows and features, whatever the cost."""
        fits = costs.fit_parameters(self.model, sums)
        return dict(zip(("eta", "beta", "gamma"), fits, strict=True))
