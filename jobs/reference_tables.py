"""Rewrite the docs' settings, variables, functions and commands from the code that defines them."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import tomli_w

from gfmdask.analysis.schema import Schema, Tier, Variable
from gfmdask.analysis.segmenting.descriptions import BOUNDARY_COLUMNS
from gfmdask.analysis.spectra import FREQUENCY
from gfmdask.io.store import layout, recordings
from gfmdask.stages.registry import STAGES
from gfmdask.stages.settings import Settings, SettingsFile
from jobs.reference_pages import commands, functions, table_row

DOCS = Path(__file__).parents[1] / "docs"
GENERATED = re.compile(r"(?s)(<!-- From jobs/reference_tables.py -->\n).*?(<!-- End -->)")


def settings_tables() -> Iterator[str]:
    for table, section in SettingsFile():
        yield f"\n### `[{table}]`\n\n| key | default | allowed | meaning |\n|---|---|---|---|"
        schemas = section.model_json_schema()["properties"]
        for key, value in section.model_dump(mode="json").items():
            default = "" if value is None else f"`{_toml(value)}`"
            meaning = schemas[key]["description"]
            yield table_row(f"`{key}`", default, _allowed(schemas[key]), meaning)


def variable_tables() -> Iterator[str]:
    settings = Settings()
    schemas = [stage.schema(getattr(settings, name, None)) for name, stage in STAGES.items()]
    tiling = Schema("<tier>", 1, "built-in", tier=Tier(boundaries=BOUNDARY_COLUMNS))
    (version,), (_, *rows) = (
        recordings.stage_columns("", each) for each in (Schema("<stage>", 1, "built-in"), tiling)
    )
    fixed = [*recordings.fixed_columns(), *recordings.source_columns(settings.audio)]
    columns = [each.variable for each in (*fixed, version, *rows)]
    groups = defaultdict(list, recordings=columns + [m for each in schemas for m in each.measures])
    for frames in filter(None, (each.frames for each in schemas)):
        groups[frames.group] += [*frames.variables, *[FREQUENCY] * (frames.group == "spectrogram")]
    for spec in layout.stage_arrays(tiling, settings):
        groups[spec.group].append(spec.variable)
    for group, variables in groups.items():
        yield from _variables(f"`{group}`", variables)
    owners = defaultdict(list)
    for schema in schemas:
        for column in schema.tier.columns if schema.tier else ():
            owners[column].append(f"`{schema.key}`")
    for tiers, columns in itertools.groupby(owners, owners.get):
        yield from _variables(f"Further columns of {', '.join(tiers)}", columns)


def _variables(heading: str, variables: Iterable[Variable]) -> Iterator[str]:
    yield f"\n### {heading}\n\n| variable | over | type | units | meaning |\n|---|---|---|---|---|"
    for each in variables:
        kind = "text" if each.dtype == "T" else each.dtype
        kind += "" if each.bits is None else f", {each.bits} bits"
        units = "" if each.units == "1" else each.units
        meaning = each.description.replace("<", "&lt;")
        yield table_row(f"`{each.name}`", ", ".join(each.dims), kind, units, meaning)


def _allowed(schema: dict) -> str:
    if "anyOf" in schema:
        return ", ".join(filter(None, map(_allowed, schema["anyOf"])))
    if "const" in schema:
        return schema["const"]
    if choices := schema.get("items", schema).get("enum"):
        return ", ".join(choices)
    signs = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
    bounds = [f"{sign} {schema[key]:g}" for key, sign in signs.items() if key in schema]
    return ", ".join(bounds) or {"boolean": "true, false", "null": ""}.get(
        schema["type"], "a number"
    )


def _toml(value: object) -> str:
    text = " ".join(tomli_w.dumps({"value": value}).removeprefix("value = ").split())
    return text.replace("[ ", "[").replace(", ]", "]")


def pages() -> dict[Path, str]:
    """Each page as it should be."""
    tables = {
        DOCS / "settings.md": settings_tables(),
        DOCS / "store.md": variable_tables(),
        DOCS / "api.md": functions(),
        DOCS / "commands.md": commands(),
    }
    return {path: _with(path.read_text("utf-8"), "\n".join(rows)) for path, rows in tables.items()}


def _with(page: str, tables: str) -> str:
    return GENERATED.sub(lambda marks: f"{marks[1]}{tables}\n\n{marks[2]}", page)


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
