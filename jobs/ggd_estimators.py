"""The accuracy and speed of each GΓD estimator by sample size, on Gaussian samples.

python jobs/ggd_estimators.py [PICTURE.png]
"""

import sys
import time

import numpy as np
from matplotlib.figure import Figure

import gfmdask

METHODS = ("profile", "newton", "hessian", "optimize", "sise", "online")
SIZES = (10, 25, 50, 100, 200, 1_000, 5_000, 20_000)
TRUE_GAMMA = 2.0
PANELS = (
    ("Median error of γ, %", "log"),
    ("Fits that did not converge, %", "linear"),
    ("Time a fit, µs", "log"),
)


def measure(method: str, size: int) -> tuple[float, float, float]:
    """A value for each of the panels. Every method gets the same samples."""
    samples = np.random.default_rng(size).standard_normal((min(200, 1_000_000 // size), size))
    gfmdask.fit_ggd(samples[0], method=method)  # Compiles.
    start = time.process_time()
    fit = gfmdask.fit_ggd(samples, method=method)
    seconds = (time.process_time() - start) / len(samples)
    error = float(abs(fit.gamma / TRUE_GAMMA - 1).median())
    return 100 * error, 100 * float((~fit.converged).mean()), 1e6 * seconds


def main(picture: str = "ggd-estimators.png") -> None:
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    panels = figure.subplots(1, len(PANELS))
    print("method", "samples", *(title for title, _ in PANELS), sep="\t")
    for method, marker in zip(METHODS, "osx+^v", strict=True):
        results = np.array([measure(method, size) for size in SIZES])
        for size, row in zip(SIZES, results, strict=True):
            print(method, size, *row.round(1), sep="\t")
        for panel, column in zip(panels, results.T, strict=True):
            panel.plot(SIZES, column, marker=marker, fillstyle="none", linewidth=1, label=method)
    for panel, (title, scale) in zip(panels, PANELS, strict=True):
        panel.set(title=title, xlabel="Samples", xscale="log", yscale=scale)
    panels[1].legend()
    figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    main(*sys.argv[1:])
