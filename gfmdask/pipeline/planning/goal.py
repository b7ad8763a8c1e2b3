"""What a run is to compute, and with which settings, given what the store holds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from gfmdask.analysis.schema import Schema
from gfmdask.errors import ConflictError
from gfmdask.io.store.plan import Plan
from gfmdask.io.store.writer import StoreWriter
from gfmdask.pipeline.planning.choice import chosen_stages
from gfmdask.pipeline.planning.placement import lay_out_again
from gfmdask.pipeline.planning.recipe import Recipe
from gfmdask.pipeline.planning.request import Request
from gfmdask.stages import own
from gfmdask.stages.features import FEATURES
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
        plan.settings, plan.own_settings, plan.stages = (
            self.settings,
            self.own_settings,
            self.stages,
        )
        plan.keeps_features, plan.shard = self.keeps_features, self.shard
        if needs_layout:
            lay_out_again(plan, "frame")


def decide(plan: Plan, request: Request) -> Goal:
    """Raises a ConflictError if results would be replaced, and the user has not asked for that."""
    code = _code(plan, request)
    users = {name: stage for name, stage in code.items() if stage.origin == "user"}
    settings = plan.settings.updated({k: v for k, v in request.changes.items() if k not in users})
    own_settings = plan.own_settings | {
        name: _own_settings(stage, plan.own_settings.get(name, {}), request.changes.get(name, {}))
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
        own_code={name: own.packed(stage) for name, stage in users.items()},
    )
    kept = [name for name in chosen if name not in unstored]
    _check_names(plan, recipe)
    reasons = {name: list(_conflicts(plan, name, sections, fresh, users)) for name in plan.stages}
    renewed = [name for name in users if _is_renewed(plan.stages.get(name), fresh[name])]
    replaced = recipe.dependents(
        [name for name in plan.stages if reasons[name]], plan.stages | known
    )
    for name in plan.stages.keys() - kept:
        what = "features" if _is_feature(plan.stages[name]) else "a spectrogram"
        reasons[name] = [f"it has {what}, and this run is to keep none"]
        replaced.append(name)
    lost = [name for name in plan.stages if name in replaced and name in begun]
    if lost and not request.overwrite:
        told = dict.fromkeys(
            each for name in plan.stages if name in begun for each in reasons[name]
        )
        raise ConflictError(
            f"the settings conflict with the store's: {'; '.join(told)}. "
            f"With --overwrite, these would be replaced: {', '.join(lost)}."
        )
    replaced += recipe.dependents(renewed, known)
    discarded = [name for name in plan.stages if name in replaced]
    stages = {
        name: known[name] if name in discarded else _grown(plan, name, known) for name in kept
    }
    own_settings = {name: each for name, each in own_settings.items() if each}
    return Goal(
        settings, own_settings, stages, keeps_features, _shard(plan, request), discarded, recipe
    )


def _code(plan: Plan, request: Request) -> dict[str, Stage]:
    """The stages that this run could compute. A tier that the user imported is never replaced."""
    imported = {name for name, schema in plan.stages.items() if schema.origin == "import"}
    if taken := imported & {*request.stages, *(request.outputs.tiers or ())}:
        raise _name_is_taken(min(taken))
    code = STAGES | request.stages
    return {name: stage for name, stage in code.items() if name not in imported}


def _check_names(plan: Plan, recipe: Recipe) -> None:
    """A built-in stage needs the built-in tiers, not a user's of the same name."""
    for name, schema in recipe.schemas.items():
        for each in schema.reads if schema.origin == "built-in" else ():
            if each in plan.stages and plan.stages[each].origin == "import":
                raise _name_is_taken(each)
        keys = {other: each.key.casefold() for other, each in plan.stages.items() if other != name}
        if schema.key in keys.values():
            raise _name_is_taken(next(other for other, key in keys.items() if key == schema.key))


def _name_is_taken(tier: str) -> ConflictError:
    return ConflictError(
        f"the store has an imported tier called {tier!r}, and a computed stage needs that name. "
        "Use a new store, and import the labels into it with --tier NAME:NEW_NAME."
    )


def _conflicts(
    plan: Plan,
    name: str,
    sections: Mapping[str, Any],
    fresh: Mapping[str, Schema],
    users: Mapping[str, Stage],
) -> Iterator[str]:
    """Why a stage's present results cannot stand beside those that this run would give."""
    held = plan.stages[name]
    if held.origin == "import":
        return
    old = dict(plan.settings)
    if name in users and not _is_renewed(held, fresh[name]):
        old[name] = users[name].section(
            _own_settings(users[name], plan.own_settings.get(name, {}), {})
        )
    differences = [
        f"{table}.{key} is {value!r} there and {wanted!r} here"
        for table in ("audio", name)
        for key, value in old.get(table, ())
        if (wanted := getattr(sections[table], key)) != value
    ]
    yield from differences
    if not differences and name in fresh and name not in users and not _fits(held, fresh[name]):
        yield f"this version of gfmdask stores {name} in another shape"


def _fits(old: Schema, new: Schema) -> bool:
    """Whether the results of two versions can share arrays."""
    if old.tier and new.tier:
        return all(new.tier.sizes.get(dim, size) == size for dim, size in old.tier.sizes.items())
    return _shape(old) == _shape(new)


def _shape(schema: Schema) -> Any:
    frames, tier = schema.frames, schema.tier
    variables = frames.variables if frames else tier.columns if tier else ()
    kind = (frames and frames.sizes, tier and tier.points)
    return kind, {each.name: (each.dims, each.dtype) for each in variables}


def _is_renewed(old: Schema | None, new: Schema) -> bool:
    """Whether a user's stage is no longer the one that made the store's results."""
    return bool(
        old and (old.version, old.reads, _shape(old)) != (new.version, new.reads, _shape(new))
    )


def _grown(plan: Plan, name: str, known: Mapping[str, Schema]) -> Schema:
    """Today's schema, with any columns that only an older version gave."""
    new, old = known[name], plan.stages.get(name, known[name])
    names = {each.name for each in new.measures}
    measures = (*new.measures, *(each for each in old.measures if each.name not in names))
    tier = new.tier.including(old.tier) if new.tier and old.tier else new.tier
    return replace(new, tier=tier, measures=measures)


def _own_settings(
    stage: Stage, held: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    """Only what the user has set, so that a new version's own defaults apply."""
    keys = stage.settings.model_fields if stage.settings else ()
    values = {key: each for key, each in held.items() if key in keys} | dict(given)
    return stage.section(values).model_dump(mode="json", exclude_unset=True)


def _is_feature(schema: Schema) -> bool:
    return bool(schema.frames and schema.frames.group == FEATURES)


def _shard(plan: Plan, request: Request) -> tuple[int, int] | None:
    if request.shard in (None, plan.shard) or not plan.recordings:
        return request.shard or plan.shard
    held = "a whole corpus" if plan.shard is None else "the shard {}/{}".format(*plan.shard)
    raise ConflictError(f"the store holds {held}; give each shard a store of its own")
