"""Recordings whose speakers are known: the public calls and meetings, and made-up conversations."""

import csv
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

import gfmdask
from benchmarks.common import DATA, telephone, tool
from gfmdask.analysis.scoring import intersection, length, union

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


def write(folder: Path, conversations: Mapping[str, Conversation]) -> Path:
    """The audio, its `reference.csv`, and `counted.csv`, a manifest that gives the counts."""
    reference = [("recording", "tier", "start", "end", "label")]
    manifest = [("id", "path", "speakers")]
    for name, (samples, rate, turns) in conversations.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / f"{name}.wav", samples, rate, "FLOAT")
        reference += [(name, "speakers", *turn) for turn in turns]
        manifest.append((name, f"{name}.wav", len({who for *_, who in turns})))
    for name, rows in (("reference.csv", reference), ("counted.csv", manifest)):
        with open(folder / name, "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    return folder


def found(store: Path, tier: str) -> dict[str, Turns]:
    """A tier's rows in each recording."""
    rows = defaultdict(list)
    sql = (
        f"""SELECT recording, start, "end", label FROM segments WHERE tier = '{tier}' ORDER BY 2"""
    )
    for name, *row in gfmdask.open(store).query(sql).itertuples(index=False):
        rows[name].append(tuple(row))
    return rows


def speaker_scores(corpus: Mapping[str, Conversation], turns: Mapping[str, Turns]) -> dict:
    """The confusion, the coverage and the share of right counts, by the independent scorer."""
    return tool("score").score_speakers({name: each.turns for name, each in corpus.items()}, turns)


def utterance_scores(corpus: Mapping[str, Conversation], said: Mapping[str, Turns]) -> list[float]:
    """The share of utterances with over 0.5 s of a second speaker alone; the longest; and the
    share that they keep of the speech in turns of a second or more."""
    mixed, kept, spoken = [], 0.0, 0.0
    for name, each in corpus.items():
        active = tool("score").activity(each.turns, 100 * len(each.samples) // each.rate)
        alone = active & (active.sum(axis=0) == 1)
        for start, end, _ in said[name]:
            seconds = alone[:, round(100 * start) : round(100 * end)].sum(axis=1) / 100
            mixed.append(seconds.sum() - seconds.max() > 0.5)
        long = union(np.array([turn[:2] for turn in each.turns if turn[1] - turn[0] >= 1]))
        kept += length(intersection(long, np.array([row[:2] for row in said[name]])))
        spoken += length(long)
    longest = max(end - start for name in corpus for start, end, _ in said[name])
    return [np.mean(mixed), longest, kept / spoken]
