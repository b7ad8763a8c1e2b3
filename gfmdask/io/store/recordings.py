"""The group `recordings`: the plan, as a table."""

import math
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from gfmdask.analysis.schema import Axis, Schema, Variable
from gfmdask.io.audio.surveying import sample_at
from gfmdask.io.names import split_id
from gfmdask.io.store.blocks import Span
from gfmdask.io.store.format import FROM_MANIFEST, OLD_LABELS
from gfmdask.io.store.layout import RECORDING_ID
from gfmdask.io.store.plan import Plan, Recording, Result
from gfmdask.settings.audio import AudioSettings
from gfmdask.stages.registry import STAGES

NO_SPAN = Span(-1, -1)
NO_RESULT = Result(0)


class Column(NamedTuple):
    variable: Variable
    value: Callable[[Recording], Any]
    changes: bool = False
    """Whether it changes as the jobs of a run end."""
    shut: Any = None
    """Only for a column that says whether results may be read: the value that says no."""


def columns(plan: Plan, users: Collection[str] = ()) -> list[Column]:
    """All of gfmdask's. `users` are the names of the columns that the user has added."""
    own = [
        *fixed_columns(),
        *source_columns(plan.settings.audio),
        *(c for each in plan.stages.items() for c in stage_columns(*each)),
    ]
    # Names are kept free for the stages that may be added later.
    later = (each.schema(getattr(plan.settings, name, None)) for name, each in STAGES.items())
    reserved = [*own, *(c for schema in later for c in stage_columns(schema.key, schema))]
    return own + list(_manifest_columns(plan, [*users, *(each.variable.name for each in reserved)]))


def fixed_columns() -> Iterator[Column]:
    yield Column(RECORDING_ID, lambda each: each.id)
    meaning = "ok; failed, in all stages or in some; or pending"
    yield Column(_text("status", meaning), lambda each: each.status, True, "pending")
    yield Column(_text("message", "Why it failed, or else its caveats in words"), message, True)
    yield Column(_text("caveats", "The kinds of its caveats, parted by commas"), _caveat_kinds)
    yield Column(_text("path", "The audio's path or URL; a line for each file"), _paths)
    yield Column(
        Variable("duration", ("recording",), "float64", "s", "Length of the audio"),
        lambda each: each.duration if each.survey else math.nan,
    )
    yield _surveyed(
        Variable("rate", ("recording",), "int64", "Hz", "The audio's own sampling rate")
    )
    yield _surveyed(_count("channels", "The audio's channels"))
    yield _surveyed(_text("digest", "A hash of the audio's files; copies have the same"))
    yield _surveyed(_count("decoding_version", "Which version decoded the audio"), "version")
    yield from _span_columns("frame", "spectrogram and gfm")
    yield from _span_columns("feature", "features and tracks")


def source_columns(settings: AudioSettings) -> Iterator[Column]:
    """What a recording is of the audio that its corpus lists."""

    def source_id(recording: Recording) -> str:
        # Older stores say only by the id that a recording is one of the channels.
        return recording.entry.source_id or (
            split_id(recording.id)[0] if is_split(recording) else recording.id
        )

    def is_split(recording: Recording) -> bool:
        return settings.channels == "split" and recording.survey is not None

    def channels(recording: Recording) -> list[int]:
        if ids := recording.entry.channel_ids:
            return [id_ + 1 for id_ in ids]
        if is_split(recording):
            return [split_id(recording.id)[1] or 1]
        return list(range(1, recording.survey.channels + 1)) if recording.survey else []

    def channel(recording: Recording) -> int:
        numbers = channels(recording)
        if isinstance(settings.channels, int):
            return numbers[settings.channels - 1] if settings.channels <= len(numbers) else 0
        is_one = len(numbers) == 1 and (recording.entry.is_channel or is_split(recording))
        return numbers[0] if is_one else 0

    def offset(recording: Recording) -> float:
        seconds, survey = recording.entry.offset or 0.0, recording.survey
        return sample_at(seconds, survey.rate) / survey.rate if survey else seconds

    yield Column(_text("source_id", "The corpus's id for its whole file"), source_id)
    meaning = "The source's channel that was analysed, from 1; 0 for all of source_channels"
    yield Column(_count("source_channel", meaning), channel)
    yield Column(
        _text("source_channels", "The source's channels that it has, from 1, parted by commas"),
        lambda each: ",".join(map(str, channels(each))),
    )
    meaning = "Where in the file its time 0 lies"
    yield Column(Variable("source_offset", ("recording",), "float64", "s", meaning), offset)


