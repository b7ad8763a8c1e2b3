"""The GΓD estimators beside SciPy's `gengamma.fit`."""

import functools

import numpy as np
from scipy import stats

from benchmarks.common import best_time, print_table
from gfmdask.analysis.ggd import fit_ggd

ESTIMATORS = {
    **{name: {"method": name} for name in ("profile", "newton", "hessian", "sise", "online")},
    **{
        f"optimize, {name}": {"method": "optimize", "optimizer": name}
        for name in ("trust-region", "quasi-newton", "nelder-mead")
    },
}
SCIPY_WINDOWS = 40


def draw(rows: int, size: int) -> np.ndarray:
    """Rows of Gaussian, Laplacian, Gamma and heavy-tailed samples in turn."""
    rng = np.random.default_rng(0)
    eta, gamma = np.resize([[0.5, 2], [1, 1], [0.5, 1], [3, 0.6]], (rows, 2)).T[..., None]
    return rng.gamma(eta, size=(rows, size)) ** (1 / gamma) * rng.choice([-1, 1], (rows, size))


def scipy_likelihoods(rows: np.ndarray) -> np.ndarray:
    fits = [stats.gengamma.logpdf(x, *stats.gengamma.fit(x, floc=0)) for x in abs(rows)]
    return np.mean(fits, axis=1) - np.log(2)


def main() -> None:
    long, windows = draw(8, 20_000), draw(4_000, 200)
    theirs = scipy_likelihoods(long)
    scipy_time = best_time(lambda: scipy_likelihoods(windows[:SCIPY_WINDOWS])) / SCIPY_WINDOWS
    table = [("SciPy `gengamma.fit`", "0", "", f"{scipy_time * 1e6:,.0f}", "1")]
    for name, options in ESTIMATORS.items():
        gap = (fit_ggd(long, **options).log_likelihood.values / long.shape[1] - theirs).min()
        batch = windows[:200] if options["method"] == "optimize" else windows
        fit = functools.partial(fit_ggd, batch, **options)
        seconds = best_time(fit) / len(batch)
        converged = f"{float(fit().converged.mean()):.1%}"
        speed = f"{seconds * 1e6:,.0f}", f"{scipy_time / seconds:,.0f}"
        table.append((name, f"{gap:+.0e}", converged, *speed))
    header = (
        "estimator",
        "20,000 samples: mean log-likelihood less SciPy's, worst of 8",
        "200 samples: converged",
        "µs a fit",
        "× SciPy",
    )
    print_table("GΓD estimators", header, table)


if __name__ == "__main__":
    main()
