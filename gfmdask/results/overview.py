"""How a store stands, from its index alone."""

from typing import Any

from gfmdask.io.store.reader import StoreReader
from gfmdask.io.urls import Location


def overview(store: Location) -> dict[str, Any]:
    reader = StoreReader(store)
    recordings = reader.recordings
    ok, failed, pending = (
        recordings[recordings["status"] == status] for status in ("ok", "failed", "pending")
    )
    analysed = min(reader.analysed(), len(pending))
    return {
        "store": reader.url,
        "format_version": reader.format_version,
        "ok": len(ok),
        "done": len(ok) + analysed,
        "pending": len(pending) - analysed,
        "failed": failed["message"].to_dict(),
        "seconds": float(ok["duration"].sum() + pending["duration"].sum()),
        "stages": reader.stages,
        "segments": {tier: int(ok[f"{tier}_segment_count"].sum()) for tier in reader.tiers},
        "settings": reader.settings.model_dump(mode="json"),
    }
