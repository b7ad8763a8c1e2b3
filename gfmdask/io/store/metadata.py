"""The Zarr metadata that follows from a plan."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from gfmdask.analysis.spectra import FREQUENCY, frequencies
from gfmdask.io.store import layout
from gfmdask.io.store.arrays import ArraySpec
from gfmdask.io.store.format import FORMAT_VERSION
from gfmdask.io.store.plan import Plan
from gfmdask.io.store.plan_column import PlanColumn
from gfmdask.io.store.staging import staged_folder
from gfmdask.io.store.users_nodes import Node, UsersNodes, parents


def column_spec(plan: Plan, column: PlanColumn) -> ArraySpec:
    return ArraySpec("recordings", column.variable, (), plan.page)


def frequency_spec(plan: Plan) -> ArraySpec:
    return ArraySpec("spectrogram", FREQUENCY, (), len(frequencies(plan.settings.spectrogram)))


def array_specs(plan: Plan, columns: Sequence[PlanColumn]) -> Iterator[ArraySpec]:
    """Every array that is gfmdask's."""
    yield from (column_spec(plan, column) for column in columns)
    for schema in plan.stages.values():
        yield from layout.stage_arrays(schema, plan.settings)
    if "spectrogram" in plan.stages:
        yield frequency_spec(plan)


def nodes(plan: Plan, columns: Sequence[PlanColumn], users: UsersNodes) -> dict[str, Node]:
    """Each array and group by path, the user's too, less those that are about to be deleted."""
    arrays = {
        path: users.annotated(path, node)
        for path, node in _arrays(plan, columns)
        if path not in plan.obsolete
    }
    lengths = {
        (path.rpartition("/")[0], node["dimension_names"][0]): node["shape"][0]
        for path, node in arrays.items()
    }
    arrays |= users.resized(lengths)
    groups = {
        *users.groups,
        *(group for path in (*arrays, *users.groups) for group in parents(path)),
    }
    return dict(sorted((arrays | {path: _group(users, path) for path in groups}).items()))


def root(plan: Plan, nodes: Mapping[str, Node], users: UsersNodes, facts: dict[str, Any]) -> Node:
    """`facts` are what readers need to know of the group `recordings`."""
    shown = {
        name: schema
        for name, schema in plan.stages.items()
        if staged_folder(schema) not in plan.obsolete
    }
    names = (schema.frames.group if schema.frames else name for name, schema in shown.items())
    held = users.attributes.get("", {})
    attributes = {
        "title": held.get("title", "gfmdask store"),
        "format_version": FORMAT_VERSION,
        "stages": list(dict.fromkeys(names)),
        "settings": plan.all_settings,
        "gfmdask": {"schemas": {name: asdict(each) for name, each in shown.items()}, **facts},
    }
    theirs = {key: each for key, each in held.items() if key not in attributes}
    listed = {
        path: node | _consolidated({}) if node["node_type"] == "group" else node
        for path, node in nodes.items()
    }
    return _group(users, "") | {"attributes": attributes | theirs} | _consolidated(listed)


def _arrays(plan: Plan, columns: Sequence[PlanColumn]) -> Iterator[tuple[str, Node]]:
    for column in columns:
        spec = column_spec(plan, column)
        yield spec.path, spec.metadata(len(plan.recordings))
    for name, schema in plan.stages.items():
        if frames := schema.frames:
            for spec in layout.frame_arrays(frames, plan.settings):
                yield spec.path, spec.metadata(plan.lengths[frames.axis])
        lengths = plan.table_lengths(name) if schema.tier else {}
        for table, specs in layout.table_arrays(schema).items():
            yield from ((spec.path, spec.metadata(lengths[table])) for spec in specs)
    if "spectrogram" in plan.stages:
        spec, sigma = frequency_spec(plan), plan.settings.spectrogram.sigma_seconds
        yield spec.path, spec.metadata(spec.block, window_sigma=sigma)


def _group(users: UsersNodes, path: str) -> Node:
    return {"attributes": users.attributes.get(path, {}), "zarr_format": 3, "node_type": "group"}


def _consolidated(nodes: Mapping[str, Node]) -> Node:
    """With this, a reader learns of every array from one object."""
    return {
        "consolidated_metadata": {"kind": "inline", "must_understand": False, "metadata": nodes}
    }
