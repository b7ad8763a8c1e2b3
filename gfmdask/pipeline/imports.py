"""Keep a user's tiers in a store."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gfmdask.analysis.schema import Schema, Tier
from gfmdask.errors import InputError
from gfmdask.io.store.plan import Plan, Result
from gfmdask.io.store.staging import staged_files, staging
from gfmdask.io.store.writer import StoreWriter
from gfmdask.pipeline.cluster.workers import IN_PROCESS, Workers
from gfmdask.pipeline.finalising.steps import finalise
from gfmdask.pipeline.planning.recipe import Recipe
from gfmdask.pipeline.watcher import Watcher
from gfmdask.stages.registry import STAGES

LONGEST_KEY = 40  # Characters of a tier's name that go into paths and the names of columns.


class ImportedTier(NamedTuple):
    rows: Mapping[str, Mapping[str, np.ndarray]]
    """By id: the columns `start`, `end` and `label`, in the order in which to keep them."""
    points: bool = False
    pause: str | None = None
    """The label of the spans in which nothing happens, if the rows tell."""


def put_tiers(store: StoreWriter, tiers: Mapping[str, ImportedTier]) -> None:
    """Add these tiers, by name, or replace their rows for just the recordings that they hold.

    Get `store` from `writer.existing`. A kill leaves either all the old rows or all the new, which
    the next import or run then shows.
    """
    plan = store.plan
    for name, tier in tiers.items():
        _check_replaceable(name, plan.stages.get(name), tier)
    for name, tier in tiers.items():
        described = Tier(points=tier.points)
        schema = plan.stages.setdefault(name, Schema(_key(name, plan), 1, "import", tier=described))
        if tier.pause is not None:
            schema = plan.stages[name] = replace(schema, tier=replace(described, pause=tier.pause))
        store.check_names()
        # A file that the plan names may be missing, and its number must not be given out again.
        file = max((plan.last_file(name), *staged_files(store.objects, schema))) + 1
        readers = Recipe().dependents([name], plan.stages)
        with staging(store.objects, schema, file) as writer:
            for key in _in_table_order(plan, tier.rows):
                writer.add(tier.rows[key])
                recording = plan.recordings[key]
                recording.moving |= recording.shown and recording.has(name)
                plan.withdraw(recording, readers)
                digest = recording.survey.digest if recording.survey else ""
                recording.results[name] = Result(1, "", writer.assign(key), file, digest=digest)
    store.begin()
    with Workers(IN_PROCESS, store, Watcher()) as workers:
        finalise(store, workers, [])


def _check_replaceable(name: str, held: Schema | None, tier: ImportedTier) -> None:
    stage = STAGES.get(name)
    if (
        (held and held.origin != "import")
        or (stage and not stage.tier)
        or name in ("audio", "channels")
    ):
        raise InputError(
            f"gfmdask computes {name!r} itself, and an import never replaces that. "
            f"Give yours another name, as with --tier {name}:my_{name}"
        )
    if held and held.tier and held.tier.points != tier.points:
        kinds = ("intervals", "points")
        raise InputError(
            f"the tier {name!r} holds {kinds[held.tier.points]}, and these labels are "
            f"{kinds[tier.points]}; give them another name with --tier NAME:NEW_NAME"
        )


def _key(name: str, plan: Plan) -> str:
    """A name that any file system and SQL can hold, and that no other stage has in any case."""
    taken = {each.key.casefold() for each in plan.stages.values()} | {"decoding"}
    taken |= {each for each in STAGES if each != name}
    stem = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:LONGEST_KEY] or "tier"
    keys = (stem, *(f"{stem}_{number}" for number in range(2, len(taken) + 3)))
    return next(key for key in keys if key.casefold() not in taken)


def _in_table_order(plan: Plan, ids: Iterable[str]) -> list[str]:
    return sorted(ids, key=lambda name: plan.recordings[name].spans.get("feature", (np.inf,)))
