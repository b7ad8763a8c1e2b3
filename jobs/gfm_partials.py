"""The partials of a recording, over its spectrogram.

python jobs/gfm_partials.py SOUND.wav PICTURE.png
"""

import sys

import numpy as np
import soundfile
from matplotlib.figure import Figure

import gfmdask

STRONGEST = 5


def main(sound: str, picture: str) -> None:
    samples, rate = soundfile.read(sound, always_2d=True)
    power = gfmdask.spectrogram(samples.mean(axis=1), rate)
    found = gfmdask.partials(gfmdask.fit_gfm(power))
    strongest = found.groupby("partial").amplitude.sum().nlargest(STRONGEST).index

    figure = Figure(figsize=(10, 4.5), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    level = 10 * np.log10(power.T / power.max())
    left.pcolormesh(power.time, power.frequency, level, cmap="Greys", vmin=-70, vmax=40)
    for _, rows in found[~found.partial.isin(strongest)].groupby("partial"):
        left.plot(rows.time, rows.frequency, color="black", linewidth=0.8)
    for number in found.groupby("partial").frequency.median()[strongest].sort_values().index:
        rows = found[found.partial == number]
        left.plot(rows.time, rows.frequency, linewidth=1.8)
        name = f"{rows.frequency.median():,.0f} Hz"
        right.plot(rows.time, 20 * np.log10(rows.amplitude), label=name)
    left.set(xlabel="Time (s)", ylabel="Frequency (Hz)", ylim=(0, 5000), title="All partials")
    right.set(xlabel="Time (s)", ylabel="Amplitude (dB)", title=f"The {STRONGEST} strongest")
    right.legend(frameon=False, ncols=2)
    figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    main(*sys.argv[1:])
