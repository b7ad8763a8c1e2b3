"""Make what readers see agree with the plan. Only the process that holds the lock does this.

The columns `status` and `<stage>_version` are gates: they say which results may be read. A gate
shuts before anything behind it changes, and opens after all behind it is in place. So the order
of the writes is safe to interrupt anywhere.
"""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xxhash

from gfmdask.analysis.spectra import frequencies
from gfmdask.errors import DamageError
from gfmdask.io.store import metadata
from gfmdask.io.store.arrays import ArraySpec
from gfmdask.io.store.blocks import read_rows
from gfmdask.io.store.chunks import chunk_store
from gfmdask.io.store.format import ROOT
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.plan import Plan
from gfmdask.io.store.plan_column import PlanColumn
from gfmdask.io.store.users_nodes import UsersNodes

STATUS = "recordings/status/"


class _Page(NamedTuple):
    """One chunk of one column."""

    spec: ArraySpec
    number: int
    shut: Any
    values: np.ndarray
    content: bytes


class Publisher:
    def __init__(self, objects: Objects, users: UsersNodes) -> None:
        self._objects, self._users = objects, users
        self._pages: dict[str, _Page] = {}
        self._written: dict[str, bytes] = {}
        """What the store is known to hold."""

    @property
    def has_published(self) -> bool:
        return bool(self._written)

    def publish(
        self, plan: Plan, columns: Sequence[PlanColumn], changed: Collection[int] | None = None
    ) -> None:
        """With `changed`, only those rows of `recordings` can differ, by the results of jobs."""
        old, nodes = self._pages, metadata.nodes(plan, columns, self._users)
        columns = [each for each in columns if f"recordings/{each.variable.name}" in nodes]
        self._pages = self._drafted(plan, columns, changed)
        drafts = {key: page.content for key, page in self._pages.items()}
        state = xxhash.xxh3_64_hexdigest(b"".join(drafts[key] for key in sorted(drafts)))
        drafts |= {f"{path}/{ROOT}": _json(node) for path, node in nodes.items()}
        if "spectrogram/frequency" in nodes:
            spec = metadata.frequency_spec(plan)
            drafts[spec.chunk_key(0)] = spec.encode(frequencies(plan.settings.spectrogram).values)
        facts = self._facts(plan, columns) | {"state": state}
        root = metadata.root(plan, nodes, self._users, facts)
        drafts[ROOT] = _json(root)

        doubtful = {key: each for key, each in drafts.items() if self._written.get(key) != each}
        stale = set(self._objects.differing(doubtful)) - {ROOT}
        gates = [key for key in stale if key in self._pages and self._pages[key].shut is not None]
        before = {key: old[key].values if key in old else self._stored(key) for key in gates}
        known = {key: values for key, values in before.items() if values is not None}
        self._written = {}
        shutting = dict(self._shutting(known))
        for is_status in (True, False):  # So a recording that lacks results is never ok.
            self._objects.write_all(
                {k: each for k, each in shutting.items() if k.startswith(STATUS) == is_status}
            )
        self._objects.write_all({key: drafts[key] for key in sorted(stale.difference(gates))})
        self._objects.write_all({key: drafts[key] for key in gates if key not in known})
        gates = list(known)
        if gates:  # Readers take every shape from the root, so it precedes what gates open.
            self._objects.write_all({ROOT: _unsettled(root)})
        for last in (False, True):
            keys = (key for key in gates if key.startswith(STATUS) == last)
            self._objects.write_all({key: drafts[key] for key in keys})
        if gates or self._objects.differing({ROOT: drafts[ROOT]}):
            self._objects.write(ROOT, drafts[ROOT])
        self._written = drafts

    def shut_all(self) -> None:
        """Shut every gate while rows of `recordings` shift, as its columns move one by one."""
        gates = {key: page for key, page in self._pages.items() if page.shut is not None}
        if root := self._written.get(ROOT):
            self._objects.write(ROOT, _unsettled(json.loads(root)))
        shut = {key: np.full_like(page.values, page.shut) for key, page in gates.items()}
        self._objects.write_all({key: gates[key].spec.encode(each) for key, each in shut.items()})
        self.forget()

    def forget(self) -> None:
        """Objects were deleted, so nothing is known of what the store holds."""
        self._pages, self._written = {}, {}

    def _drafted(
        self, plan: Plan, columns: Sequence[PlanColumn], changed: Collection[int] | None
    ) -> dict[str, _Page]:
        recordings, pages = list(plan.recordings.values()), {}
        numbers: Iterable[int] = range(-(-len(recordings) // plan.page))
        if changed is not None and self._pages:
            columns, pages = [each for each in columns if each.changes], dict(self._pages)
            numbers = {row // plan.page for row in changed}
        for column in columns:
            spec = metadata.column_spec(plan, column)
            for number in numbers:
                rows = recordings[number * plan.page : (number + 1) * plan.page]
                values = np.array(list(map(column.value, rows)), column.variable.dtype)
                page = self._pages.get(key := spec.chunk_key(number))
                if not (page and page.spec == spec and _equal(page.values, values)):
                    page = _Page(spec, number, column.shut, values, spec.encode(values))
                pages[key] = page
        return pages

    def _stored(self, key: str) -> np.ndarray | None:
        """What a chunk holds now. It is None if it is new or damaged, and so read by nobody."""
        page = self._pages[key]
        array, first = page.spec.open(chunk_store(self._objects)), page.number * page.spec.block
        try:
            return read_rows(array, first, first + len(page.values))
        except DamageError:
            return None

    def _shutting(self, gates: Mapping[str, np.ndarray]) -> Iterable[tuple[str, bytes]]:
        """The gates' chunks to write first, which shut every open gate that is about to change."""
        for key, held in gates.items():
            page = self._pages[key]
            before = np.full_like(page.values, page.shut)
            before[: len(held)] = held[: len(before)]
            same = before == page.values
            if not (same | (before == page.shut) | (before == page.spec.variable.missing)).all():
                yield key, page.spec.encode(np.where(same, page.values, page.shut))

    def _facts(self, plan: Plan, columns: Sequence[PlanColumn]) -> dict[str, Any]:
        def column(name: str) -> np.ndarray:
            pages = [each for each in self._pages.values() if each.spec.name == name]
            return np.concatenate([each.values for each in pages] or [np.zeros(0)])

        shown = np.array([each.shown for each in plan.recordings.values()], bool)
        gates = {name: column(f"{schema.key}_version") for name, schema in plan.stages.items()}
        imported = (name for name, schema in plan.stages.items() if schema.origin == "import")
        return {
            # Any other column is the user's.
            "columns": sorted(each.variable.name for each in columns),
            # Each import takes a new file, so readers notice one that leaves all rows in place.
            "imports": {name: plan.last_file(name) for name in imported},
            # Recordings that are not ok, but have some results.
            "partly": int(np.count_nonzero(shown & (column("status") != "ok"))),
            # Recordings that have results, but not those of this stage.
            "lacking": {
                name: int(np.count_nonzero(shown & (gate <= 0)))
                for name, gate in gates.items()
                if len(gate) == len(shown)
            },
            # xarray deletes such chunks when it saves the table with a column of the user's.
            "blank": sorted(key for key, page in self._pages.items() if _is_blank(page)),
        }


def _unsettled(root: dict[str, Any]) -> bytes:
    """The root with no state, which tells readers that `recordings` is being written."""
    facts = root["attributes"]["gfmdask"] | {"state": ""}
    return _json(root | {"attributes": root["attributes"] | {"gfmdask": facts}})


def _is_blank(page: _Page) -> bool:
    return _equal(page.values, page.spec.blank(len(page.values)))


def _equal(one: np.ndarray, other: np.ndarray) -> bool:
    return np.array_equal(one, other, equal_nan=one.dtype.kind == "f")


def _json(node: Mapping[str, Any]) -> bytes:
    return json.dumps(node).encode()
