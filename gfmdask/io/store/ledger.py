"""Save and load the plan, and the journal of what a run has finished since it was saved."""

import gzip
import io
import json
import zlib
from collections.abc import Iterable, Iterator

from pydantic import TypeAdapter
from pydantic_core import to_json

from gfmdask.errors import StoreError
from gfmdask.io.store import migration
from gfmdask.io.store.format import FORMAT_VERSION, JOURNAL, PLAN, check_format
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.plan import Plan, Recording, Result

_PLAN = TypeAdapter(Plan)
_RECORDING = TypeAdapter(Recording)
# Gzip finds a wrong checksum only at the end, so spoiled lines may reach the parsers first.
_SPOILED = (EOFError, StopIteration, gzip.BadGzipFile, zlib.error, ValueError, KeyError)


def plan_bytes(plan: Plan) -> bytes:
    """Gzipped JSON lines: the plan itself, and then a line for each recording."""
    head = {"format_version": FORMAT_VERSION, **_PLAN.dump_python(plan, exclude={"recordings"})}
    buffer = io.BytesIO()
    with io.BufferedWriter(gzip.GzipFile("", "wb", 1, buffer, mtime=0)) as lines:
        lines.write(_line(head))
        for recording in plan.recordings.values():
            if len(recording.results) > 1:  # The order in which jobs ended must leave no trace.
                recording.results = dict(sorted(recording.results.items()))
            lines.write(_line(_RECORDING.dump_python(recording)))
    return buffer.getvalue()


def format_of(content: bytes) -> int:
    with gzip.open(io.BytesIO(content)) as lines:
        return json.loads(next(lines))["format_version"]


def load_plan(objects: Objects, only: str | None = None) -> Plan:
    """The plan as it stands, in today's format. With `only`, an id, others are mostly left out."""
    if (content := objects.read(PLAN)) is None:
        return Plan()
    mark = b"" if only is None else json.dumps(only).encode()
    try:
        with gzip.open(io.BytesIO(content)) as lines:
            head = json.loads(next(lines))
            check_format(version := head.pop("format_version"), objects.url)
            rows: Iterator[dict] = (json.loads(line) for line in lines if mark in line)
            if version == 1:
                head, rows = migration.converted(objects, head, rows)
            plan = _PLAN.validate_python(head)
            plan.recordings = {each.id: each for each in map(_RECORDING.validate_python, rows)}
    except _SPOILED as error:
        raise StoreError(
            f"{objects.url} is damaged: {PLAN} cannot be read ({type(error).__name__}). "
            "Put it back from a copy, or run into a new store."
        ) from None
    if plan.journal:
        _replay(objects, plan)
    return plan


def write_journal(objects: Objects, plan: Plan, number: int, changed: Iterable[Recording]) -> None:
    """Note how these recordings now stand. What their results describe must be on the disk."""
    states = {each.id: (each.shown, each.redoing, each.moving, each.results) for each in changed}
    content = to_json(states, inf_nan_mode="constants")  # Several times as fast as Python's JSON.
    objects.write(f"{JOURNAL}/{plan.journal}/{number}", zlib.compress(content, 1))


def _replay(objects: Objects, plan: Plan) -> None:
    folder = f"{JOURNAL}/{plan.journal}"
    for number in sorted(int(name) for name in objects.names(folder) if name.isdecimal()):
        try:
            states = json.loads(zlib.decompress(objects.read(f"{folder}/{number}") or b""))
        except zlib.error:  # The work that it told of is done again.
            continue
        for name, (*flags, results) in states.items():
            if recording := plan.recordings.get(name):
                recording.shown, recording.redoing, recording.moving = flags
                recording.results = {stage: Result(*each) for stage, each in results.items()}


def _line(value: object) -> bytes:
    # Python's JSON, as pydantic's would turn a manifest's NaN into null.
    return f"{json.dumps(value, separators=(',', ':'))}\n".encode()
