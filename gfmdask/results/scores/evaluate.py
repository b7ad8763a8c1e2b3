"""Score a store's segments against a reference."""

import functools
import operator
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from gfmdask.errors import InputError
from gfmdask.io.store.reader import StoreReader
from gfmdask.io.urls import Location
from gfmdask.results.choice import Names
from gfmdask.results.scores.truth import Counts, read_truths

COLUMNS = ("start", "end", "label")


@dataclass(frozen=True)
class TierScores:
    total: dict[str, float]
    """From the counts of all the recordings, added up before any ratio is taken."""
    recordings: pd.DataFrame
    """The same for each recording, by id. A ratio of nothing to nothing is NaN."""
    against: list[str]
    """The reference's tiers that were used."""
    tolerance: float | None
    """In seconds; None for speech."""
    unlabelled: int
    """How many recordings with results the reference does not label."""


@dataclass(frozen=True)
class Evaluation:
    tiers: dict[str, TierScores]
    skipped: dict[str, str]
    """The reference's recordings that were not scored, each with the reason."""


def evaluate(
    store: Location,
    reference: Location | None = None,
    *,
    tier: Names = None,
    reference_tier: Names = None,
    tolerance: float | None = None,
    encoding: str | None = None,
) -> Evaluation:
    """Score the segments in `store` over the time that `reference` covers.

    `reference` is a label file, a folder of them or another store. Without it, the store's own
    imported tiers are used. Every tier that it plainly labels is scored, unless `tier` names the
    store's tiers or `reference_tier` its own. A boundary matches within `tolerance` seconds: by
    default 0.5 for changes, and otherwise 0.02.

    >>> store, corpus = getfixture("store"), getfixture("corpus")
    >>> list(evaluate(store, corpus / "reference.csv").tiers["phones"].total)[:4]
    ['f1', 'precision', 'recall', 'r_value']
    """
    reader = StoreReader(store)
    truths, skipped = read_truths(
        reader, reference, reader.tiers, tier, reference_tier, tolerance, encoding
    )
    with_results = int(reader.ready.sum())
    tiers = {}
    for name, truth in truths.items():
        lacking = [id_ for id_ in truth.recordings if not reader.recording(id_).has(name)]
        skipped |= dict.fromkeys(lacking, f"the recording has no {name}")
        if len(lacking) == len(truth.recordings):
            raise InputError(f"none of the recordings that the reference labels has {name}")
        counts = {
            id_: truth.recordings[id_].count(reader.segments(id_, name, COLUMNS))
            for id_ in in_store_order(reader, truth.recordings.keys() - lacking)
        }
        table = pd.DataFrame.from_dict(
            {id_: each.scores() for id_, each in counts.items()}, "index"
        )
        tiers[name] = TierScores(
            total(counts.values()).scores(),
            table.sort_index().rename_axis("recording"),
            truth.against,
            truth.tolerance,
            with_results - len(truth.recordings),
        )
    reader.check_current()
    return Evaluation(tiers, skipped)


def total(counts: Iterable[Counts]) -> Counts:
    return functools.reduce(operator.add, counts)


def in_store_order(reader: StoreReader, ids: Iterable[str]) -> list[str]:
    """So that each chunk is read once."""
    return list(reader.recordings["feature_start"].loc[list(ids)].sort_values().index)
