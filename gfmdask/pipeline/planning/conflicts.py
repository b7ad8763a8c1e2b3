"""Whether what a run asks for can stand beside what the store holds."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from gfmdask.analysis.schema import Schema
from gfmdask.errors import ConflictError
from gfmdask.io.store.plan import Plan
from gfmdask.pipeline.planning.recipe import Recipe
from gfmdask.pipeline.planning.request import Request
from gfmdask.stages.stage import Stage


def check_names(plan: Plan, recipe: Recipe) -> None:
    """A built-in stage needs the built-in tiers, not a user's of the same name."""
    for name, schema in recipe.schemas.items():
        for each in schema.reads if schema.origin == "built-in" else ():
            if each in plan.stages and plan.stages[each].origin == "import":
                raise name_is_taken(each)
        keys = {other: each.key.casefold() for other, each in plan.stages.items() if other != name}
        if schema.key in keys.values():
            raise name_is_taken(next(other for other, key in keys.items() if key == schema.key))


def name_is_taken(tier: str) -> ConflictError:
    return ConflictError(
        f"the store has an imported tier called {tier!r}, and a computed stage needs that name. "
        "Use a new store, and import the labels into it with --tier NAME:NEW_NAME."
    )


def check_none_lost(begun: Mapping[str, list[str]], replaced: Collection[str]) -> None:
    """`begun` has each stage that has results, with any reasons why they cannot stay."""
    if lost := [name for name in begun if name in replaced]:
        told = dict.fromkeys(reason for each in begun.values() for reason in each)
        raise ConflictError(
            f"the settings conflict with the store's: {'; '.join(told)}. "
            f"With --overwrite, these would be replaced: {', '.join(lost)}."
        )


def reasons(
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
    if name in users and not is_renewed(held, fresh[name]):
        old[name] = users[name].section(
            own_values(users[name], plan.own_settings.get(name, {}), {})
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


def is_renewed(old: Schema | None, new: Schema) -> bool:
    """Whether a user's stage is no longer the one that made the store's results."""
    return bool(
        old and (old.version, old.reads, _shape(old)) != (new.version, new.reads, _shape(new))
    )


def own_values(stage: Stage, held: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of a user's stage that were set, so that a new version's own defaults apply."""
    keys = stage.settings.model_fields if stage.settings else ()
    values = {key: each for key, each in held.items() if key in keys} | dict(given)
    return stage.section(values).model_dump(mode="json", exclude_unset=True)


def checked_shard(plan: Plan, request: Request) -> tuple[int, int] | None:
    if request.shard in (None, plan.shard) or not plan.recordings:
        return request.shard or plan.shard
    held = "a whole corpus" if plan.shard is None else "the shard {}/{}".format(*plan.shard)
    raise ConflictError(f"the store holds {held}; give each shard a store of its own")
