"""The mixtures' error, sparsity and speed for every solver, against SciPy's least squares."""

import functools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import xarray as xr

from benchmarks.common import DATA, best_time, print_table, tool
from gfmdask import fit_gfm, harmonics, spectrogram, tracks

VARIANTS: dict[str, dict[str, Any]] = {
    "fast (the default)": {},
    "fast, `target_db=5`": {"target_db": 5},
    "fast, even start": {"initial": "even"},
    "paper": {"solver": "paper"},
    "paper, even start": {"solver": "paper", "initial": "even"},
    "paper-squared": {"solver": "paper-squared"},
    "paper-squared, even start": {"solver": "paper-squared", "initial": "even"},
    "em": {"solver": "em"},
    "em, even start": {"solver": "em", "initial": "even"},
    "the peak start alone": {"iterations": 0},
}
INSTRUMENTS = "flute-A4", "oboe-A4", "piano", "soprano-E4", "trumpet-A4", "violin-B3"


def frames(files: list[Path], **options: Any) -> xr.DataArray:
    return xr.concat([spectrogram(*soundfile.read(file), **options) for file in files], "frame")


def solver_rows(audio: str, power: xr.DataArray, baseline_frames: int) -> Iterator[list[object]]:
    """The baseline is too slow for every frame, so the default is shown on its frames too."""
    sample = power[len(power) // baseline_frames // 2 :: len(power) // baseline_frames]
    least_squares = tool("baselines").least_squares_error
    start = time.process_time()
    errors = np.array([least_squares(frame.astype(float)) for frame in sample.values])
    baseline = (time.process_time() - start) / len(sample)

    def row(name: str, errors: np.ndarray, components: float, seconds: float) -> list[object]:
        figures = f"{errors.mean():.2f}", f"{errors.max():.2f}", f"{components:.1f}"
        speed = f"{seconds * 1e6:,.1f}", f"{baseline / seconds:,.0f}"
        return [audio, name, f"{len(errors):,}", *figures, *speed]

    def measure(name: str, curves: xr.DataArray, **options: Any) -> list[object]:
        work = functools.partial(fit_gfm, curves, **options)
        fit = work()
        seconds = best_time(work) / len(curves)
        return row(name, fit.error_db.values, float(fit.n_components.mean()), seconds)

    for name, options in VARIANTS.items():
        yield measure(name, power, **options)
    yield measure("fast, on SciPy's frames", sample)
    yield row("SciPy `least_squares`, even start", errors, 40, baseline)


def scaling_rows(samples: np.ndarray, rate: int) -> Iterator[list[object]]:
    for window, components in (512, 40), (2048, 40), (8192, 40), (2048, 160), (8192, 640):
        power = spectrogram(samples, rate, analysis_rate=rate, window=window)
        work = functools.partial(fit_gfm, power, components=components)
        seconds, bins = best_time(work) / len(power), power.sizes["frequency"]
        yield [
            bins,
            components,
            f"{seconds * 1e6:.1f}",
            f"{seconds * 1e9 / (bins + components):.0f}",
        ]


def harmonic_rows() -> Iterator[list[object]]:
    """By group: low harmonics with a Gaussian, and H1 less H2 against the track."""
    for group, share in tool("score_tracks").score_harmonics(DATA / "vowels").items():
        gaps = []
        for file in sorted((DATA / "vowels").glob(f"{group[0]}*/*.flac")):
            audio = soundfile.read(file)
            track = tracks(*audio)
            found = harmonics(fit_gfm(spectrogram(*audio)), track.f0)
            h1, h2 = (found.amplitude.where(found.harmonic == n).max("component") for n in (1, 2))
            gap = abs(20 * np.log10(h1 / h2) - track.h1_h2_db)
            gaps += list(gap.values[track.h1_h2_db.notnull()])
        percentiles = (f"{each:.2f}" for each in np.nanpercentile(gaps, [50, 90]))
        yield [group, f"{share:.1%}", f"{np.isfinite(gaps).mean():.1%}", *percentiles]


def main() -> None:
    speech = frames(sorted((DATA / "timit").glob("*/*.wav")))
    sounds = [DATA / "sounds" / f"{name}.wav" for name in INSTRUMENTS]
    music = frames(sounds, analysis_rate=44_100, window=2048)
    header = (
        "audio",
        "solver",
        "frames",
        "mean dB",
        "worst dB",
        "components",
        "µs a frame",
        "× SciPy",
    )
    print_table(
        "Mixtures: TIMIT at 16 kHz with a window of 512, and music at 44.1 kHz with one of 2048",
        header,
        [*solver_rows("speech", speech, 100), *solver_rows("music", music, 30)],
    )
    print_table(
        "Mixtures: time against size, on the violin",
        ("bins", "K", "µs a frame", "ns for each bin and component"),
        scaling_rows(*soundfile.read(sounds[-1])),
    )
    print_table(
        "Mixtures: harmonics of vowels",
        ("speakers", "with a Gaussian", "frames with H1 and H2", "median dB off", "90 % within dB"),
        harmonic_rows(),
    )
    clips = [(seconds, speech[: round(100 * seconds)]) for seconds in (0.1, 2, 200)]
    print_table(
        "Mixtures: one call of `fit_gfm` on speech",
        ("seconds of audio", "× real time"),
        ((s, f"{s / best_time(functools.partial(fit_gfm, clip), 5):,.0f}") for s, clip in clips),
    )


if __name__ == "__main__":
    main()
