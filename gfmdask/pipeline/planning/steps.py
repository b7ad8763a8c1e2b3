"""From a corpus's listing and a goal to a plan in which each recording has its place."""

import time
from collections.abc import Sequence
from typing import Any

from gfmdask.errors import AudioError, StoreError
from gfmdask.io.corpus import Entry
from gfmdask.io.store.plan import Plan, Recording
from gfmdask.io.store.writer import StoreWriter
from gfmdask.pipeline.cluster.workers import Workers
from gfmdask.pipeline.jobs.inspect import DigestJob, SplitJob, SurveyJob
from gfmdask.pipeline.planning import redo
from gfmdask.pipeline.planning.goal import Goal
from gfmdask.pipeline.planning.placement import place
from gfmdask.pipeline.planning.recipe import Recipe
from gfmdask.pipeline.planning.reconcile import by_channel, reconcile

CHECKPOINT_SECONDS = 120  # The plan is saved this often, so a kill loses little of a long survey.


def take_in(
    store: StoreWriter, workers: Workers, entries: Sequence[Entry], goal: Goal, overwrite: bool
) -> list[Recording]:
    """Put the corpus and the goal into the plan, in memory. Return the corpus's recordings."""
    plan, recipe = store.plan, goal.recipe
    cells = {name: each.entry.extras for name, each in plan.recordings.items() if each.results}
    listed = _reconcile(plan, workers, entries)
    recipe.with_audio = {each.id for each in listed}
    _require_redoable(plan, goal)
    other_audio = goal.settings.audio != plan.settings.audio
    goal.apply(store)
    if other_audio:
        listed = _start_again(plan, workers, entries)
    recipe.with_audio = {each.id for each in listed}
    # A recording of an unfinished run is tried wherever its audio was.
    recipe.with_audio |= {each.id for each in plan.pending() if not each.shown}
    _renew_decoding(plan, workers, recipe, listed, overwrite)
    edited = [(each, dict(cells[each.id])) for each in listed if each.id in cells]
    redo.redo_overridden(plan, recipe, [each for each in edited if each[0].entry.extras != each[1]])
    redo.redo_what_can_be(plan, recipe, overwrite)
    return listed


def survey_and_place(store: StoreWriter, workers: Workers, listed: Sequence[Recording]) -> None:
    """Learn the exact length of each recording that is new, changed or failed, and place it."""
    saved_at = time.monotonic()

    def note(recording: Recording, finding: Any) -> None:
        nonlocal saved_at
        if isinstance(finding, AudioError):
            store.plan.fail(recording, str(finding))
        else:
            recording.survey, recording.error = finding, ""
        if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            store.commit()
            saved_at = time.monotonic()

    unknown = {each.id: each for each in (*listed, *store.plan.pending()) if not each.survey}
    workers.inspect(SurveyJob, unknown.values(), note)
    place(store.plan)


def _reconcile(plan: Plan, workers: Workers, entries: Sequence[Entry]) -> list[Recording]:
    if plan.settings.audio.channels == "split":
        entries = by_channel(plan, entries, _findings(workers, SplitJob, entries))
    return reconcile(plan, entries, lambda touched: _findings(workers, DigestJob, touched))


def _start_again(plan: Plan, workers: Workers, entries: Sequence[Entry]) -> list[Recording]:
    """Other channels are other recordings. Only imported labels are carried over, by id."""
    labelled = {name: each.results for name, each in plan.recordings.items() if each.results}
    old_entries = {name: plan.recordings[name].entry for name in labelled}
    plan.recordings, plan.vacated = {}, []
    plan.partition_count, plan.lengths = 0, dict.fromkeys(plan.lengths, 0)
    listed = _reconcile(plan, workers, entries)
    for name, results in labelled.items():
        orphan = Recording(old_entries[name], "its audio now has other ids; its labels are kept")
        plan.recordings.setdefault(name, orphan).results = results
    return listed


def _renew_decoding(
    plan: Plan, workers: Workers, recipe: Recipe, listed: Sequence[Recording], overwrite: bool
) -> None:
    """Results from two ways of decoding a file may stand together only if it has one length."""
    doubtful = []
    for recording in filter(redo.was_decoded_the_old_way, listed):
        if overwrite or not recording.shown:
            plan.vacate(recording)
            recording.survey = None
        elif recipe.due(recording, [k for k, each in recording.results.items() if each.error]):
            doubtful.append(recording)
    now = _findings(workers, SurveyJob, [each.entry for each in doubtful])
    for recording in doubtful:
        if recording.id not in now or now[recording.id].samples != recording.surveyed.samples:
            recipe.with_audio.discard(recording.id)


def _findings(
    workers: Workers, kind: type[SplitJob | DigestJob | SurveyJob], entries: Sequence[Entry]
) -> dict[str, Any]:
    """By id, for the entries that can be read."""
    findings = {}

    def note(recording: Recording, finding: Any) -> None:
        if not isinstance(finding, AudioError):
            findings[recording.id] = finding

    workers.inspect(kind, map(Recording, entries), note)
    return findings


def _require_redoable(plan: Plan, goal: Goal) -> None:
    """Refuse to discard results that only audio which is not in the corpus could bring back."""
    redone = set(goal.discarded) & goal.stages.keys() & goal.recipe.stages.keys()
    gone = [
        each.id
        for each in plan.recordings.values()
        if each.id not in goal.recipe.with_audio
        and {name for name in redone if each.has(name)}.difference(
            goal.recipe.due(each, goal.discarded)
        )
    ]
    if gone:
        raise StoreError(
            f"this change needs the audio of every recording, and the corpus lacks {len(gone):,} "
            f"of them, such as {gone[0]!r}. Their results would be lost, so use a new store."
        )
