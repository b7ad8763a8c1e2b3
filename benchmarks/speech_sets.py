"""Recordings whose speech is known, for the tier `speech`. None of them was trained on."""

import functools
import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from scipy import signal

from benchmarks.common import DATA, mixes, tool
from jobs.training import sources

RATE = 16_000
Spans = list[tuple[float, float]]


class Case(NamedTuple):
    samples: np.ndarray
    rate: int
    speech: Spans

    @property
    def duration(self) -> float:
        return len(self.samples) / self.rate

    def at_16_khz(self) -> np.ndarray:
        return self.samples if self.rate == RATE else soxr.resample(self.samples, self.rate, RATE)


def read(path: Path, speech: Spans | None = None) -> Case:
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return Case(samples.mean(axis=1), rate, speech or [])


def labelled(corpus: Path, tier: str = "speech") -> list[Case]:
    """The recordings of a folder with a reference.csv, in the order of their names."""
    reference = tool("score").read(corpus / "reference.csv")[tier]
    return [
        read(path, [row[:2] for row in reference[path.stem] if row[2] not in ("", "nonspeech")])
        for path in sorted(corpus.iterdir())
        if path.suffix in (".wav", ".flac")
    ]


def noisy(seed: int) -> list[Case]:
    return labelled(mixes(seed) / "noisy")


@functools.cache
def sentences() -> list[Case]:
    """TIMIT, at one level. Its pauses of 0.2 s or more are marked."""
    read_all = map(tool("make_mixes").read_sentence, sorted(DATA.glob("timit/*/*.wav")))
    return [
        Case(each.samples.astype(np.float32), RATE, [(a / RATE, b / RATE) for a, b in each.speech])
        for each in read_all
    ]


def words() -> list[Case]:
    """Lone words from field recordings, each from its first phone to its last."""
    reference = tool("score").read(DATA / "voxangeles/reference.csv")["phones"]
    cases = []
    for name, rows in reference.items():
        phones = [row for row in rows if row[2]]
        path = next(p for p in DATA.glob(f"voxangeles/{name}.*") if p.suffix != ".TextGrid")
        cases.append(read(path, [(phones[0][0], phones[-1][1])]))
    return cases


def environment(*patterns: str) -> list[Case]:
    return [read(path) for each in patterns for path in sorted(DATA.glob(f"environment/{each}"))]


def sounds() -> list[Case]:
    """Instruments, rain, the sea, a robin and a whale."""
    paths = sorted(path for path in DATA.glob("sounds/*") if path.suffix in (".wav", ".ogg"))
    return [read(path) for path in paths if not path.name.startswith("soprano")]


def music() -> list[Case]:
    """The sound tracks of two games. They are fetched from Debian the first time."""
    clips = (clip for each in sources.HELD_OUT_MUSIC for clip in sources.clips(each, sources.CACHE))
    return [Case(clip.samples, RATE, []) for clip in clips]


def hall() -> list[Case]:
    return [read(DATA / "faults/harsh/hall.flac", [(1, 4.47)])]


def over(case: Case, background: np.ndarray, decibels: float) -> Case:
    """One of `sentences`, so many dB above a background that starts and ends a second beyond it."""
    samples = np.pad(case.samples, RATE)
    background = np.resize(background, len(samples))
    samples += 0.01 * 10 ** (-decibels / 20) * background / background.std()
    return Case(samples, RATE, [(start + 1, end + 1) for start, end in case.speech])


def over_music(backgrounds: list[Case]) -> list[Case]:
    """Each sentence 10 dB above the loudest 8 s of one of the backgrounds."""
    parts = [np.array_split(each.at_16_khz(), max(1, each.duration // 8)) for each in backgrounds]
    loudest = itertools.cycle([max(each, key=np.std) for each in parts])
    return [over(case, next(loudest), 10) for case in sentences()]


def in_rumble(case: Case) -> Case:
    """10 dB under noise that is low-passed at 300 Hz."""
    noise = np.random.default_rng(len(case.samples)).standard_normal(10 * RATE)
    return over(case, signal.sosfilt(signal.butter(2, 300, fs=RATE, output="sos"), noise), -10)


def whispered(case: Case) -> Case:
    """Noise through the filters of Praat's linear prediction."""
    from parselmouth import Sound, praat

    filters = praat.call(Sound(case.samples, RATE), "To LPC (burg)", 18, 0.025, 0.005, 50)
    noise = np.random.default_rng(len(case.samples)).standard_normal(len(case.samples))
    whisper = praat.call([filters, Sound(noise, RATE)], "Filter", True).values[0]
    return case._replace(samples=(0.01 * whisper / whisper.std()).astype(np.float32))
