"""Labels and a store: those of files for its recordings, and those that it holds itself."""

import numpy as np
import pandas as pd

from gfmdask.errors import InputError
from gfmdask.io.references.labels import Labels
from gfmdask.io.references.matching import Reference, read_reference
from gfmdask.io.references.parts import RecordingFacts
from gfmdask.io.store.reader import StoreReader
from gfmdask.io.store.stored_recording import StoredRecording
from gfmdask.io.urls import Location


def recording_facts(reader: StoreReader) -> pd.DataFrame:
    """What `read_reference` needs. A recording in which one stage failed counts as ok."""
    status = np.where(reader.ready, "ok", reader.column("status"))
    return reader.recordings.filter(RecordingFacts._fields).assign(status=status)


def reference_for(
    reader: StoreReader, location: Location, *, encoding: str | None = None, uem: bool = False
) -> Reference:
    """As `read_reference`, but it is an error if none of the labels can be used."""
    recordings = recording_facts(reader)
    reference = read_reference(location, recordings, encoding=encoding, uem=uem)
    if not reference.tiers:
        reasons = [f"{name}: {why}" for name, why in list(reference.skipped.items())[:3]]
        like = f" The store's ids are like {recordings.index[0]!r}" if len(recordings) else ""
        raise InputError(
            f"none of the labels can be used ({'; '.join(reasons) or 'there are none'}).{like}"
        )
    return reference


def stored_labels(recording: StoredRecording, tier: str) -> Labels:
    start, end, label = (recording.rows(tier, name)[:] for name in ("start", "end", "label"))
    is_points = recording.reader.tier(tier).points
    return Labels(tier, np.column_stack([start, end]), label.tolist(), is_points)


def stored_reference(reader: StoreReader, tiers: list[str], ids: set[str]) -> Reference:
    """Tiers of a store as a reference for the recordings `ids`, which may be another store's."""
    reference, names = Reference(), reader.column("recording")
    for tier in tiers:
        places = np.flatnonzero(reader.has(tier))
        for place in places[np.argsort(reader.extent(tier, places)[0])].tolist():
            recording, id_ = StoredRecording(reader, place), names[place]
            if id_ not in ids:
                reference.skipped[id_] = "matches no recording with results"
            elif reader.schemas[tier].origin == "import" and reader.has_old_labels[place]:
                reference.skipped[id_] = "its audio has changed since its labels were imported"
            else:
                reference.tiers.setdefault(tier, {})[id_] = stored_labels(recording, tier)
                reference.ranks[tier, id_] = 0
    reader.check_current()
    return reference
