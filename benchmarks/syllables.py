"""How well the tier `syllables` finds the vowels that people labelled, and how fast."""

import functools
import re
from collections.abc import Callable

import numpy as np
import soundfile

import gfmdask
from benchmarks.common import DATA, best_time, print_table, speech, telephone, tool

TIMIT_NUCLEI = "iy ih eh ey ae aa aw ay ah ao oy ow uh uw ux er ax ix axr ax-h el em en eng"
IPA_NUCLEUS = re.compile("[aeiouyɛɔɑɪɯəʌʊɨæøœɐɒɤɵʉɘɜɝõāü\u0329]")
TUNED_ON = ("dr1", "dr5")

Change = Callable[[np.ndarray, int], tuple[np.ndarray, int]]


@functools.cache
def nuclei(corpus: str) -> dict[str, np.ndarray]:
    """The middle of each vowel and syllabic consonant, by recording."""
    phones = tool("score").read(DATA / corpus / "reference.csv")["phones"]
    is_nucleus = TIMIT_NUCLEI.split().__contains__ if corpus == "timit" else IPA_NUCLEUS.search
    return {
        id_: np.array([(start + end) / 2 for start, end, label in rows if is_nucleus(label)])
        for id_, rows in phones.items()
    }


def scores(
    corpus: str, keep: Callable[[str], bool] = bool, change: Change = lambda *same: same
) -> tuple[float, float]:
    """F1, and the mean error of each recording's count as a share of it."""
    counts = []
    for id_, middles in nuclei(corpus).items():
        if keep(id_) and len(middles):
            (path,) = (p for p in DATA.glob(f"{corpus}/{id_}.*") if p.suffix in (".wav", ".flac"))
            found = gfmdask.segment(*change(*soundfile.read(path)), tier="syllables")
            held = np.searchsorted(middles, found.end) > np.searchsorted(middles, found.start)
            counts.append((held.sum(), len(held), len(middles)))
    hits, called, true = np.array(counts).T
    return 2 * hits.sum() / (called + true).sum(), float(np.mean(abs(called - true) / true))


def in_noise(samples: np.ndarray, rate: int) -> tuple[np.ndarray, int]:
    return samples + np.random.default_rng(0).normal(0, samples.std() / 10**0.5, len(samples)), rate


def is_held_out(id_: str) -> bool:
    return not id_.startswith(TUNED_ON)


def main() -> None:
    cases = {
        "TIMIT, the speakers that it was tuned on": ("timit", lambda id_: not is_held_out(id_)),
        "TIMIT, the others": ("timit", is_held_out),
        "the others, by telephone": ("timit", is_held_out, telephone),
        "the others, in white noise at 10 dB": ("timit", is_held_out, in_noise),
        "words in 19 languages": ("voxangeles",),
        "h-vowel-d words": ("vowels",),
    }
    rows = [[name, *map("{:.3f}".format, scores(*case))] for name, case in cases.items()]
    print_table("Syllables", ["recordings", "F1", "error of the count"], rows)
    seconds = best_time(lambda: gfmdask.segment(speech(), 16_000, tier="syllables"))
    print(
        f"\nFrom samples, with the tier speech: {len(speech()) / 16_000 / seconds:,.0f}× real time"
    )


if __name__ == "__main__":
    main()
