"""The first half of a run: from a corpus's listing to a place for each recording."""

import time
from collections.abc import Sequence
from typing import Any

from gfmdask.errors import AudioError, StoreError
from gfmdask.io.corpus import Entry
from gfmdask.io.store.plan import Plan, Recording
from gfmdask.io.store.writer import StoreWriter
from gfmdask.pipeline.crew import Crew
from gfmdask.pipeline.goal import Goal
from gfmdask.pipeline.jobs.inspect import Digest, Split, Survey
from gfmdask.pipeline.reconcile import by_channel, reconcile

CHECKPOINT_SECONDS = 120


def enrol(store: StoreWriter, crew: Crew, entries: Sequence[Entry], goal: Goal) -> list[Recording]:
    """Put the corpus and the goal into the plan, in memory. Return the corpus's recordings."""
    listed = _reconcile(store.plan, crew, entries)
    if goal.needs_all_audio:
        _require_all_audio(store.plan, listed)
    if goal.settings.audio != store.plan.settings.audio:
        store.plan = Plan(goal.settings)  # Other channels are other recordings.
        listed = _reconcile(store.plan, crew, entries)
    goal.apply(store.plan)
    return listed


def survey(store: StoreWriter, crew: Crew, listed: Sequence[Recording]) -> None:
    """Learn the exact length of each recording that is new, changed or failed."""
    saved_at = time.monotonic()

    def note(recording: Recording, finding: Any) -> None:
        nonlocal saved_at
        if isinstance(finding, AudioError):
            store.plan.fail(recording, str(finding))
        else:
            recording.survey, recording.status = finding, "pending"
            recording.message = finding.message
        if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            store.commit()
            saved_at = time.monotonic()

    unknown = {each.id: each for each in (*listed, *store.plan.pending()) if not each.survey}
    crew.inspect(Survey, unknown.values(), note)


def _reconcile(plan: Plan, crew: Crew, entries: Sequence[Entry]) -> list[Recording]:
    if plan.settings.audio.channels == "split":
        entries = by_channel(plan, entries, _findings(crew, Split, entries))
    return reconcile(plan, entries, lambda touched: _findings(crew, Digest, touched))


def _findings(crew: Crew, kind: type[Split | Digest], entries: Sequence[Entry]) -> dict[str, Any]:
    """By id, for the entries that can be read."""
    findings = {}

    def note(recording: Recording, finding: Any) -> None:
        if not isinstance(finding, AudioError):
            findings[recording.id] = finding

    crew.inspect(kind, map(Recording, entries), note)
    return findings


def _require_all_audio(plan: Plan, listed: Sequence[Recording]) -> None:
    present = {each.id for each in listed}
    placed = (each for each in plan.recordings.values() if each.partition is not None)
    if gone := [each.id for each in placed if each.id not in present]:
        raise StoreError(
            f"this change needs the audio of every recording, and the corpus lacks {len(gone):,} "
            f"of them, such as {gone[0]!r}. Their results would be lost, so use a new store."
        )
