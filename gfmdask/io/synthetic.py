"""A small speech-like corpus whose phones, pauses and changes of voice are known."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from scipy import signal

RATE = 16_000


class Voice(NamedTuple):
    pitch: float
    formant_scale: float


class Phone(NamedTuple):
    label: str
    level: float
    resonances: tuple[float, ...]
    voiced: bool = True


VOICES = {"low": Voice(110, 1.0), "high": Voice(215, 1.2)}
VOWELS = (
    Phone("a", 1.0, (730, 1100, 2450)),
    Phone("e", 0.9, (530, 1850, 2500)),
    Phone("i", 0.7, (280, 2300, 3000)),
    Phone("o", 0.9, (550, 850, 2400)),
    Phone("u", 0.7, (310, 880, 2250)),
)
CONSONANTS = (
    Phone("s", 0.2, (5200, 6200), voiced=False),
    Phone("sh", 0.25, (2700, 3600), voiced=False),
    Phone("f", 0.05, (1500, 4500), voiced=False),
    Phone("m", 0.2, (250,)),
)
# The voices that speak in each recording, an utterance each.
TAKES = {
    "low/take1": ("low",),
    "low/take2": ("low", "high"),
    "high/take1": ("high",),
    "high/take2": ("high", "low"),
}

Row = tuple[str, float, float, str]
"""A tier, a start, an end and a label."""


def write_corpus(folder: Path, seed: int = 0) -> None:
    """Write WAV files, their `reference.csv`, and a `manifest.csv` that names the first voice."""
    rng = np.random.default_rng(seed)
    reference: list[Sequence[object]] = [("recording", "tier", "start", "end", "label")]
    manifest: list[Sequence[object]] = [("id", "path", "speaker")]
    for name, voices in TAKES.items():
        samples, rows = synthesise(voices, rng)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / f"{name}.wav", samples, RATE)
        reference += [(name, *row) for row in sorted(rows)]
        manifest.append((name, f"{name}.wav", voices[0]))
    for file_name, table in (("reference.csv", reference), ("manifest.csv", manifest)):
        with open(folder / file_name, "w", newline="") as file:
            csv.writer(file).writerows(table)


def synthesise(voices: Sequence[str], rng: np.random.Generator) -> tuple[np.ndarray, list[Row]]:
    """An utterance by each voice, between pauses, in faint noise."""
    parts: list[np.ndarray] = []
    rows: list[Row] = []
    turns = []

    def now() -> float:
        return sum(map(len, parts)) / RATE

    def pause() -> None:
        start = now()
        parts.append(np.zeros(int(rng.uniform(0.7, 0.9) * RATE)))
        rows.extend([("phones", start, now(), ""), ("speech", start, now(), "nonspeech")])

    pause()
    for voice in voices:
        turns.append(began := now())
        for label, sound in _utterance(VOICES[voice], rng):
            rows.append(("phones", now(), now() + len(sound) / RATE, label))
            parts.append(sound)
        rows.append(("speech", began, now(), "speech"))
        pause()
    edges = [0.0, *turns[1:], now()]
    rows += [("changes", *span) for span in zip(edges, edges[1:], voices, strict=False)]
    samples = 0.1 * np.concatenate(parts)
    return samples + 3e-4 * rng.standard_normal(len(samples)), rows


def _utterance(voice: Voice, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    phase = 0.0
    for _ in range(rng.integers(13, 16)):
        for kind, seconds in ((CONSONANTS, (0.06, 0.11)), (VOWELS, (0.09, 0.18))):
            phone = kind[rng.integers(len(kind))]
            length = int(rng.uniform(*seconds) * RATE)
            first, last = voice.pitch * rng.uniform(0.88, 1.12, 2)
            pitch = np.linspace(first, last, length)
            cycles = phase + np.cumsum(pitch) / RATE
            phase = cycles[-1]
            source = _pulses(cycles, pitch) if phone.voiced else rng.standard_normal(length)
            yield phone.label, _filtered(source, phone, voice)


def _pulses(cycles: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    harmonics = np.arange(1, RATE // 2 // int(pitch.max()))[:, None]
    return np.cos(2 * np.pi * harmonics * cycles).sum(axis=0)


def _filtered(source: np.ndarray, phone: Phone, voice: Voice) -> np.ndarray:
    radius = np.exp(-np.pi * (110 if phone.voiced else 900) / RATE)
    for hertz in phone.resonances:
        angle = 2 * np.pi * hertz * voice.formant_scale / RATE
        source = signal.lfilter([1], [1, -2 * radius * np.cos(angle), radius**2], source)
    fade = signal.windows.tukey(len(source), 0.008 * RATE / len(source))
    return phone.level * fade * source / source.std()
