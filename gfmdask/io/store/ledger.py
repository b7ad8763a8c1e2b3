"""What lets a run resume: the plan, and a record of each finished piece of work."""

import hashlib
import json
from typing import Any

from gfmdask.io.store.objects import LEDGER, Objects
from gfmdask.io.store.plan import Plan
from gfmdask.settings.model import STAGES, Settings

PLAN = f"{LEDGER}/plan.jsonl.gz"


def load_plan(objects: Objects, only: str | None = None) -> Plan:
    content = objects.read(PLAN)
    return Plan() if content is None else Plan.from_bytes(content, objects.url, only)


class Records:
    """One stage's records. Each is written last, so work that has none is done again."""

    def __init__(self, objects: Objects, stage: str, settings: Settings) -> None:
        # Named for the settings, so that a straggler from an older run cannot vouch for this one.
        relevant = settings.model_dump_json(include=set(STAGES[stage]))
        self.folder = f"{stage_folder(stage)}/{hashlib.sha256(relevant.encode()).hexdigest()[:12]}"
        self._objects = objects

    def done(self) -> set[str]:
        return set(self._objects.names(f"{self.folder}/done"))

    def write(self, unit: str, note: Any = None) -> None:
        self._objects.write(f"{self.folder}/done/{unit}", json.dumps(note).encode())

    def read(self, unit: str) -> Any:
        return json.loads(self._objects.read(f"{self.folder}/done/{unit}") or b"null")


def stage_folder(stage: str) -> str:
    return f"{LEDGER}/stages/{stage}"
