"""Give up the results that this run can improve on: those that failed, and old ones on request."""

from collections.abc import Collection, Iterable

from gfmdask.io import audio
from gfmdask.io.store.plan import Plan, Recording
from gfmdask.pipeline.planning.recipe import Recipe


def redo_what_can_be(plan: Plan, recipe: Recipe, overwrite: bool) -> None:
    """A result that this run cannot compute again stays, with its error if it has one."""
    for recording in plan.recordings.values():
        old = older_stages(recipe, recording) if overwrite else []
        failed = [name for name, result in recording.results.items() if result.error]
        if not (old or failed):
            continue
        due = recipe.due(recording, ignored=[*old, *failed])
        # What depends on a result goes with it if another version is to take its place.
        renewed = [name for name in older_stages(recipe, recording) if name in due]
        stale = recipe.dependents(renewed, plan.stages)
        due = recipe.due(recording, ignored=[*stale, *failed])
        withdraw(plan, recording, [name for name in (*stale, *failed) if name in due])


def withdraw(plan: Plan, recording: Recording, stages: Iterable[str]) -> None:
    if held := [name for name in stages if name in recording.results]:
        plan.withdraw(recording, held)
        recording.redoing = recording.shown


def older_stages(recipe: Recipe, recording: Recording) -> list[str]:
    results = recording.results
    return [
        name
        for name, stage in recipe.stages.items()
        if name in results and results[name].version < stage.version
    ]


def was_decoded_the_old_way(recording: Recording) -> bool:
    return recording.survey is not None and audio.is_outdated(recording.entry, recording.survey)


def redo_overridden(plan: Plan, recipe: Recipe, before: Collection[tuple[Recording, dict]]) -> None:
    """Redo the stages whose settings a manifest has changed. `before` has its earlier cells."""
    overridable = [stage for stage in recipe.stages.values() if stage.by_recording]
    for recording, cells in before:
        now = recording.entry.extras
        changed = [
            each.name for each in overridable if each.overrides(cells) != each.overrides(now)
        ]
        withdraw(plan, recording, recipe.dependents(changed, plan.stages) if changed else ())
