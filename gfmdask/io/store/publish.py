"""Make what readers see agree with the plan. Only the process that holds the lock does this."""

import itertools
import warnings
from collections.abc import Mapping
from typing import Any

import zarr
from zarr.storage import MemoryStore

from gfmdask.analysis.spectra import FREQUENCY, frequencies
from gfmdask.io.store import layout, recordings
from gfmdask.io.store.arrays import ArraySpec
from gfmdask.io.store.format import FORMAT_VERSION
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.plan import Plan

ROOT = "zarr.json"
STATUS_CHUNKS = "recordings/status/c/"


def publish(objects: Objects, plan: Plan, known: Mapping[str, bytes]) -> dict[str, bytes]:
    """Write each object that differs, in an order that is safe to interrupt anywhere.

    A status turns to pending before its results go, and to ok after they are all visible.
    Readers take every shape from the root, so it follows the objects that it describes.
    Returns the objects, which need not be read again if they are given as `known`.
    """
    drafts = _draft(plan)
    unfinished = bool(plan.pending())

    def turn(key: str) -> int:
        if key.startswith(STATUS_CHUNKS):
            return 0 if unfinished else 3
        return 2 if key == ROOT else 1

    doubtful = {key: content for key, content in drafts.items() if known.get(key) != content}
    for _, keys in itertools.groupby(sorted(objects.differing(doubtful), key=turn), turn):
        objects.write_all({key: drafts[key] for key in keys})
    for name in objects.names("recordings"):
        if name != ROOT and f"recordings/{name}/{ROOT}" not in drafts:
            objects.remove(f"recordings/{name}")
    return drafts


def _draft(plan: Plan) -> dict[str, bytes]:
    """All the metadata, the group `recordings` and the coordinates, built in memory."""
    contents: dict[str, Any] = {}
    store = MemoryStore(contents)
    attributes = {
        "title": "gfmdask store",
        "format_version": FORMAT_VERSION,
        "stages": plan.stages,
        "settings": plan.settings.model_dump(mode="json"),
    }
    zarr.create_group(store, attributes=attributes)
    for variable, values in recordings.table(list(plan.recordings.values()), plan.tiers):
        spec = ArraySpec("recordings", variable, (), layout.ROW_BLOCK)
        spec.create(store, len(values))[:] = values
    for stage, axis in layout.AXES.items():
        for spec in layout.frame_arrays(stage, plan.settings) if stage in plan.stages else ():
            spec.create(store, plan.lengths[axis])
    if "spectrogram" in plan.stages:
        hertz, sigma = (
            frequencies(plan.settings.spectrogram),
            plan.settings.spectrogram.sigma_seconds,
        )
        spec = ArraySpec("spectrogram", FREQUENCY, (), len(hertz))
        spec.create(store, len(hertz), window_sigma=sigma)[:] = hertz.values
    for tier in plan.tiers:
        for table, length in table_lengths(plan, tier).items():
            for spec in layout.table_arrays(table, tier, plan.settings):
                spec.create(store, length)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata")  # xarray warns without it.
        zarr.consolidate_metadata(store)
    return {key: buffer.to_bytes() for key, buffer in contents.items()}


def table_lengths(plan: Plan, tier: str) -> dict[str, int]:
    joined = [each.rows[tier] for each in plan.recordings.values() if tier in each.rows]
    if not joined:
        return {"segments": 0, "boundaries": 0}
    last = max(joined)
    return {
        "segments": last.segment_start + last.segments,
        "boundaries": last.boundary_start + last.segments - 1,
    }