def stage_columns(name: str, schema: Schema) -> Iterator[Column]:
    key, is_tier = schema.key, schema.tier is not None

    def shown(recording: Recording) -> Result:
        result = recording.results.get(name, NO_RESULT) if recording.shown else NO_RESULT
        return NO_RESULT if is_tier and result.segment_start < 0 and not result.error else result

    def version(recording: Recording) -> int:
        return -1 if (result := shown(recording)).error else result.version

    def measure(variable: Variable) -> Column:
        name, missing = variable.name, variable.missing
        return Column(variable, lambda each: (shown(each).measures or {}).get(name, missing), True)

    meaning = f"Which version made its {key}: 0 if none has yet, and -1 if it failed"
    yield Column(_count(f"{key}_version", meaning), version, True, 0)
    yield from map(measure, schema.measures)
    if schema.tier:
        start = _count(f"{key}_segment_start", f"First row in segments/{key}")
        count = _count(f"{key}_segment_count", f"Rows in segments/{key}")
        yield Column(start, lambda each: shown(each).segment_start, True)
        yield Column(count, lambda each: shown(each).rows, True)
    if schema.tier and schema.tier.boundaries:
        meaning = f"First row in boundaries/{key}, which has one fewer than segments/{key}"
        start = _count(f"{key}_boundary_start", meaning)
        yield Column(start, lambda each: shown(each).boundary_start, True)


def message(recording: Recording) -> str:
    if recording.status == "failed":
        return recording.failure
    texts = [each.text for each in recording.survey.caveats] if recording.survey else []
    if tiers := _older_labels(recording):
        texts.append(f"the audio has changed since its labels were imported: {', '.join(tiers)}")
    return "; ".join(texts)


def _caveat_kinds(recording: Recording) -> str:
    kinds: list[str] = [each.kind for each in recording.survey.caveats] if recording.survey else []
    return ",".join(dict.fromkeys(kinds + [OLD_LABELS] * bool(_older_labels(recording))))


def _older_labels(recording: Recording) -> list[str]:
    now = recording.survey and recording.survey.digest
    results = recording.results.items()
    return sorted(name for name, each in results if each.digest and now and each.digest != now)


def _surveyed(variable: Variable, field: str = "") -> Column:
    field, missing = field or variable.name, variable.missing
    return Column(variable, lambda each: getattr(each.survey, field, missing))


def _span_columns(axis: Axis, where: str) -> Iterator[Column]:
    start = _count(f"{axis}_start", f"First frame in {where}")
    yield Column(start, lambda each: each.spans.get(axis, NO_SPAN).start)
    count = _count(f"{axis}_count", f"Frames in {where}")
    yield Column(count, lambda each: each.spans.get(axis, NO_SPAN).size)


def _manifest_columns(plan: Plan, reserved: list[str]) -> Iterator[Column]:
    taken = {"", *map(str.casefold, reserved)}  # Some file systems, and SQL, ignore case.
    recordings = plan.recordings.values()
    for heading in dict.fromkeys(name for each in recordings for name in each.entry.extras):
        name = re.sub(r"\W", "_", heading).strip("_")[:60]
        while name.casefold() in taken:
            name = f"manifest_{name}"
        taken.add(name.casefold())
        yield _manifest_column(
            name, heading, [each.entry.extras.get(heading) for each in recordings]
        )


def _manifest_column(name: str, heading: str, cells: list[Any]) -> Column:
    """Of the narrowest of integers, floats and text that loses nothing. None is a blank cell."""
    if all(isinstance(cell, int) and abs(cell) < 2**63 for cell in cells):
        dtype = "int64"
    elif all(cell is None or isinstance(cell, float) or _fits_float(cell) for cell in cells):
        dtype = "float64"
    else:
        dtype = "T"

    def value(recording: Recording) -> Any:
        cell = recording.entry.extras.get(heading)
        return cell if dtype != "T" else "" if _is_blank(cell) else str(cell)

    description = f"{FROM_MANIFEST} {heading!r}"
    return Column(Variable(name, ("recording",), dtype, "1", description), value)


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _fits_float(value: int | str) -> bool:
    return isinstance(value, int) and abs(value) <= 2**53


def _paths(recording: Recording) -> str:
    return "\n".join(source.name for source in recording.entry.sources)


def _text(name: str, description: str) -> Variable:
    return Variable(name, ("recording",), "T", "1", description)


def _count(name: str, description: str) -> Variable:
    return Variable(name, ("recording",), "int64", "1", description)
