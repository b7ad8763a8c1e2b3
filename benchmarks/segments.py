"""Accuracy and speed of the tiers phones and changes, beside ruptures."""

import functools
import itertools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy import fft, signal

import gfmdask
from benchmarks.common import DATA, best_time, mixes, print_table, speech, telephone, tool
from gfmdask.io.settings_file import read_settings_file

RATE = 16_000
PELT_TAKES = 4
Finder = Callable[[np.ndarray, int], np.ndarray]
"""From samples and their rate to the times of boundaries."""


@dataclass(frozen=True)
class Take:
    samples: np.ndarray
    rate: int
    boundaries: list[float]


def labelled_takes(folder: Path) -> list[Take]:
    (tier,) = tool("score").read(folder / "reference.csv").values()
    takes = []
    for name, segments in tier.items():
        path = next(
            path for kind in ("wav", "flac") if (path := folder / f"{name}.{kind}").exists()
        )
        starts = sorted(start for start, _, _ in segments)
        takes.append(Take(*soundfile.read(path, dtype="float32"), starts[1:]))
    return takes


def mu_law(take: Take) -> Take:
    return Take(*telephone(take.samples, take.rate), take.boundaries)


def meeting(rttm: Path) -> Take:
    """A change is the start of a turn of a second or more, by another speaker than the last."""
    lines = map(str.split, rttm.read_text().splitlines())
    turns = sorted((float(line[3]), line[7]) for line in lines if float(line[4]) >= 1)
    changes = [now[0] for last, now in itertools.pairwise(turns) if last[1] != now[1]]
    return Take(*soundfile.read(rttm.with_suffix(".wav"), dtype="float32"), changes)


def paused_turns(seed: int = 7) -> list[Take]:
    """Turns of one to four sentences, with pauses within and between them, at 15 to 30 dB SNR."""
    mixer, rng, takes = tool("make_mixes"), np.random.default_rng(seed), []
    folders = sorted(DATA.glob("timit/dr*"))
    speakers = [list(map(mixer.read_sentence, sorted(each.glob("*.wav")))) for each in folders]
    for kind in ("white", "rumble", "rain", "ocean"):
        for snr in (30, 20, 15):
            parts, starts = [], []
            for speaker in rng.permutation(len(speakers)):
                for i, k in enumerate(rng.choice(10, rng.integers(1, 5), replace=False)):
                    sentence = speakers[speaker][k]
                    parts.append(np.zeros(int(rng.exponential(0.8) * RATE)))
                    if i == 0:
                        starts.append((sum(map(len, parts)) + sentence.speech[0][0]) / RATE)
                    parts.append(sentence.samples)
            samples = np.concatenate(parts)
            samples += 0.01 * 10 ** (-snr / 20) * mixer.background(kind, len(samples), DATA, rng)
            takes.append(Take(samples.astype(np.float32), RATE, starts[1:]))
    return takes


@functools.cache
def corpus(name: str) -> list[Take]:
    if name.endswith(", µ-law"):
        return list(map(mu_law, corpus(name.removesuffix(", µ-law"))))
    if name == "turns":
        return [take for seed in range(4) for take in labelled_takes(mixes(seed) / name)]
    if name == "turns with pauses":
        return paused_turns()
    if name == "meetings":
        return list(map(meeting, sorted(DATA.glob("meetings/*.rttm"))))
    return labelled_takes(mixes(0) / name if name in ("long", "noisy") else DATA / name)


def scores(takes: list[Take], tier: str, find: Finder) -> dict[str, float]:
    truth, found = (
        {i: [(time, None, "") for time in (0, *times)] for i, times in enumerate(each)}
        for each in (
            [take.boundaries for take in takes],
            [find(take.samples, take.rate) for take in takes],
        )
    )
    return tool("score").score_boundaries(truth, found, tool("score").TOLERANCE[tier])


def ours(tier: str, **options: object) -> Finder:
    segment = functools.partial(gfmdask.segment, tier=tier, **options)
    return lambda samples, rate: segment(samples, rate).start.values[1:]


def kernel_cpd(samples: np.ndarray, rate: int) -> np.ndarray:
    ends = tool("baselines").kernel_cpd(
        samples if rate == RATE else soxr.resample(samples, rate, RATE)
    )
    return (np.array(ends[:-1]) - 0.5) * 0.005 + 0.01


def pelt(samples: np.ndarray, rate: int) -> np.ndarray:
    """A full-covariance Gaussian on 19 MFCCs, on a 100 ms grid, in segments of 1 s or more."""
    import ruptures

    baselines = tool("baselines")
    window = signal.get_window(("gaussian", 512 / 6), 512)
    power = baselines.power(soxr.resample(samples, rate, RATE), window, 160)
    cepstra = fft.dct(np.log(power @ baselines.MEL), norm="ortho")[:, 1:20]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        ends = ruptures.Pelt("normal", min_size=100, jump=10).fit(cepstra).predict(pen=2340)
    return (np.array(ends[:-1]) - 0.5) * 0.01 + 0.016


def accuracy_table(tier: str, corpora: dict[str, list[Take]], finders: dict[str, Finder]) -> None:
    def cell(takes: list[Take], find: Finder) -> str:
        return "{f1:.3f} ({precision:.2f}, {recall:.2f})".format(**scores(takes, tier, find))

    rows = (
        [name, *(cell(takes, find) for find in finders.values())] for name, takes in corpora.items()
    )
    title = f"{tier}: F1 (precision, recall) within {tool('score').TOLERANCE[tier]} s"
    print_table(title, ["data", *finders], rows)


def speed_row(tier: str, what: str, clips: list[np.ndarray], peer: Finder) -> list[str]:
    seconds = sum(map(len, clips)) / RATE
    # They take turns, so that a busy spell slows both.
    times = [
        best_time(lambda find=find: [find(clip, RATE) for clip in clips], repeats)
        for find, repeats in ((ours(tier), 2), (peer, 1)) * 4
    ]
    mine, theirs = min(times[::2]), min(times[1::2])
    speeds = f"{seconds / mine:,.0f}", f"{seconds / theirs:,.0f}"
    return [tier, what, *speeds, f"{theirs / mine:.1f}×"]


def main() -> None:
    report = read_settings_file(Path(__file__).parents[1] / "jobs" / "report_speech.toml")
    accuracy_table(
        "phones",
        {name: corpus(name) for name in ("timit", "timit, µ-law", "long", "voxangeles")},
        {
            "gfmdask": ours("phones"),
            "ruptures KernelCPD": kernel_cpd,
            "the report's set-up": ours("phones", **report["phones"]),
        },
    )
    changes = {
        name: corpus(name) for name in ("turns", "turns, µ-law", "turns with pauses", "meetings")
    }
    accuracy_table("changes", changes, {"gfmdask": ours("changes")})
    # Pelt is too slow for all of them.
    samples = {f"{name}, first {PELT_TAKES}": takes[:PELT_TAKES] for name, takes in changes.items()}
    accuracy_table("changes", samples, {"gfmdask": ours("changes"), "ruptures Pelt": pelt})

    talk = speech().astype(np.float32)
    turns = [take.samples for take in corpus("turns")[:1]]
    print_table(
        "segment: times real time, on one core",
        ["tier", "clips and peer", "gfmdask", "ruptures", "ratio"],
        [
            speed_row("phones", "2 s, KernelCPD", np.array_split(talk, 124), kernel_cpd),
            speed_row("phones", "12 s, KernelCPD", np.array_split(talk, 20), kernel_cpd),
            speed_row("changes", "a minute of turns, Pelt", turns, pelt),
        ],
    )


if __name__ == "__main__":
    main()
