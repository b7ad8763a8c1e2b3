"""A store that this process has claimed, and whose plan and metadata it alone changes."""

import contextlib
import json
import os
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import replace

from gfmdask.errors import StoreError
from gfmdask.io.store import layout, ledger, lock
from gfmdask.io.store.format import check_format
from gfmdask.io.store.objects import LEDGER, Objects
from gfmdask.io.store.plan import Plan, Recording
from gfmdask.io.store.publish import ROOT, publish
from gfmdask.settings.model import FROM_AUDIO

MARKERS = f"{LEDGER}/running"


class StoreWriter:
    def __init__(self, objects: Objects, check_claim: lock.Check) -> None:
        self.objects, self.check_claim = objects, check_claim
        self.marker = f"{MARKERS}/{uuid.uuid4().hex}"
        """An object that exists for as long as this run's workers may write."""
        self._saved = objects.read(ledger.PLAN)
        self._published: dict[str, bytes] = {}
        self.plan = Plan.from_bytes(self._saved, objects.url) if self._saved is not None else Plan()

    def records(self, stage: str) -> ledger.Records:
        return ledger.Records(self.objects, stage, self.plan.settings)

    def unread(self, recordings: Iterable[Recording]) -> list[Recording]:
        """Those whose audio is still needed."""
        stages = FROM_AUDIO.intersection(self.plan.stages)
        records = [self.records(stage).done() for stage in stages]
        return [
            each for each in recordings if any(str(each.partition) not in done for done in records)
        ]

    def recover(self) -> None:
        """Stop the jobs of a run that was killed, and show readers its last plan."""
        if self.objects.names(MARKERS) and not self.plan.pending():
            self.objects.remove_unfinished()  # It was killed after its own sweep.
        self.objects.remove(MARKERS)
        if self.plan.stages:
            self.commit()

    def commit(self) -> None:
        """Delete what the plan discards, save the plan, and show it to readers."""
        self.check_claim()
        plan = self.plan
        if plan.discarded:
            kept = [stage for stage in plan.stages if stage not in plan.discarded]
            self._save(shown=replace(plan, stages=kept))
            for stage in plan.discarded:
                for folder in (ledger.stage_folder(stage), *layout.groups(stage)):
                    self.objects.remove(folder)
            plan.discarded = []
        self._save(shown=plan)

    def _save(self, shown: Plan) -> None:
        content = self.plan.to_bytes()
        if content == self._saved and self._published:
            return
        if content != self._saved:
            self.objects.write(ledger.PLAN, content)
        self._saved, self._published = content, publish(self.objects, shown, self._published)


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
        check_format(json.loads(root)["attributes"]["format_version"], objects.url)
        if not objects.filesystem.isfile(objects.path(ledger.PLAN)):
            raise StoreError(f"{objects.url} is damaged: {ledger.PLAN} is missing")
    return True


@contextlib.contextmanager
def claimed(url: str | os.PathLike[str]) -> Iterator[StoreWriter]:
    objects = Objects(url)
    with lock.claim(objects) as check:
        yield StoreWriter(objects, check)
