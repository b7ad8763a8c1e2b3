"""The tier `speech` beside Silero VAD and WebRTC VAD: accuracy, and speed on one thread."""

import functools
from collections.abc import Callable
from unittest import mock

import numpy as np

import gfmdask
from benchmarks import speech_sets as sets
from benchmarks.common import DATA, best_time, print_table, speech, telephone, tool
from benchmarks.speech_sets import RATE, Case, Spans
from gfmdask.analysis.tiers import speech_frames

JOIN = 0.6  # Seconds. Corpora mark pauses differently, so shorter ones are joined on both sides.
TOLERANCE = 0.05  # Seconds, for an edge.

Detector = Callable[[Case], Spans]


def ours(case: Case, **options: float) -> Spans:
    found = gfmdask.segment(case.samples, case.rate, tier="speech", **options)
    rows = zip(found.start.values, found.end.values, found.label.values, strict=True)
    return [(start, end) for start, end, label in rows if label == "speech"]


def network_alone(case: Case) -> Spans:
    """The same decision with no evidence from the GΓD."""
    with mock.patch.multiple(speech_frames, SURPRISE_REWARD=0, NOISY_PRICE=0, CLEAN_PRICE=0):
        return ours(case)


def silero(**form: bool) -> Detector:
    import silero_vad
    import torch

    model = silero_vad.load_silero_vad(**form)
    whole = form.get("sequence")
    find = silero_vad.get_speech_timestamps_sequence if whole else silero_vad.get_speech_timestamps

    def detect(case: Case) -> Spans:
        found = find(torch.from_numpy(case.at_16_khz()), model)
        return [(span["start"] / RATE, span["end"] / RATE) for span in found]

    return detect


