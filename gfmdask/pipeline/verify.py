"""`gfmdask.verify`."""

from dataclasses import dataclass

from distributed import Client

from gfmdask.errors import DamageError, StoreError
from gfmdask.io.store import shards
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.snapshot import Snapshot
from gfmdask.io.store.writer import DryWriter, holds_store
from gfmdask.io.urls import Location, absolute
from gfmdask.pipeline import damage
from gfmdask.pipeline.cluster.workers import Cluster, Workers
from gfmdask.pipeline.watcher import Watcher

FEW_OBJECTS = 1000  # Reading so many takes less time than starting a cluster.


@dataclass(frozen=True)
class Verdict:
    objects: int
    """How many were read."""
    damage: dict[str, list[damage.Damage]]
    """For each damaged store, its objects' `key`, `fault`, `stage` and `recordings`."""

    @property
    def is_whole(self) -> bool:
        return not self.damage


def verify(
    store: Location,
    *,
    client: Client | str | None = None,
    workers: int | None = None,
    watcher: Watcher | None = None,
) -> Verdict:
    """Read every chunk of a store, and say which recordings and stages any damage hits.

    A whole store is left as it is. In a damaged one, a note tells the next `run` what to redo.
    `client` and `workers` are as for `run`.

    >>> verify(getfixture("store")).is_whole
    True
    """
    cluster, watcher, url = Cluster.checked(client, workers), watcher or Watcher(), absolute(store)
    objects, found = 0, {}
    for each in shards.matching(url):
        if not holds_store(each):
            raise StoreError(f"there is no gfmdask store at {each}")
        reader = DryWriter(Objects(each))
        dropped = _dropped_by_xarray(reader)
        expected = {k: hit for k, hit in damage.holdings(reader).items() if k.key not in dropped}
        with Workers(cluster.unless_small(len(expected) <= FEW_OBJECTS), reader, watcher) as pool:
            faults = damage.find_damage(reader, pool, expected)
        objects += len(expected)
        if faults:
            found[each] = list(faults.values())
            try:
                damage.leave_note(reader, [fault.key for fault in faults])
            except OSError:
                watcher.note(f"{each} is read-only. Verify it again where a run can write to it.")
    return Verdict(objects, found)


def _dropped_by_xarray(store: DryWriter) -> set[str]:
    """The blank chunks of `recordings` that went, harmlessly, when a user saved a column."""
    try:
        blank = Snapshot(store.objects).blank_chunks if store.users.columns else []
    except DamageError:
        return set()
    return {key for key in blank if not store.objects.exists(key)}
