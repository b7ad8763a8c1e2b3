"""A Lhotse recordings manifest, as a JSON array or as JSON lines."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gfmdask.errors import InputError
from gfmdask.io.corpus.commands import source_of
from gfmdask.io.corpus.entry import Source
from gfmdask.io.corpus.manifest import Row
from gfmdask.io.text import numbered_lines


class _AudioSource(BaseModel):
    type: str
    channels: list[int]
    source: str


class _Recording(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow")

    id: str = Field(min_length=1)
    sources: list[_AudioSource] = Field(min_length=1)
    channel_ids: list[int] | None = None
    transforms: list[dict[str, Any]] | None = None
    # The audio itself says these.
    sampling_rate: Any = None
    num_samples: Any = None
    duration: Any = None


def lhotse_rows(text: str) -> list[Row]:
    rows = []
    for where, item in _items(text):
        try:
            recording = _Recording.model_validate(item)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(
                f"{where} is not a Lhotse recording ({'.'.join(map(str, fault['loc']))}: "
                f"{fault['msg']}); give the recordings manifest, not cuts or supervisions"
            ) from None
        sources, problem = _sources(recording)
        rows.append(Row(where, sources, recording.id, problem, _extras(recording)))
    return rows


def _items(text: str) -> Iterator[tuple[str, Any]]:
    lines = numbered_lines(text)
    whole = bool(lines) and (lines[0][1].startswith("[") or lines[0][1] == "{")
    for number, line in [(1, text)] if whole else lines:
        try:
            value = json.loads(line)
        except json.JSONDecodeError as error:
            raise InputError(f"line {number + error.lineno - 1} is not JSON: {error.msg}") from None
        except RecursionError:
            raise InputError(f"line {number} is nested too deeply") from None
        if isinstance(value, list):
            yield from ((f"item {index}", item) for index, item in enumerate(value, 1))
        else:
            yield f"line {number}", value


def _sources(recording: _Recording) -> tuple[tuple[Source, ...], str]:
    if any(each.get("name") != "Resample" for each in recording.transforms or ()):
        return (), "the manifest transforms the audio, so the file is not the recording"
    wanted, sources = recording.channel_ids, []
    for each in sorted(recording.sources, key=lambda each: each.channels):
        kept = tuple(i for i, id_ in enumerate(each.channels) if wanted is None or id_ in wanted)
        if not kept:
            continue
        if each.type not in ("file", "url", "command"):
            return (), f"the audio is not in a file, but of the Lhotse type {each.type!r}"
        found, problem = source_of(each.source) if each.type == "command" else ((), "")
        if problem:
            return (), problem
        source = found[0] if found else Source(each.source)
        if source.channels is None and len(kept) < len(each.channels):
            source = replace(source, channels=kept)
        sources.append(source)
    return tuple(sources), "" if sources else "the manifest gives the recording no channel"


def _extras(recording: _Recording) -> dict[str, str]:
    others = dict(recording.model_extra or {})
    custom = others.pop("custom", None)
    others |= custom if isinstance(custom, dict) else {}
    return {
        key: str(value) for key, value in others.items() if isinstance(value, str | int | float)
    }