def webrtc(case: Case) -> Spans:
    import webrtcvad

    vad, size = webrtcvad.Vad(3), 480
    pcm = (case.at_16_khz().clip(-1, 1) * 32767).astype(np.int16)
    frames = pcm[: len(pcm) // size * size].reshape(-1, size)
    marks = [vad.is_speech(frame.tobytes(), RATE) for frame in frames]
    edges = np.flatnonzero(np.diff([0, *marks, 0])) * size / RATE
    return list(zip(edges[::2], edges[1::2], strict=True))


def scores(detect: Detector, cases: list[Case], join: float = JOIN) -> dict[str, float]:
    """The rates of `miss` and `false_alarm`, and their mean, the `error`."""
    reference = {
        number: [(0, case.duration, ""), *_as_speech(case.speech)]
        for number, case in enumerate(cases)
    }
    found = {number: _as_speech(detect(case)) for number, case in enumerate(cases)}
    return tool("score").score_speech(reference, found, join)


def share_called_speech(detect: Detector, cases: list[Case]) -> float:
    joined = (tool("score").speech_spans(_as_speech(detect(case)), JOIN) for case in cases)
    called = sum(end - start for spans in joined for start, end in spans)
    return called / sum(case.duration for case in cases)


def share_with_music(cases: list[Case]) -> float:
    """Of the time that is called speech."""
    found = [gfmdask.segment(case.samples, case.rate, tier="speech") for case in cases]
    seconds = [(each.end - each.start).values * (each.label.values == "speech") for each in found]
    music = [each.music.values for each in found]
    return float(np.average(np.concatenate(music), weights=np.concatenate(seconds)))


def edge_errors(detect: Detector, cases: list[Case]) -> np.ndarray:
    """In seconds, of each recording's first start and last end; infinite if nothing was found."""
    found = (detect(case) or [(np.inf, np.inf)] for case in cases)
    return np.abs(
        [
            (spans[0][0] - case.speech[0][0], spans[-1][1] - case.speech[-1][1])
            for spans, case in zip(found, cases, strict=True)
        ]
    )


def pauses_found(detect: Detector, cases: list[Case]) -> list[bool]:
    """For each pause of over 0.3 s within speech, whether both its edges were found."""
    return [
        any(abs(pause - found).max() <= TOLERANCE for found in _pauses(detect(case)))
        for case in cases
        for pause in _pauses(case.speech)
        if pause[1] - pause[0] > 0.3
    ]


def _pauses(spans: Spans) -> np.ndarray:
    return np.ravel(spans)[1:-1].reshape(-1, 2)


def _as_speech(spans: Spans) -> list[tuple[float, float, str]]:
    return [(start, end, "speech") for start, end in spans]


def compare(detectors: dict[str, Detector]) -> None:
    def table(title: str, cases: dict[str, list[Case]], cell: Callable[..., str]) -> None:
        rows = [
            (name, *(cell(d, each) for d in detectors.values())) for name, each in cases.items()
        ]
        print_table(f"Speech: {title}", ("data", *detectors), rows)

    calls, meetings = sets.labelled(DATA / "calls/bank"), sets.labelled(DATA / "meetings")
    booking = sets.labelled(DATA / "calls/booking", "speakers")
    noisy, sentences, words = sets.noisy(seed=2), sets.sentences(), sets.words()
    by_telephone = [Case(*telephone(case.samples, case.rate), case.speech) for case in meetings]
    table(
        "the mean of the miss and false-alarm rates",
        {
            "calls/booking": booking,
            "calls/bank": calls,
            "meetings": meetings,
            "meetings, µ-law": by_telephone,
            "noisy, seed 2": noisy,
        },
        lambda detect, cases: f"{scores(detect, cases)['error']:.3f}",
    )
    table(
        "the same, with pauses under 1.5 s joined",
        {"calls/booking": booking, "meetings": meetings},
        lambda detect, cases: f"{scores(detect, cases, 1.5)['error']:.3f}",
    )
    table(
        "the share of other sounds that is called speech",
        {
            "clocks and helicopters": sets.environment("clock_tick/*", "helicopter/*"),
            "other dogs, babies and rain": sets.environment("dog*/5-*", "baby*/5-*", "rain/5-*"),
            "sounds, without the singer": sets.sounds(),
            "music": sets.music(),
        },
        lambda detect, cases: f"{share_called_speech(detect, cases):.1%}",
    )
    table(
        "the share of hard speech that is found",
        {
            "in a hall": sets.hall(),
            "10 dB under rumble": [sets.in_rumble(case) for case in sentences],
            "whispered": [sets.whispered(case) for case in sentences],
            "lone words": words,
        },
        lambda detect, cases: f"{1 - scores(detect, cases)['miss']:.1%}",
    )
    table(
        "the shares of starts and of ends that are within 50 ms",
        {"timit": sentences, "voxangeles": words},
        lambda detect, cases: "{:.0%}, {:.0%}".format(
            *np.mean(edge_errors(detect, cases) <= TOLERANCE, axis=0)
        ),
    )
    table(
        "pauses of over 0.3 s with both edges within 50 ms",
        {"timit": [case for case in sentences if len(case.speech) > 1]},
        lambda detect, cases: f"{sum(found := pauses_found(detect, cases))} of {len(found)}",
    )
    flagged = {
        "over music, at 10 dB": sets.over_music(sets.music()),
        "alone": sentences,
        "in noise": noisy,
        "in calls and meetings": calls + meetings,
    }
    rows = [(name, f"{share_with_music(cases):.1%}") for name, cases in flagged.items()]
    print_table("Speech: the share that is flagged as having music", ("speech", "gfmdask"), rows)


def time_all(detectors: dict[str, Detector]) -> None:
    lengths, samples = np.array([2, 15, 240]), speech().astype(np.float32)
    clips = [Case(samples[: length * RATE], RATE, []) for length in lengths]

    def seconds(detect: Detector, clip: Case) -> float:
        # A short clip's time varies most, so it gets the most repeats.
        return best_time(functools.partial(detect, clip), 3 + int(100 / clip.duration))

    speeds = {
        name: lengths / [seconds(detect, clip) for clip in clips]
        for name, detect in detectors.items()
    }
    print_table(
        "Speech: times real time, and how many times as fast gfmdask is",
        ("detector", *(f"{length} s clip" for length in lengths)),
        [
            (name, *map("{:,.0f} ({:.1f}×)".format, speed, speeds["gfmdask"] / speed))
            for name, speed in speeds.items()
        ],
    )


def main() -> None:
    fastest_silero = silero(sequence=True)
    compare(
        {
            "gfmdask": ours,
            "its network alone": network_alone,
            "Silero VAD": fastest_silero,
            "WebRTC VAD, mode 3": webrtc,
        }
    )
    time_all(
        {
            "gfmdask": ours,
            "Silero VAD, ONNX on whole sequences": fastest_silero,
            "Silero VAD, ONNX by frame": silero(onnx=True),
            "Silero VAD, PyTorch (its default)": silero(),
            "WebRTC VAD, mode 3": webrtc,
        }
    )


if __name__ == "__main__":
    main()
