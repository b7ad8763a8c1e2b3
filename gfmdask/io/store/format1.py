"""What a store of format 1 holds, in today's terms."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from gfmdask.analysis.schema import Axis, Frames, Schema, Tier, Variable
from gfmdask.io.store.format import FROM_MANIFEST, column_name

# Its one stage `features` held what several do now.
_FEATURES = {
    "bands": ("bands",),
    "mel": ("mel", "level"),
    "voicing": ("voicing", "pitch", "steadiness", "coarse_bands"),
}
_GFM = ("weight", "center", "precision", "n_components", "error_db", "tonality", "converged")
_GGD, _OF_STARTS = ("eta", "beta", "gamma"), ("glrt", "delta_bic")
_OWN_COLUMN = re.compile(
    r"recording|status|message|path|duration|rate|channels|(frame|feature)_(start|count)"
    r"|(phones|speech|changes)_(segment_start|segment_count|boundary_start)"
)


def is_column(path: str, node: Mapping[str, Any]) -> bool:
    """Whether gfmdask made this variable of `recordings`, and not the user.

    xarray copies a description to any column that is computed from one, so the name must fit too.
    """
    group, _, name = path.partition("/")
    meaning = str(node.get("attributes", {}).get("description", ""))
    heading = column_name(meaning.removeprefix(FROM_MANIFEST))
    listed = meaning.startswith(FROM_MANIFEST) and re.fullmatch(f"(manifest_)*{heading}", name)
    return bool(group == "recordings" and (listed or _OWN_COLUMN.fullmatch(name)))


def stage_names(old_name: str) -> list[str]:
    return list(_FEATURES) if old_name == "features" else [old_name]


def array_paths(stage: str) -> list[str]:
    rows = ("recording", "start", "end", "label", *_GGD)
    groups = {
        "features": {stage: [name for names in _FEATURES.values() for name in names]},
        "spectrogram": {stage: ["power", "frequency"]},
        "gfm": {stage: list(_GFM)},
    }.get(stage) or {
        f"segments/{stage}": list(rows),
        f"boundaries/{stage}": ["recording", "time", *_OF_STARTS],
    }
    return [f"{group}/{name}" for group, names in groups.items() for name in names]


def schemas(root: Mapping[str, Any]) -> dict[str, Schema]:
    """Those of its stages, from its root's metadata."""
    nodes = root["consolidated_metadata"]["metadata"]
    stages = root["attributes"]["stages"]
    return {each.key: each for name in stages for each in _schemas(name, nodes)}


def _schemas(stage: str, nodes: Mapping[str, Any]) -> Iterator[Schema]:
    def frames(names: tuple[str, ...], axis: Axis, parts: int = 1) -> Frames:
        return Frames(stage, *_described(nodes, stage, names), axis, parts)

    match stage:
        case "features":
            for name, variables in _FEATURES.items():
                yield Schema(name, 1, "built-in", ("audio",), frames(variables, "feature"))
        case "spectrogram":
            yield Schema(stage, 1, "built-in", ("audio",), frames(("power",), "frame", parts=8))
        case "gfm":
            yield Schema(stage, 1, "built-in", ("spectrogram",), frames(_GFM, "frame"))
        case _:
            columns, sizes = _described(nodes, f"segments/{stage}", _GGD)
            of_starts, _ = _described(nodes, f"boundaries/{stage}", _OF_STARTS)
            speech = stage == "speech"
            tier = Tier(columns, sizes, of_starts, speech, pause="nonspeech" if speech else None)
            yield Schema(stage, 1, "built-in", tier=tier)


def _described(
    nodes: Mapping[str, Any], group: str, names: tuple[str, ...]
) -> tuple[tuple[Variable, ...], dict[str, int]]:
    variables = []
    sizes: dict[str, int] = {}
    for name in names:
        node = nodes[f"{group}/{name}"]
        dims, attrs = tuple(node["dimension_names"]), node["attributes"]
        units, meaning = attrs.get("units", "1"), attrs.get("description", "")
        variables.append(Variable(name, dims, node["data_type"], units, meaning))
        sizes |= dict(zip(dims[1:], node["shape"][1:], strict=True))
    return tuple(variables), sizes
