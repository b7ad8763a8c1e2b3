"""Recordings whose speakers are known: the public calls and meetings, and made-up conversations."""

import csv
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import soundfile

from benchmarks.common import DATA, telephone, tool

Turns = list[tuple[float, float, str]]
SHORTEST_TURN, LONGEST_TURN = 2.0, 6.0


class Conversation(NamedTuple):
    samples: np.ndarray
    """Over (sample, channel)."""
    rate: int
    turns: Turns

    def mono(self) -> "Conversation":
        return self._replace(samples=self.samples.mean(axis=1, keepdims=True))

    def by_telephone(self) -> "Conversation":
        samples, rate = telephone(self.samples, self.rate)
        return Conversation(samples.reshape(len(samples), -1), rate, self.turns)


def labelled(folder: str) -> dict[str, Conversation]:
    """Those in `calls/bank`, `calls/booking` or `meetings`."""
    turns = defaultdict(list)
    with open(DATA / folder / "reference.csv") as file:
        for row in csv.DictReader(file):
            if row["tier"] == "speakers":
                turns[row["recording"]].append(
                    (float(row["start"]), float(row["end"]), row["label"])
                )
    for path in (DATA / folder).glob("*.rttm"):
        for fields in map(str.split, path.read_text("utf-8").splitlines()):
            start, length = float(fields[3]), float(fields[4])
            turns[path.stem].append((start, start + length, fields[7]))
    paths = (path for path in (DATA / folder).iterdir() if path.suffix in (".flac", ".wav"))
    return {
        path.stem: Conversation(
            *soundfile.read(path, dtype="float32", always_2d=True), turns[path.stem]
        )
        for path in sorted(paths)
    }


def from_timit(count: int, seed: int) -> dict[str, Conversation]:
    """Of 1 to 5 speakers who return, all at one level. Every second one has no pauses."""
    mixes, rng = tool("make_mixes"), np.random.default_rng(seed)
    said = {
        folder.name: [mixes.read_sentence(path) for path in sorted(folder.glob("*.wav"))]
        for folder in sorted(DATA.glob("timit/dr*"))
    }
    conversations = {}
    for number in range(count):
        present = rng.permutation(list(said))[: number % 5 + 1].tolist()
        left = {
            who: [said[who][i] for i in rng.permutation(10)[: rng.integers(5, 11)]]
            for who in present
        }
        parts, turns, at, who = [], [], 0.0, None
        while able := [each for each in left if left[each]]:
            who = str(rng.choice([each for each in able if each != who] or able))
            wanted, start = rng.uniform(SHORTEST_TURN, LONGEST_TURN - 2), at
            while left[who] and at - start < wanted:
                sentence = left[who].pop()
                parts.append(sentence.samples[sentence.speech[0][0] : sentence.speech[-1][1]])
                at += len(parts[-1]) / mixes.RATE
            turns.append((start, at, who))
            parts.append(2e-5 * rng.standard_normal(number % 2 * rng.integers(1000, 12_000)))
            at += len(parts[-1]) / mixes.RATE
        samples = np.concatenate(parts, dtype=np.float32)[:, None]
        conversations[f"timit{number:02}"] = Conversation(samples, mixes.RATE, turns)
    return conversations
