"""How a store stands, from its index alone."""

from typing import Any

import numpy as np

from gfmdask.io.store.reader import StoreReader
from gfmdask.io.urls import Location


def overview(store: Location) -> dict[str, Any]:
    reader = StoreReader(store)
    ids, status = reader.column("recording"), reader.column("status")
    everyone = np.flatnonzero(reader.ready)
    ok, failed = int(np.count_nonzero(status == "ok")), status == "failed"
    computed = [name for name, schema in reader.schemas.items() if schema.origin != "import"]
    lacking = {
        name: int(np.count_nonzero(reader.ready & (reader.versions(name) == 0)))
        for name in computed
    }
    facts = {
        "store": reader.url,
        "format_version": reader.format_version,
        "ok": ok,
        "done": ok,
        "pending": int(np.count_nonzero(status == "pending")),
        "failed": dict(zip(ids[failed], reader.column("message")[failed], strict=True)),
        "seconds": float(np.nansum(reader.column("duration")[~failed | reader.ready])),
        "stages": reader.stages,
        "segments": {tier: int(reader.extent(tier, everyone)[1].sum()) for tier in reader.tiers},
        "older": _older(reader),
        "lacking": {
            name: count
            for name, count in lacking.items()
            if count and not _is_retired(reader, name)
        },
        "settings": reader.all_settings,
    }
    reader.check_current()
    return facts


def _older(reader: StoreReader) -> dict[str, int]:
    """For each stage, and for the decoding: how many recordings an older version did."""
    from gfmdask.stages.registry import STAGES

    counts = {}
    for name in filter(reader.has_built_in, STAGES):
        versions = reader.versions(name)
        counts[name] = int(np.count_nonzero((versions > 0) & (versions < STAGES[name].version)))
    counts["decoding"] = _older_decoding(reader)
    return {name: count for name, count in counts.items() if count}


def _older_decoding(reader: StoreReader) -> int:
    from gfmdask.io import audio
    from gfmdask.io.store.ledger import load_plan

    count = 0
    for store in reader.stores:  # Only the plan says which kinds of file the recordings are.
        if (
            store.format_version == 1
            or (store.column("decoding_version")[store.ready] < audio.VERSION).any()
        ):
            shown = (each for each in load_plan(store.objects).recordings.values() if each.shown)
            count += sum(audio.is_outdated(each.entry, each.surveyed) for each in shown)
    return count


def _is_retired(reader: StoreReader, stage: str) -> bool:
    from gfmdask.stages.registry import STAGES

    return reader.has_built_in(stage) and stage not in STAGES
