"""Every public function and command on four kinds of audio, and a whole run beside its peers."""

import os
import shutil
import subprocess
import time
import warnings
from pathlib import Path

import librosa
import numpy as np
import ruptures
import soundfile
import soxr
from scipy import signal

import gfmdask
from benchmarks.common import DATA, SCRATCH, best_time, print_table, speech, speech_corpus, tool
from benchmarks.kills import GFMDASK

WINDOW = signal.windows.gaussian(512, 512 / 6, sym=False)
STORE, OUT = SCRATCH / "interfaces.zarr", SCRATCH / "out"


def recordings() -> dict[str, Path]:
    """By name, a file that is alone in its folder."""
    music, phone = SCRATCH / "music/take.mp3", SCRATCH / "phone/take.wav"
    music.parent.mkdir()
    phone.parent.mkdir()
    notes = np.concatenate([soundfile.read(path)[0] for path in sorted(DATA.glob("sounds/*.wav"))])
    left = np.resize(notes, 300 * 44_100)
    with soundfile.SoundFile(music, "w", 44_100, 2) as file:
        for block in np.array_split(np.c_[left, np.roll(left, 3 * 44_100)], 300):
            file.write(block)
    talk = np.concatenate([soundfile.read(path)[0] for path in sorted(DATA.glob("meetings/*.wav"))])
    narrow = np.resize(soxr.resample(talk, 16_000, 8_000), 300 * 8_000)
    soundfile.write(phone, 0.9 * narrow / np.abs(narrow).max(), 8_000, "ULAW")
    return {
        "2 s clip": next(speech_corpus("clip", 1, 2).rglob("*.wav")),
        "an hour": next(speech_corpus("hour", 1, 3600).rglob("*.wav")),
        "5 min of MP3 music": music,
        "5 min at 8 kHz": phone,
    }


def function_times(path: Path) -> dict[str, float]:
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    samples = samples.mean(axis=1)
    power = gfmdask.spectrogram(samples, rate)
    fit = gfmdask.fit_gfm(power)
    bands = np.sqrt(power[:, 4:100:4])
    calls = {
        "spectrogram": lambda: gfmdask.spectrogram(samples, rate),
        "fit_gfm": lambda: gfmdask.fit_gfm(power),
        "reconstruct": lambda: gfmdask.reconstruct(fit, power.frequency),
        "fit_ggd, 24 features": lambda: gfmdask.fit_ggd(bands, dim="frame"),
        "glrt, 24 features": lambda: gfmdask.glrt(bands),
        **{
            f"segment, {tier}": lambda tier=tier: gfmdask.segment(samples, rate, tier=tier)
            for tier in ("phones", "speech", "changes")
        },
    }
    return {name: best_time(call, 2) for name, call in calls.items()}


def command_time(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([*GFMDASK, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


def command_times(path: Path) -> dict[str, float]:
    for folder in (STORE, OUT):
        shutil.rmtree(folder, ignore_errors=True)
    OUT.mkdir()
    commands = {
        "--help": ["--help"],
        "run": ["run", path.parent, STORE],
        "run again": ["run", path.parent, STORE],
        "info": ["info", STORE],
        "export, csv": ["export", STORE, OUT / "all.csv", "--format", "csv"],
        "export, textgrid": ["export", STORE, OUT / "grids", "--format", "textgrid"],
        "query": ["query", STORE, "SELECT tier, avg(duration) FROM segments GROUP BY tier"],
        "plot": ["plot", STORE, path.stem, OUT / "plot.png"],
        "report": ["report", STORE, OUT / "report.html"],
        "evaluate": ["evaluate", STORE, OUT / "all.csv"],
        "tune": [
            "tune",
            STORE,
            OUT / "all.csv",
            "--tier",
            "phones",
            "--output",
            OUT / "tuned.toml",
        ],
    }
    return {name: command_time(*arguments) for name, arguments in commands.items()}


def librosa_power(samples: np.ndarray) -> np.ndarray:
    return np.abs(librosa.stft(samples, n_fft=512, hop_length=160, window=WINDOW)) ** 2


def peers_seconds_an_hour() -> float:
    """For librosa's spectrogram, SciPy's mixtures, and ruptures' phones and changes."""
    baselines, samples = tool("baselines"), speech()[: 12 * 16_000].astype(np.float32)
    frames = librosa_power(speech()).T[:: len(speech()) // 160 // 100] + 1e-14
    cepstra = librosa.feature.mfcc(y=samples, sr=16_000, n_fft=512, hop_length=160).T[:, 1:]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        pelt = ruptures.Pelt("normal", min_size=100, jump=10)
    rest = best_time(
        lambda: (
            librosa_power(samples),
            baselines.kernel_cpd(samples),
            pelt.fit_predict(cepstra, 1170),
        )
    )
    fits = best_time(lambda: [baselines.least_squares_error(frame) for frame in frames], 1)
    return 3600 * (rest / 12 + 100 * fits / len(frames))


def against_peers(hour: Path) -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # The command inherits this.
    rows = []
    for name, seconds in (("2 s", 2), ("12 s", 12), ("4 min", 240)):
        samples = speech()[: seconds * 16_000].astype(np.float32)
        ours = best_time(lambda x=samples: gfmdask.spectrogram(x, 16_000), 20)
        theirs = best_time(lambda x=samples: librosa_power(x), 20)
        rows.append([f"`spectrogram`, {name}", "`librosa.stft` squared", ours, theirs])
    shutil.rmtree(STORE)
    ours = command_time("run", hour.parent, STORE, "--workers", 1)
    rows.append(
        ["`gfmdask run`, an hour", "librosa, SciPy, ruptures", ours, peers_seconds_an_hour()]
    )
    rows = [[*row[:2], *map(shown, row[2:]), f"{row[3] / row[2]:,.1f}×"] for row in rows]
    print_table("On one core, beside peers", ["", "peer", "gfmdask", "the peer", "ratio"], rows)


def shown(seconds: float) -> str:
    if seconds < 0.1:
        return f"{1000 * seconds:.2g} ms" if seconds < 0.0995 else "0.10 s"
    return f"{seconds:.2f} s" if seconds < 100 else f"{seconds:,.0f} s"


def main() -> None:
    files = recordings()
    for title, measure in (("Functions", function_times), ("Commands", command_times)):
        columns = [measure(path) for path in files.values()]
        rows = [[name, *(shown(column[name]) for column in columns)] for name in columns[0]]
        print_table(title, ["", *files], rows)
    against_peers(files["an hour"])


if __name__ == "__main__":
    main()
