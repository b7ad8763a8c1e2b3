"""What it costs to survey and decode audio, beside one whole read with soundfile."""

import numpy as np
import soundfile
import soxr

from benchmarks.common import SCRATCH, best_time, print_table, speech
from gfmdask.io.audio import decode, survey
from gfmdask.io.corpus import list_corpus
from gfmdask.settings.audio import AudioSettings


def measure(name: str, samples: np.ndarray, rate: int, suffix: str, copies: int) -> list[str]:
    path = SCRATCH / f"audio.{suffix}"
    with soundfile.SoundFile(path, "w", rate, samples.ndim) as file:
        for start in range(0, len(samples), rate):
            file.write(samples[start : start + rate])
    entries, settings = list_corpus(path) * copies, AudioSettings()
    found = survey(entries[0], settings)
    works = (
        lambda: [survey(entry, settings) for entry in entries],
        lambda: [sum(map(len, decode(entry, found))) for entry in entries],
        lambda: [len(soundfile.read(path, dtype="float32")[0]) for _ in entries],
    )
    return [name, suffix, *(f"{1000 * best_time(work) / copies:.2f}" for work in works)]


def main() -> None:
    talk = speech().astype(np.float32)
    minute = soxr.resample(talk[: 120 * 16_000].reshape(2, -1).T, 16_000, 44_100)
    cases = [
        ("0.5 s, mono, 16 kHz", talk[:8000], 16_000, 200),
        ("60 s, stereo, 44.1 kHz", minute, 44_100, 1),
    ]
    rows = [
        measure(name, samples, rate, suffix, copies)
        for name, samples, rate, copies in cases
        for suffix in ("wav", "flac", "mp3", "ogg")
    ]
    header = ["audio", "format", "survey", "decode and mix", "soundfile.read"]
    print_table("Reading audio, ms a file", header, rows)


if __name__ == "__main__":
    main()
