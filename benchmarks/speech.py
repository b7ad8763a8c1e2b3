"""The tier `speech` beside Silero VAD and WebRTC VAD: accuracy, and speed on one thread."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import soundfile
import soxr

import gfmdask
from benchmarks.common import DATA, best_time, mixes, print_table, speech, telephone, tool

RATE = 16_000
NOT_SPEECH = ("flute", "oboe", "piano", "trumpet", "vibraphone", "violin", "rain", "ocean")

Spans = list[tuple[float, float]]
Detector = Callable[[np.ndarray, int], Spans]
Audio = tuple[np.ndarray, int]


def ours(samples: np.ndarray, rate: int, **options: float) -> Spans:
    found = gfmdask.segment(samples, rate, tier="speech", **options)
    rows = zip(found.start.values, found.end.values, found.label.values, strict=True)
    return [(start, end) for start, end, label in rows if label == "speech"]


def silero(**form: bool) -> Detector:
    import silero_vad
    import torch

    model = silero_vad.load_silero_vad(**form)
    whole = form.get("sequence")
    find = silero_vad.get_speech_timestamps_sequence if whole else silero_vad.get_speech_timestamps

    def detect(samples: np.ndarray, rate: int) -> Spans:
        found = find(torch.from_numpy(resampled(samples, rate)), model)
        return [(span["start"] / RATE, span["end"] / RATE) for span in found]

    return detect


def webrtc(samples: np.ndarray, rate: int) -> Spans:
    import webrtcvad

    vad, size = webrtcvad.Vad(3), 480
    pcm = (resampled(samples, rate).clip(-1, 1) * 32767).astype(np.int16)
    frames = pcm[: len(pcm) // size * size].reshape(-1, size)
    marks = [vad.is_speech(frame.tobytes(), RATE) for frame in frames]
    edges = np.flatnonzero(np.diff([0, *marks, 0])) * size / RATE
    return list(zip(edges[::2], edges[1::2], strict=True))


def resampled(samples: np.ndarray, rate: int) -> np.ndarray:
    return samples if rate == RATE else soxr.resample(samples, rate, RATE)


def read(path: Path) -> Audio:
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return samples.mean(axis=1), rate


def error(detect: Detector, corpus: Path, copy: Callable[..., Audio] = lambda *a: a) -> float:
    """The mean of the miss and false-alarm rates on a corpus with a reference."""
    reference = tool("score").read(corpus / "reference.csv")["speech"]
    found = {
        name: [(*span, "speech") for span in detect(*copy(*read(path)))]
        for name in reference
        for path in corpus.glob(f"{name}.*")
        if path.suffix in (".wav", ".flac")
    }
    return tool("score").score_speech(reference, found)["error"]


def share_called_speech(detect: Detector, recordings: Iterable[Audio]) -> float:
    called = total = 0.0
    for samples, rate in recordings:
        called += sum(end - start for start, end in detect(samples, rate))
        total += len(samples) / rate
    return called / total


def sounds() -> list[Audio]:
    """The instruments, the rain and the sea."""
    return [read(next(DATA.glob(f"sounds/{name}*.wav"))) for name in NOT_SPEECH]


def words() -> list[Audio]:
    """Isolated words from field recordings."""
    paths = sorted(DATA.glob("voxangeles/*/*"))
    return [read(path) for path in paths if path.suffix in (".wav", ".flac")]


def accuracy(detect: Detector) -> list[str]:
    noisy, meetings, clips = mixes(0) / "noisy", DATA / "meetings", words()
    errors = (
        error(detect, noisy),
        np.mean([error(detect, mixes(seed) / "noisy") for seed in (2, 3)]),
        error(detect, meetings),
        error(detect, noisy, telephone),
        error(detect, meetings, telephone),
    )
    return [
        *(f"{value:.3f}" for value in errors),
        f"{share_called_speech(detect, sounds()):.1%}",
        f"{sum(bool(detect(*clip)) for clip in clips)} of {len(clips)}",
    ]


def main() -> None:
    batched = "Silero VAD, ONNX on whole sequences"
    detectors = {"gfmdask": ours, batched: silero(sequence=True), "WebRTC VAD, mode 3": webrtc}
    header = ("noisy", "noisy, seeds 2 and 3", "meetings", "noisy, µ-law", "meetings, µ-law")
    print_table(
        "Speech: the mean of the miss and false-alarm rates",
        ("detector", *header, "instruments, rain and sea called speech", "words found"),
        [(name, *accuracy(detect)) for name, detect in detectors.items()],
    )
    detectors["Silero VAD, ONNX by frame"] = silero(onnx=True)
    detectors["Silero VAD, PyTorch (its default)"] = silero()
    lengths, samples = (2, 15, 240), speech().astype(np.float32)
    seconds = {
        name: [
            best_time(functools.partial(detect, samples[: length * RATE], RATE), 5)
            for length in lengths
        ]
        for name, detect in detectors.items()
    }
    print_table(
        "Speech: times real time, and how many times as fast gfmdask is",
        ("detector", *(f"{length} s clip" for length in lengths)),
        [
            (
                name,
                *(
                    f"{length / time:,.0f} ({time / own:.1f}×)"
                    for length, time, own in zip(lengths, times, seconds["gfmdask"], strict=True)
                ),
            )
            for name, times in seconds.items()
        ],
    )


if __name__ == "__main__":
    main()
