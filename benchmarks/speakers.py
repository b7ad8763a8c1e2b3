"""The tiers `speakers` and `utterances`, and quality, beside Resemblyzer with spectral clustering.

The peer needs `pip install --no-deps resemblyzer`.
"""

import functools
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
import soxr
from distributed import Client
from scipy import signal

import gfmdask
from benchmarks import conversations
from benchmarks.common import SCRATCH, best_time, mixes, print_table, speech
from benchmarks.conversations import Conversation, found, from_timit, labelled, speaker_scores
from gfmdask.io.store.reader import StoreReader
from gfmdask.pipeline.cluster.connection import local_cluster
from gfmdask.stages.in_memory import with_stage

RATE = 16_000


def analysed(corpus: Path, client: Client) -> Path:
    store = SCRATCH / f"{corpus.parent.name} {corpus.name}.zarr"
    gfmdask.run(
        corpus, store, client=client, outputs={"spectrogram": False, "tiers": ["utterances"]}
    )
    return store


def corpora() -> dict[str, dict[str, Conversation]]:
    """The seeds of the made-up ones took no part in choosing constants."""
    bank, booking = labelled("calls/bank"), labelled("calls/booking")
    return {
        "bank calls, mono": {name: each.mono() for name, each in bank.items()},
        "booking calls, mono": {name: each.mono() for name, each in booking.items()},
        "bank calls, stereo": bank,
        "booking calls, stereo": booking,
        "TIMIT": from_timit(40, seed=7),
        "TIMIT, µ-law": {name: each.by_telephone() for name, each in from_timit(20, 8).items()},
        "meetings": labelled("meetings"),
    }


def peer() -> Callable[[np.ndarray], np.ndarray]:
    """Labels windows of 1.6 s, every 0.5 s, with the count from the greatest eigengap."""
    import torch
    from resemblyzer import VoiceEncoder
    from sklearn.cluster import KMeans

    torch.set_num_threads(1)
    encoder = VoiceEncoder("cpu", verbose=False)

    def label(samples: np.ndarray) -> np.ndarray:
        _, windows, _ = encoder.embed_utterance(samples, return_partials=True, rate=2)
        likeness = windows @ windows.T
        likeness *= likeness >= np.quantile(likeness, 0.8, axis=1, keepdims=True)
        likeness += likeness.T
        values, vectors = np.linalg.eigh(np.diag(likeness.sum(axis=1)) - likeness)
        count = np.diff(values[:9]).argmax() + 1
        return KMeans(count, n_init=1, random_state=0).fit_predict(vectors[:, :count])

    return label


def print_accuracy(client: Client) -> None:
    turns, utterances = [], []
    for name, corpus in corpora().items():
        folder = conversations.write(SCRATCH / name, corpus)
        store, counted = analysed(folder, client), analysed(folder / "counted.csv", client)
        total = gfmdask.evaluate(store, folder / "reference.csv").tiers["speakers"].total
        figures = [*speaker_scores(corpus, found(store, "speakers")).values()]
        figures += [total["der"], total["f1"]]
        figures.append(speaker_scores(corpus, found(counted, "speakers"))["confusion"])
        turns.append([name, len(corpus), *(f"{each:.3f}" for each in figures)])
        if "calls, mono" in name:
            figures = conversations.utterance_scores(corpus, found(store, "utterances"))
            utterances.append([name, *(f"{each:.3f}" for each in figures)])
    header = ["set", "recordings", "confusion", "coverage", "right count", "DER", "F1 of changes"]
    print_table("Speakers", [*header, "confusion, count given"], turns)
    print_table("Utterances", ["set", "with a second speaker", "longest (s)", "kept"], utterances)


def print_quality(client: Client) -> None:
    def column(corpus: Path, name: str) -> dict[str, float]:
        return StoreReader(analysed(corpus, client)).recordings[name].to_dict()

    ratios = column(mixes(2) / "noisy", "snr_db")
    errors = [value - int(re.findall(r"(\d+)dB", name)[0]) for name, value in ratios.items()]
    table = [["snr_db on noisy, less the truth", f"{min(errors):+.1f}", f"{max(errors):+.1f}"]]
    for low in (8000, 16_000):
        (folder := SCRATCH / f"from {low}").mkdir()
        for number, part in enumerate(np.array_split(soxr.resample(speech(), RATE, low), 16)):
            upsampled = soxr.resample(part, low, 48_000), signal.resample_poly(part, 48_000, low)
            soundfile.write(folder / f"{number}.wav", upsampled[number % 2], 48_000)
        hertz = column(folder, "bandwidth").values()
        table.append([f"bandwidth, from {low:,} Hz", f"{min(hertz):,.0f}", f"{max(hertz):,.0f}"])
    print_table("Quality", ["measure", "least", "greatest"], table)


def speeds(samples: np.ndarray, label: Callable, detect: Callable, client: Client) -> list[str]:
    seconds = len(samples) / RATE
    soundfile.write(path := SCRATCH / f"{seconds}.wav", samples, RATE)
    inputs = StoreReader(analysed(path, client)).recording(path.stem).inputs("speakers")
    inputs = replace(inputs, arrays={name: each[:] for name, each in inputs.arrays.items()})
    theirs = best_time(lambda: label(samples), 2)
    theirs_whole = theirs + best_time(lambda: detect(samples), 2)
    alone = best_time(lambda: with_stage(inputs, "speakers"), 9)
    whole = best_time(lambda: gfmdask.segment(samples, RATE, tier="speakers"), 9)
    row = [f"{seconds:g} s"]
    for peers, ours in ((theirs, alone), (theirs_whole, whole)):
        row += [f"{seconds / peers:,.0f}", f"{seconds / ours:,.0f} ({peers / ours:.0f}×)"]
    return row


def print_speed(client: Client) -> None:
    import silero_vad

    detect = functools.partial(silero_vad.get_speech_timestamps, model=silero_vad.load_silero_vad())
    label, samples = peer(), speech().astype(np.float32)
    table = [speeds(samples[: seconds * RATE], label, detect, client) for seconds in (2, 15, 240)]
    header = ["audio", "the peer", "the tier", "the peer with Silero", "gfmdask from samples"]
    print_table("Times real time, and times the peer's speed", header, table)


if __name__ == "__main__":
    with local_cluster(1) as cluster:
        print_accuracy(cluster)
        print_quality(cluster)
        print_speed(cluster)
