"""The recordings' quality, and those that deserve a look."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from gfmdask.io.store.reader import StoreReader
from gfmdask.results.report.statistics import Distribution

CLIPPED, NARROW, NOISY_DB, MUSIC, SILENT_DB = 0.001, 0.6, 10, 0.1, -60


class Quality(NamedTuple):
    distributions: list[Distribution]
    findings: list[tuple[str, list[str]]]
    """Each with the ids that it holds for."""


def recordings_quality(reader: StoreReader, places: np.ndarray) -> Quality:
    def column(name: str) -> np.ndarray:
        return reader.column(name)[places]

    distributions = {
        "peak_db": Distribution("Peak of a recording", "dB", -60, 20),
        "level_db": Distribution("Level of a recording", "dB", -80, 20),
        "snr_db": Distribution("Speech over noise (SNR)", "dB", -20, 100),
        "bandwidth": Distribution("Bandwidth", "Hz", 1e-4, 1e6, "log"),
    }
    for name, distribution in distributions.items():
        distribution.add(column(name))
    findings = {
        f"over {CLIPPED:.1%} of the samples are clipped": column("clipped") > CLIPPED,
        f"the bandwidth is under {NARROW:.0%} of what the rate allows, as after upsampling": (
            column("bandwidth") < NARROW * column("rate") / 2
        ),
        f"the SNR is under {NOISY_DB} dB": column("snr_db") < NOISY_DB,
        f"over {MUSIC:.0%} of the time is music": column("music") > MUSIC,
        f"the peak is under {SILENT_DB} dB": column("peak_db") < SILENT_DB,
    }
    ids = column("recording")
    found = [(text, ids[marks].tolist()) for text, marks in findings.items() if marks.any()]
    copies = defaultdict(list)
    for id_, digest in zip(ids, column("digest"), strict=True):
        copies[digest].append(id_)
    found += [("copies of one another", each) for key, each in copies.items() if key and each[1:]]
    return Quality(list(distributions.values()), found)
