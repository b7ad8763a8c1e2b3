"""Rewrite the docs' tables of settings and variables from the code that defines them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import tomli_w

from gfmdask.analysis.schema import Variable
from gfmdask.analysis.spectra import FREQUENCY
from gfmdask.io.store import layout, recordings
from gfmdask.settings.model import Request, Settings

DOCS = Path(__file__).parents[1] / "docs"
GENERATED = re.compile(r"(?s)(<!-- From jobs/reference_tables.py -->\n).*?(<!-- End -->)")


def settings_tables() -> Iterator[str]:
    for table, section in Request():
        yield f"\n### `[{table}]`\n\n| key | default | allowed | meaning |\n|---|---|---|---|"
        schemas = section.model_json_schema()["properties"]
        for key, value in section.model_dump(mode="json").items():
            default = "" if value is None else f"`{_toml(value)}`"
            meaning = schemas[key]["description"]
            yield _row(f"`{key}`", default, _allowed(schemas[key]), meaning)


def variable_tables() -> Iterator[str]:
    settings = Settings()
    yield from _variables("recordings", (each for each, _ in recordings.columns(["<tier>"])))
    for stage in layout.AXES:
        variables = [spec.variable for spec in layout.frame_arrays(stage, settings)]
        yield from _variables(stage, variables + [FREQUENCY] * (stage == "spectrogram"))
    for table in ("segments", "boundaries"):
        specs = layout.table_arrays(table, "phones", settings)
        yield from _variables(f"{table}/<tier>", (spec.variable for spec in specs))


def _variables(group: str, variables: Iterable[Variable]) -> Iterator[str]:
    yield f"\n### `{group}`\n\n| variable | dims | type | units | meaning |\n|---|---|---|---|---|"
    for each in variables:
        kind = "text" if each.dtype == "T" else each.dtype
        kind += "" if each.bits is None else f", {each.bits} bits"
        units = "" if each.units == "1" else each.units
        meaning = each.description.replace("<", "&lt;")
        yield _row(f"`{each.name}`", ", ".join(each.dims), kind, units, meaning)


def _allowed(schema: dict) -> str:
    if "anyOf" in schema:
        return ", ".join(filter(None, map(_allowed, schema["anyOf"])))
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


def _row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def pages() -> dict[Path, str]:
    """Each page as it should be."""
    tables = {DOCS / "settings.md": settings_tables(), DOCS / "store.md": variable_tables()}
    return {path: _with(path.read_text("utf-8"), "\n".join(rows)) for path, rows in tables.items()}


def _with(page: str, tables: str) -> str:
    return GENERATED.sub(lambda marks: f"{marks[1]}{tables}\n\n{marks[2]}", page)


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
