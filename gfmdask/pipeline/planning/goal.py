"""What a run is to compute, and with which settings, given what the store holds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from gfmdask.analysis.schema import Schema
from gfmdask.io.store.plan import Plan
from gfmdask.io.store.writer import StoreWriter
from gfmdask.pipeline.planning import conflicts
from gfmdask.pipeline.planning.choice import chosen_stages
from gfmdask.pipeline.planning.placement import lay_out_again
from gfmdask.pipeline.planning.recipe import Recipe
from gfmdask.pipeline.planning.request import Request
from gfmdask.stages.features import FEATURES
from gfmdask.stages.own_code import packed
from gfmdask.stages.registry import STAGES
from gfmdask.stages.settings import Settings
from gfmdask.stages.stage import Stage


@dataclass(frozen=True)
class Goal:
    settings: Settings
    own_settings: dict[str, dict[str, Any]]
    stages: dict[str, Schema]
    """Those that the store is to hold."""
    keeps_features: bool
    shard: tuple[int, int] | None
    discarded: list[str]
    """Stages whose present results must go."""
    recipe: Recipe

    def apply(self, store: StoreWriter) -> None:
        plan = store.plan
        redone = set(self.discarded) & self.stages.keys()
        for recording in plan.recordings.values():
            recording.redoing |= recording.shown and not redone.isdisjoint(recording.results)
        for stage in self.discarded:
            store.discard(stage)
        needs_layout = "spectrogram" in self.stages.keys() - plan.stages.keys()
        plan.settings, plan.own_settings = self.settings, self.own_settings
        plan.stages, plan.keeps_features, plan.shard = self.stages, self.keeps_features, self.shard
        if needs_layout:
            lay_out_again(plan, "frame")


def decide(plan: Plan, request: Request) -> Goal:
    """Raises a ConflictError if results would be replaced, and the user has not asked for that."""
    code = _code(plan, request)
    users = {name: stage for name, stage in code.items() if stage.origin == "user"}
    settings = plan.settings.updated({k: v for k, v in request.changes.items() if k not in users})
    own_settings = plan.own_settings | {
        name: conflicts.own_values(
            stage, plan.own_settings.get(name, {}), request.changes.get(name, {})
        )
        for name, stage in users.items()
    }
    sections = dict(settings) | {
        name: each.section(own_settings[name]) for name, each in users.items()
    }
    fresh = {name: stage.schema(sections.get(name)) for name, stage in code.items()}
    known = plan.stages | fresh
    begun = {name for each in plan.recordings.values() for name in each.results}
    chosen = chosen_stages(known, plan.stages, begun, request)
    keeps_features = (
        plan.keeps_features if request.outputs.features is None else request.outputs.features
    )
    unstored = {
        name: known[name] for name in chosen if not keeps_features and _is_feature(known[name])
    }
    recipe = Recipe(
        stages={name: code[name] for name in chosen if name in code},
        schemas={name: fresh[name] for name in chosen if name in code},
        unstored=unstored,
        own_settings={name: dict(sections[name]) for name in users},
        own_code={name: packed(stage) for name, stage in users.items()},
    )
    kept = [name for name in chosen if name not in unstored]
    conflicts.check_names(plan, recipe)
    reasons = {
        name: list(conflicts.reasons(plan, name, sections, fresh, users)) for name in plan.stages
    }
    replaced = recipe.dependents([name for name in plan.stages if reasons[name]], known)
    for name in plan.stages.keys() - kept:
        what = "features" if _is_feature(plan.stages[name]) else "a spectrogram"
        reasons[name] = [f"it has {what}, and this run is to keep none"]
        replaced.append(name)
    if not request.overwrite:
        conflicts.check_none_lost({k: each for k, each in reasons.items() if k in begun}, replaced)
    renewed = [name for name in users if conflicts.is_renewed(plan.stages.get(name), fresh[name])]
    replaced += recipe.dependents(renewed, known)
    discarded = [name for name in plan.stages if name in replaced]
    stages = {
        name: known[name] if name in discarded else _grown(plan, name, known) for name in kept
    }
    own_settings = {name: each for name, each in own_settings.items() if each}
    return Goal(
        settings,
        own_settings,
        stages,
        keeps_features,
        conflicts.checked_shard(plan, request),
        discarded,
        recipe,
    )


def _code(plan: Plan, request: Request) -> dict[str, Stage]:
    """The stages that this run could compute. A tier that the user imported is never replaced."""
    imported = {name for name, schema in plan.stages.items() if schema.origin == "import"}
    if taken := imported & {*request.stages, *(request.outputs.tiers or ())}:
        raise conflicts.name_is_taken(min(taken))
    code = STAGES | request.stages
    return {name: stage for name, stage in code.items() if name not in imported}


def _grown(plan: Plan, name: str, known: Mapping[str, Schema]) -> Schema:
    """Today's schema, with any columns that only an older version gave."""
    new, old = known[name], plan.stages.get(name, known[name])
    names = {each.name for each in new.measures}
    measures = (*new.measures, *(each for each in old.measures if each.name not in names))
    tier = new.tier.including(old.tier) if new.tier and old.tier else new.tier
    return replace(new, tier=tier, measures=measures)


def _is_feature(schema: Schema) -> bool:
    return bool(schema.frames and schema.frames.group == FEATURES)
