"""`gfmdask.remove`."""

from collections.abc import Iterable
from dataclasses import dataclass

from distributed import Client

from gfmdask.errors import InputError
from gfmdask.io.names import Places
from gfmdask.io.store.writer import StoreWriter, existing
from gfmdask.io.urls import Location
from gfmdask.pipeline import damage
from gfmdask.pipeline.cluster.remote import is_visible
from gfmdask.pipeline.cluster.workers import Cluster, Workers
from gfmdask.pipeline.finalising.steps import finalise
from gfmdask.pipeline.watcher import Watcher

FEW_PARTITIONS = 100  # Moving the rows of so many takes less time than starting a cluster.


@dataclass(frozen=True)
class Removed:
    recordings: list[str]
    still_there: dict[str, str]
    """The audio's path, by id, where it still exists. A run on its corpus would add it again."""


def remove(
    store: Location,
    recordings: str | Iterable[str],
    *,
    client: Client | str | None = None,
    workers: int | None = None,
    watcher: Watcher | None = None,
) -> Removed:
    """Erase recordings from a store: their frames, rows, imported labels, ids and paths.

    Their audio is left alone. If it is interrupted, the same call or the next run finishes it.
    `client` and `workers` are as for `run`.
    """
    names = [recordings] if isinstance(recordings, str) else list(recordings)
    cluster = Cluster.checked(client, workers)
    with existing(store) as writer:
        plan = writer.plan
        names = _stored_ids(writer, names)
        writer.check_deleting()
        paths = {
            name: [each.path for each in plan.recordings[name].entry.sources] for name in names
        }
        cluster = cluster.unless_small(plan.partition_count <= FEW_PARTITIONS)
        with Workers(cluster, writer, watcher or Watcher()) as pool:
            damage.repair_noted(writer, pool)
            for name in names:
                plan.remove(plan.recordings[name])
            writer.begin()
            finalise(writer, pool, [])
    there = {name: next(filter(is_visible, each), None) for name, each in paths.items()}
    return Removed(names, {name: path for name, path in there.items() if path})


def _stored_ids(store: StoreWriter, names: list[str]) -> list[str]:
    """Each once, with its accents as the store has them."""
    ids = list(store.plan.recordings)
    places = Places((name, place) for place, name in enumerate(ids))
    if unknown := [name for name in names if name not in places]:
        raise InputError(f"{store.objects.url} has no recording {unknown[0]!r}; none was removed")
    return list(dict.fromkeys(ids[places[name]] for name in names))
