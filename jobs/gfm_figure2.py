"""Figure 2 of Weruaga and Vía: the mixtures of a voiced and an unvoiced frame.

python jobs/gfm_figure2.py [PICTURE.png [SPEECH.wav]]

Without a file, the speech is synthetic.
"""

import sys

import numpy as np
import soundfile
import xarray as xr
from gfm_figure1 import draw_fit
from matplotlib.figure import Figure

import gfmdask
from gfmdask.io.synthetic import RATE, synthesise

HALF_WINDOW = 0.016


def read_speech(path: str | None) -> tuple[np.ndarray, int]:
    if path is None:
        return synthesise(["high"], np.random.default_rng(0))[0], RATE
    samples, rate = soundfile.read(path, always_2d=True)
    return samples.mean(axis=1), rate


def pick_frames(power: xr.DataArray) -> dict[str, xr.DataArray]:
    """The loudest frame, and the one whose power above 3 kHz most exceeds that below."""
    whole, high = power.sum("frequency"), power.sel(frequency=slice(3000, None)).sum("frequency")
    return {
        "Voiced": power[whole.values.argmax()],
        "Unvoiced": power[(2 * high - whole).values.argmax()],
    }


def main(picture: str = "gfm-figure2.png", speech: str | None = None) -> None:
    samples, rate = read_speech(speech)
    times = np.arange(len(samples)) / rate
    frames = pick_frames(gfmdask.spectrogram(samples, rate))
    figure = Figure(figsize=(10, 6), layout="constrained")
    columns = figure.subplots(3, 2, height_ratios=(1, 2, 2)).T
    for (wave, paper, default), (name, frame) in zip(columns, frames.items(), strict=True):
        near = abs(times - frame.time.item()) <= HALF_WINDOW
        wave.plot(times[near], samples[near], linewidth=0.7)
        wave.set(title=name, xlabel="s")
        for panel, title, solver in (
            (paper, "Algorithm 1", "paper-squared"),
            (default, "Default", "fast"),
        ):
            fit = gfmdask.fit_gfm(frame, solver=solver)
            draw_fit(panel, frame, fit, f"{title} (tonality {fit.tonality.item():.2f})")
        default.set_xlabel("Hz")
    figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    main(*sys.argv[1:])
