"""The study of changes between Gaussian, Gamma and Laplacian data in Winebarger's report.

python jobs/distbic_changes.py [PICTURE.png]

The report gives only the outline. Here each feature has a variance of 1 in every segment, before
its parameters are perturbed, so that it is chiefly the shape that changes.
"""

import sys

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

import gfmdask
from gfmdask.analysis.scoring import BoundaryCounts, count_boundaries
from gfmdask.analysis.segmenting.segmenter import low_passed

# η and γ. Each follows each other once.
GAUSSIAN, GAMMA, LAPLACIAN = (0.5, 2), (0.5, 1), (1, 1)
ORDER = (GAUSSIAN, GAMMA, LAPLACIAN, GAUSSIAN, LAPLACIAN, GAMMA, GAUSSIAN)
# The report's statistical window is both of ours. Its segments are up to six such windows long.
LENGTHS = {275: 825, 60: 360, 30: 180}
DIMENSIONS, TRIALS, PERTURBATION, SMOOTHING = (1, 10), 30, 0.2, 0.5
SEARCHES = ("distbic", "partition")


def draw_features(rng: np.random.Generator, length: int, dimensions: int) -> np.ndarray:
    segments = []
    for eta, gamma in ORDER:
        scale = (special.gamma(eta) / special.gamma(eta + 2 / gamma)) ** 0.5
        factors = rng.uniform(1 - PERTURBATION, 1 + PERTURBATION, (3, dimensions))
        magnitudes = rng.gamma(eta * factors[0], size=(length, dimensions)) ** (
            1 / gamma / factors[1]
        )
        segments.append(scale * factors[2] * magnitudes * rng.choice([-1, 1], magnitudes.shape))
    return np.concatenate(segments)


def find(features: np.ndarray, window: int, search: str) -> np.ndarray:
    options = {"window": window // 2, "search": search, "smoothing": SMOOTHING, "penalty": 1}
    return gfmdask.segment_features(features, **options).start.values[1:]


def f1(trials: list[np.ndarray], window: int, search: str) -> float:
    """A change counts as found within half of the report's window."""
    changes = LENGTHS[window] * np.arange(1, len(ORDER))
    spans, covered = np.column_stack([changes, changes]), np.array([[0, len(trials[0])]])
    counts = (count_boundaries(spans, find(x, window, search), covered, window / 2) for x in trials)
    return sum(counts, BoundaryCounts()).merit


def draw(panel: Axes, features: np.ndarray, window: int) -> None:
    curve = gfmdask.glrt(features, window=window // 2).values
    smooth = low_passed(curve, round(SMOOTHING * (window // 2)))
    found = find(features, window, "distbic")
    for change in LENGTHS[window] * np.arange(1, len(ORDER)):
        panel.axvline(change, color="0.3", linestyle=":", linewidth=0.8)
    panel.plot(curve, color="0.75", linewidth=0.5, label="GLRT")
    panel.plot(smooth, color="C0", linewidth=1, label="low-passed")
    panel.plot(found, smooth[found], "v", color="C1", label="kept by ΔBIC")
    panel.set_title(f"window {window}, {features.shape[1]}-dimensional", fontsize="medium")
    panel.margins(x=0)


def main(picture: str = "distbic-changes.png") -> None:
    rng = np.random.default_rng(0)
    figure = Figure(figsize=(10, 6), layout="constrained")
    panels = figure.subplots(len(LENGTHS), len(DIMENSIONS))
    print("| window | dimensions | F1, two passes | F1, best partition |\n|---|---|---|---|")
    for row, (window, length) in zip(panels, LENGTHS.items(), strict=True):
        for panel, dimensions in zip(row, DIMENSIONS, strict=True):
            trials = [draw_features(rng, length, dimensions) for _ in range(TRIALS)]
            draw(panel, trials[0], window)
            scores = " | ".join(f"{f1(trials, window, search):.2f}" for search in SEARCHES)
            print(f"| {window} | {dimensions} | {scores} |")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.supxlabel("row; the true changes are dotted", fontsize="medium")
    figure.supylabel("nats", fontsize="medium")
    figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    main(*sys.argv[1:])
