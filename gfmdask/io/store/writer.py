"""A store that this process has claimed, and whose plan and metadata it alone changes."""

import contextlib
import itertools
import json
import os
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from gfmdask.errors import StoreError
from gfmdask.io.store import layout, ledger, lock, metadata, migration, recordings
from gfmdask.io.store.format import (
    FORMAT_VERSION,
    JOURNAL,
    LEDGER,
    PLAN,
    ROOT,
    RUNNING,
    check_format,
)
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.plan import Plan, Recording
from gfmdask.io.store.plan_column import PlanColumn
from gfmdask.io.store.publish import Publisher
from gfmdask.io.store.staging import staged_folder
from gfmdask.io.store.users_nodes import SHIFTED, UsersNodes, parents


class StoreWriter:
    def __init__(self, objects: Objects, check_claim: lock.ClaimCheck) -> None:
        self.objects, self.check_claim = objects, check_claim
        self.run = uuid.uuid4().hex
        """Workers may write for as long as the object RUNNING holds this."""
        self.plan: Plan = ledger.load_plan(objects)
        self._saved = objects.read(PLAN)
        self.format_version = ledger.format_of(self._saved) if self._saved else FORMAT_VERSION
        self._rows = {name: row for row, name in enumerate(self.plan.recordings)}
        self.users = UsersNodes(objects, {*self.plan.arrays, *self.plan.obsolete})
        self._publisher = Publisher(objects, self.users)
        self._columns: list[PlanColumn] = []
        self._entries = itertools.count()

    def recover(self) -> None:
        """Stop the jobs of a run that was killed, and show readers all that it finished."""
        if self.objects.read(RUNNING) not in (None, lock.ENDED):
            self.stop_workers()
            self.objects.remove_unfinished()
        if self._saved is None:
            return
        if self.format_version == 1:
            migration.stage_rows(self.objects, self.plan)
            self.format_version = FORMAT_VERSION
        self.commit()
        if self.objects.exists(migration.OLD_LEDGER[0]):
            for key in reversed(migration.OLD_LEDGER):
                self.objects.tidy_away(key)

    def allow_workers(self, *barred: str) -> None:
        """Let this run's workers write, but for those with these addresses."""
        self.check_claim()
        self.objects.write(RUNNING, " ".join([self.run, *barred]).encode())

    def stop_workers(self) -> None:
        """The marker is overwritten first, since deleting it may not be allowed."""
        self.check_claim()
        self.objects.write(RUNNING, lock.ENDED)
        self.objects.tidy_away(RUNNING)

    def check_deleting(self) -> None:
        """Refuse a store in which nothing can be deleted, before any result is given up."""
        self.objects.write(probe := f"{LEDGER}/probe", b"probe")
        self.objects.remove(probe)

    def check_names(self) -> None:
        """Refuse a plan that would put an array where the user has one."""
        theirs = [path.rpartition("/")[2] for path in self.users.columns]
        self._columns = recordings.columns(self.plan, theirs)
        ours = [spec.path for spec in metadata.array_specs(self.plan, self._columns)]
        folded = {path.casefold(): path for path in (*self.users.arrays, *self.users.groups)}
        taken = [folded[path.casefold()] for path in ours if path.casefold() in folded]
        taken += [group for path in ours for group in parents(path) if group in self.users.arrays]
        if taken:
            raise StoreError(
                f"{self.objects.url} holds your own {taken[0]}, and gfmdask needs that name. "
                "Rename yours, and run again."
            )
        if twice := [path for path, n in Counter(map(str.casefold, ours)).items() if n > 1]:
            raise StoreError(f"two stages would both write {twice[0]}; rename yours")

    def discard(self, stage: str) -> None:
        """Drop a stage from the plan. The next commit deletes its results."""
        plan = self.plan
        for recording in plan.recordings.values():
            recording.results.pop(stage, None)
        schema = plan.stages.pop(stage)
        paths = [spec.path for spec in layout.stage_arrays(schema, plan.settings)]
        paths += ["spectrogram/frequency"] * (stage == "spectrogram")
        if any(path in plan.arrays for path in paths):
            plan.obsolete += [*paths, staged_folder(schema)]
        plan.untidy = [each for each in plan.untidy if each != stage]

    def begin(self) -> None:
        """Commit, and from now on keep a journal."""
        self.plan.journal = self.plan.journal or "new"
        self.commit()

    def end(self) -> None:
        self.plan.journal = ""
        self.objects.remove_unfinished()
        self.commit()

    def note(self, changed: Iterable[Recording]) -> None:
        """Make the results of these recordings last, at less cost than that of a commit."""
        self.check_claim()
        ledger.write_journal(self.objects, self.plan, next(self._entries), changed)

    def show(self, changed: list[Recording]) -> None:
        """Note these recordings, and let readers see them."""
        self.note(changed)
        self._publisher.publish(self.plan, self._columns, [self._rows[each.id] for each in changed])

    def commit(self) -> None:
        """Save the plan, delete what it no longer holds, and show it to readers."""
        self.check_claim()
        self.check_names()
        plan = self.plan
        specs = metadata.array_specs(plan, self._columns)
        arrays = dict(sorted((spec.path, spec.variable.dtype) for spec in specs))
        # An array cannot change its type at one instant, so it goes and then comes again.
        plan.obsolete += [path for path, dtype in plan.arrays.items() if arrays.get(path) != dtype]
        plan.arrays = arrays
        self._prepare_shift()
        if not self._save() and self._publisher.has_published:
            return
        if plan.shifted:
            self.users.put_back()
            plan.shifted = False
            self._trim_columns()
            self._save()
        if plan.obsolete:
            self._publisher.publish(plan, self._columns)
            self._delete_obsolete()
            self._save()
        self._publisher.publish(plan, self._columns)
        self.objects.tidy_away(SHIFTED)

    def _prepare_shift(self) -> None:
        """If rows of `recordings` were dropped, the user's columns must lose the same rows."""
        rows, before = {name: row for row, name in enumerate(self.plan.recordings)}, self._rows
        if any(rows.get(name) != row for name, row in before.items()):
            self._publisher.shut_all()
            self.users.set_aside(np.array([before.get(name, -1) for name in rows], int))
            self.plan.shifted = True
        self._rows = rows

    def _save(self) -> bool:
        """Say whether the plan had changed."""
        if self.plan.journal:  # The old journal must never be replayed on the new plan.
            self.plan.journal = uuid.uuid4().hex
        content = ledger.plan_bytes(self.plan)
        if changed := content != self._saved:
            self.objects.write(PLAN, content)
            self._saved = content
        if changed or not self._publisher.has_published:
            self.objects.tidy_away(JOURNAL)
        return changed

    def _trim_columns(self) -> None:
        for column in self._columns:
            spec = metadata.column_spec(self.plan, column)
            trim(self.objects, spec.path, -(-len(self.plan.recordings) // spec.block))

    def _delete_obsolete(self) -> None:
        """Only chunks and metadata go, since a folder may hold files of the user's too."""
        plan, objects = self.plan, self.objects
        kept = {*plan.arrays, *self.users.arrays, *self.users.groups}
        groups_in_use = {group for path in kept for group in parents(path)}
        for path in dict.fromkeys(plan.obsolete):
            if path.startswith(LEDGER):
                objects.remove(path)
                objects.remove_empty_folders(path.rpartition("/")[0])
                continue
            objects.remove(f"{path}/c")
            for node in (path, *(group for group in parents(path) if group not in groups_in_use)):
                objects.remove(f"{node}/{ROOT}")
            objects.remove_empty_folders(path)
        plan.obsolete = []
        self._publisher.forget()


class DryWriter(StoreWriter):
    """For a run that only plans. It takes no lock, and changes nothing."""

    def __init__(self, objects: Objects) -> None:
        super().__init__(objects, lambda: None)

    def commit(self) -> None:
        self.check_names()

    def check_deleting(self) -> None:
        pass


def trim(objects: Objects, path: str, blocks: int) -> None:
    """Delete an array's chunks from this many blocks on."""
    for name in objects.names(f"{path}/c"):
        if name.isdecimal() and int(name) >= blocks:
            objects.remove(f"{path}/c/{name}")


def holds_store(url: str | os.PathLike[str]) -> bool:
    """Whether a run has begun here. A place that holds anything else is refused."""
    objects = Objects(url)
    if objects.holds_nothing():
        return False
    if not objects.filesystem.isdir(objects.path(LEDGER)):
        raise StoreError(
            f"{objects.url} exists and is not a gfmdask store, so it is left as it is. "
            "Name a new or empty folder."
        )
    if root := objects.read(ROOT):
        with contextlib.suppress(ValueError, KeyError):  # The plan can give a spoiled root again.
            check_format(json.loads(root)["attributes"]["format_version"], objects.url)
        if not objects.exists(PLAN):
            raise StoreError(f"{objects.url} is damaged: {PLAN} is missing")
    return True


@contextlib.contextmanager
def claimed(url: str | os.PathLike[str]) -> Iterator[StoreWriter]:
    objects = Objects(url)
    with lock.claim(objects) as check:
        yield StoreWriter(objects, check)


@contextlib.contextmanager
def existing(url: str | os.PathLike[str]) -> Iterator[StoreWriter]:
    """A store that a run has made, claimed and recovered, for a change that needs no corpus."""
    if not holds_store(url):
        raise StoreError(f"there is no gfmdask store at {Objects(url).url}")
    with claimed(url) as store:
        store.recover()
        yield store
