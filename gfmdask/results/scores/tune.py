"""Pick each tier's sensitivity from a store's features and a reference."""

import math
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gfmdask.errors import InputError
from gfmdask.io.settings_file import write_settings_file
from gfmdask.io.store.reader import StoreReader
from gfmdask.io.urls import Location
from gfmdask.results.choice import Names, listed
from gfmdask.results.scores.evaluate import COLUMNS, in_store_order, total
from gfmdask.results.scores.truth import Counts, TierTruth, read_truths
from gfmdask.settings.section import Section
from gfmdask.stages.registry import STAGES, TIERS
from gfmdask.stages.settings import Settings
from gfmdask.stages.stage import Inputs

SENSITIVITIES = (
    0.06, 0.12, 0.18, 0.25, 0.35, 0.5, 0.6, 0.7, 0.85,
    1.0, 1.2, 1.4, 1.7, 2.0, 2.8, 4.0, 5.6, 8.0, 16.0,
)  # fmt: skip
TUNABLE = [name for name in TIERS if hasattr(getattr(Settings(), name, None), "sensitivity")]
FOLDS = 5
_SECONDS_IN_MEMORY = 900

Progress = Callable[[list[str], str], Iterable[str]]


@dataclass(frozen=True)
class TierTuning:
    sensitivity: float
    """The best on all the recordings."""
    held_out: dict[str, float] | None
    """The scores to expect: each recording's, at the sensitivity picked without its fold.

    None if there is only one recording.
    """
    before: dict[str, float]
    """The scores of the same recordings at the store's own sensitivity."""
    store_sensitivity: float
    folds: list[list[str]]
    """The ids that were held out together."""
    curve: pd.DataFrame
    """The scores on all the recordings, by sensitivity."""
    against: list[str]


@dataclass(frozen=True)
class Tuning:
    tiers: dict[str, TierTuning]
    settings: dict[str, Any]
    """Those of the store that are not defaults, with the sensitivities that were picked."""
    skipped: dict[str, str]
    """The reference's recordings that were not used, each with the reason."""


def tune(
    store: Location,
    reference: Location | None = None,
    *,
    tier: Names = None,
    reference_tier: Names = None,
    tolerance: float | None = None,
    encoding: str | None = None,
    output: Location | None = None,
    overwrite: bool = False,
    progress: Progress = lambda ids, tier: ids,
) -> Tuning:
    """Find the sensitivities with the best F1, or the least speech error. The store is only read.

    The options are those of `evaluate`, but a tier need not be in the store. The settings are
    written to `output`, if given. `progress` wraps each tier's ids, as a progress bar does.

    >>> store, corpus = getfixture("store"), getfixture("corpus")
    >>> len(tune(store, corpus / "reference.csv", tier="changes").tiers["changes"].folds)
    4
    """
    if output is not None:
        _check_output(Path(output), overwrite)
    reader = StoreReader(store)
    if fixed := [name for name in listed(tier) if name not in TUNABLE]:
        raise InputError(f"{fixed[0]!r} has no sensitivity to tune; these do: {', '.join(TUNABLE)}")
    stored = [name for name in TUNABLE if name in reader.tiers]
    held = TUNABLE if tier or not stored else stored
    truths, skipped = read_truths(
        reader, reference, held, tier, reference_tier, tolerance, encoding
    )
    tiers = {name: _tune_tier(reader, name, truth, progress) for name, truth in truths.items()}
    reader.check_current()
    settings = reader.settings.model_dump(mode="json", exclude_defaults=True)
    for name, tuning in tiers.items():
        settings.setdefault(name, {})["sensitivity"] = tuning.sensitivity
    if output is not None:
        write_settings_file(output, settings)
    return Tuning(tiers, settings, skipped)


def _check_output(path: Path, overwrite: bool) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path} cannot be written: it must be a file in a local folder")
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path} exists; name another --output, or give --overwrite")


def _tune_tier(reader: StoreReader, tier: str, truth: TierTruth, progress: Progress) -> TierTuning:
    section = getattr(reader.settings, tier)
    current = section.sensitivity
    trials = {
        value: section.model_copy(update={"sensitivity": value})
        for value in sorted({*SENSITIVITIES, current})
    }
    ids = sorted(truth.recordings)
    folds = [ids[first::FOLDS] for first in range(min(FOLDS, len(ids)))]
    fold_of = {id_: index for index, fold in enumerate(folds) for id_ in fold}
    sums: list[dict[float, Counts]] = [{} for _ in folds]
    for id_ in progress(in_store_order(reader, ids), tier):
        features, fold = _preloaded(reader.recording(id_).inputs(tier)), sums[fold_of[id_]]
        for value, settings in trials.items():
            counts = truth.recordings[id_].count(_segments(features, tier, settings))
            fold[value] = total([fold[value], counts]) if value in fold else counts
    overall = _joined(sums)
    if all(math.isnan(counts.merit) for counts in overall.values()):
        needed = "both speech and nonspeech" if tier == "speech" else "boundaries"
        raise InputError(f"to tune {tier}, the reference must have {needed}")
    held_out = None
    if len(folds) > 1:
        picks = [_best(_joined(sums[:i] + sums[i + 1 :]), current) for i in range(len(folds))]
        held_out = total(fold[pick] for fold, pick in zip(sums, picks, strict=True)).scores()
    curve = pd.DataFrame.from_dict(
        {value: each.scores() for value, each in overall.items()}, "index"
    )
    return TierTuning(
        sensitivity=_best(overall, current),
        held_out=held_out,
        before=overall[current].scores(),
        store_sensitivity=current,
        folds=folds if held_out else [],
        curve=curve.rename_axis("sensitivity"),
        against=truth.against,
    )


def _joined(folds: list[dict[float, Counts]]) -> dict[float, Counts]:
    return {value: total(fold[value] for fold in folds) for value in folds[0]}


def _best(counts: dict[float, Counts], current: float) -> float:
    """Of equally good values, the nearest to the current one."""
    nearest_first = sorted(counts, key=lambda value: abs(math.log(value / current)))
    return max(nearest_first, key=lambda value: np.nan_to_num(counts[value].merit, nan=-math.inf))


def _preloaded(inputs: Inputs) -> Inputs:
    """Every sensitivity reads them again, so those of a short recording are read once and held."""
    if inputs.duration > _SECONDS_IN_MEMORY:
        return inputs
    return replace(inputs, arrays={name: array[:] for name, array in inputs.arrays.items()})


def _segments(features: Inputs, tier: str, settings: Section) -> dict[str, np.ndarray]:
    find = STAGES[tier].compute
    assert find is not None
    batches = [[batch[name] for name in COLUMNS] for batch in find(features, settings)]
    return dict(zip(COLUMNS, map(np.concatenate, zip(*batches, strict=True)), strict=True))
