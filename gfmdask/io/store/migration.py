"""Bring a store of format 1 to format 2. Its arrays stay as they are, and its ledger changes.

Nothing of the old ledger goes until the new plan is saved, so a kill at any point loses nothing.
"""

import json
from collections.abc import Iterator
from typing import Any

from gfmdask.errors import DamageError
from gfmdask.io.store import format1, layout
from gfmdask.io.store.blocks import BlockCache
from gfmdask.io.store.chunks import chunk_store
from gfmdask.io.store.format import LEDGER, ROOT
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.plan import Plan, Recording, Result
from gfmdask.io.store.staging import stage_from_tables

OLD_LEDGER = (f"{LEDGER}/stages", f"{LEDGER}/running", f"{LEDGER}/progress.json")
# Format 1 kept caveats as prose alone.
_CAVEATS = {"cut short": "cut_short", "cancel": "channels_cancel", "damaged": "damaged"}


def converted(
    objects: Objects, head: dict[str, Any], rows: Iterator[dict[str, Any]]
) -> tuple[dict[str, Any], Iterator[dict[str, Any]]]:
    """The lines of a plan of format 1, as format 2 has them."""
    root = _root(objects)
    root["attributes"]["stages"] = kept = [
        name
        for name in head["stages"]
        if name in root["attributes"]["stages"] and name not in head["discarded"]
    ]
    nodes = root["consolidated_metadata"]["metadata"]
    done = {name: _finished_partitions(objects, name) for name in kept}
    ours = {path for name in kept for path in format1.array_paths(name)}
    arrays = {
        path: _dtype(node)
        for path, node in nodes.items()
        if path in ours or format1.is_column(path, node)
    }
    half_made = {*head["stages"], *head["discarded"]}.difference(kept)
    stages = format1.schemas(root)
    new_head = {
        "settings": head["settings"],
        "stages": stages,
        "partition_count": head["partition_count"],
        "lengths": head["lengths"],
        "page": 65_536,
        "arrays": arrays,
        "obsolete": [path for name in sorted(half_made) for path in format1.array_paths(name)],
        "vacated": [(partition, {axis: span}) for partition, axis, span in head["vacated"]],
        "untidy": [name for name in kept if name in stages and stages[name].tier],
    }
    return new_head, (_recording(row, done) for row in rows)


def stage_rows(objects: Objects, plan: Plan) -> None:
    """Copy each partition's rows from the tables to the ledger, from which tables are joined."""
    store = chunk_store(objects)
    for tier in plan.tiers:
        specs = layout.stage_arrays(plan.stages[tier], plan.settings)
        tables = {spec.path: BlockCache(spec.open(store)) for spec in specs}
        for number, recordings in plan.partitions().items():
            if held := [each for each in recordings if each.has(tier)]:
                try:
                    stage_from_tables(
                        objects, plan.stages[tier], number, _results(held, tier), tables
                    )
                except DamageError:  # So the run finds them again.
                    for recording in held:
                        plan.withdraw(recording, [tier])
                        recording.redoing = True


def _results(recordings: list[Recording], tier: str) -> dict[str, Result]:
    return {each.id: each.results[tier] for each in recordings}


def _recording(row: dict[str, Any], done: dict[str, set[str]]) -> dict[str, Any]:
    results, is_ok = {}, row["status"] == "ok"
    for stage, partitions in done.items():
        if stage in row["rows"]:
            segment_start, boundary_start, count = row["rows"][stage]
            results[stage] = Result(1, "", count, row["partition"], segment_start, boundary_start)
        elif is_ok or (
            stage in ("features", "spectrogram") and str(row["partition"]) in partitions
        ):
            results |= dict.fromkeys(format1.stage_names(stage), Result(1))
    survey = row["survey"]
    if survey and (text := survey.pop("message")):
        kind = next((kind for words, kind in _CAVEATS.items() if words in text), "wrong_length")
        survey["caveats"] = [{"kind": kind, "text": text}]
    error = row["message"] if row["status"] == "failed" else ""
    placed = {key: row[key] for key in ("entry", "partition", "spans")}
    return placed | {"error": error, "survey": survey, "results": results, "shown": is_ok}


def _root(objects: Objects) -> dict[str, Any]:
    """As gfmdask wrote it, or empty if the first run was killed before it got so far."""
    empty = {"attributes": {"stages": []}, "consolidated_metadata": {"metadata": {}}}
    content = objects.read(ROOT)
    return json.loads(content) if content else empty


def _finished_partitions(objects: Objects, stage: str) -> set[str]:
    """Format 1 had a folder of records for each setting. Of several, none can be trusted."""
    folders = objects.names(folder := f"{LEDGER}/stages/{stage}")
    return set(objects.names(f"{folder}/{folders[0]}/done") if len(folders) == 1 else ())


def _dtype(node: dict[str, Any]) -> str:
    return "T" if node["data_type"] == "string" else node["data_type"]
