"""Figure 1 of Weruaga and Vía: three fits of a smooth function that is sampled unevenly.

python jobs/gfm_figure1.py [PICTURE.png]

The paper does not give its function, so this one is only like it. The last panel is gfmdask's own.
"""

import sys
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import gfmdask

# A price of 0 leaves λ as the only thing that can remove a component.
AS_PUBLISHED = {"initial": "even", "price": 0, "iterations": 300, "tolerance": 1e-4}
PANELS: dict[str, dict[str, Any]] = {
    "EM": AS_PUBLISHED | {"solver": "em"},
    "Algorithm 1, λ = 0": AS_PUBLISHED | {"solver": "paper-squared", "penalty": 0},
    "Algorithm 1, λ = 0.01": AS_PUBLISHED | {"solver": "paper-squared"},
    "Default solver, λ = 0.01": {},
}


def uneven_samples() -> xr.DataArray:
    rng = np.random.default_rng(0)
    gaps = rng.uniform(0.3, 1.7, 300) * np.exp(np.sin(np.linspace(0, 17, 300)))
    x = np.cumsum(gaps) / gaps.sum()
    return xr.DataArray(np.exp(2 * np.sin(9 * x) + np.cos(31 * x**1.3) - 3 * x), {"x": x})


def draw_fit(panel: Axes, curve: xr.DataArray, fit: xr.Dataset, title: str) -> None:
    """The data as dots, the mixture as a line and its components as dashes."""
    x = curve[curve.dims[0]]
    fine = np.linspace(x.min().item(), x.max().item(), 2000)
    for k in range(fit.n_components.item()):
        part = gfmdask.reconstruct(fit.isel(component=[k]), fine)
        panel.plot(fine, part, "--", color="0.6", linewidth=0.6)
    panel.plot(fine, gfmdask.reconstruct(fit, fine), color="C1", linewidth=1.2)
    panel.plot(x, curve, ".", color="C0", markersize=2.5)
    title += f": {fit.n_components.item()} components, {fit.error_db.item():.2f} dB"
    panel.set(yscale="log", ylim=(curve.min() / 10, curve.max() * 10), xlim=fine[[0, -1]])
    panel.set_title(title, fontsize="medium")
    print(title)


def main(picture: str = "gfm-figure1.png") -> None:
    curve = uneven_samples()
    figure = Figure(figsize=(10, 5.6), layout="constrained")
    for panel, (title, options) in zip(figure.subplots(2, 2).flat, PANELS.items(), strict=True):
        draw_fit(panel, curve, gfmdask.fit_gfm(curve, dim="x", **options), title)
    figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    main(*sys.argv[1:])
