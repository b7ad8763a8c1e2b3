"""The group `recordings`: the plan, as a table."""

import math
from collections.abc import Collection, Iterator

from gfmdask.analysis.schema import Axis, Schema, Variable
from gfmdask.io.store.blocks import Span
from gfmdask.io.store.format import OLD_LABELS
from gfmdask.io.store.layout import RECORDING_ID
from gfmdask.io.store.manifest_columns import manifest_columns
from gfmdask.io.store.plan import Plan, Recording, Result
from gfmdask.io.store.plan_column import PlanColumn, count_variable, text_variable
from gfmdask.io.store.source_columns import source_columns
from gfmdask.stages.registry import STAGES

NO_SPAN = Span(-1, -1)
NO_RESULT = Result(0)


def columns(plan: Plan, users: Collection[str] = ()) -> list[PlanColumn]:
    """All of gfmdask's. `users` are the names of the columns that the user has added."""
    own = [
        *fixed_columns(),
        *source_columns(plan.settings.audio),
        *(c for each in plan.stages.items() for c in stage_columns(*each)),
    ]
    # Names are kept free for the stages that may be added later.
    later = (each.schema(getattr(plan.settings, name, None)) for name, each in STAGES.items())
    reserved = [*own, *(c for schema in later for c in stage_columns(schema.key, schema))]
    return own + list(manifest_columns(plan, [*users, *(each.variable.name for each in reserved)]))


def fixed_columns() -> Iterator[PlanColumn]:
    yield PlanColumn(RECORDING_ID, lambda each: each.id)
    meaning = "ok; failed, in all stages or in some; or pending"
    yield PlanColumn(text_variable("status", meaning), lambda each: each.status, True, "pending")
    yield PlanColumn(
        text_variable("message", "Why it failed, or else its caveats in words"), message, True
    )
    yield PlanColumn(
        text_variable("caveats", "The kinds of its caveats, parted by commas"), _caveat_kinds
    )
    yield PlanColumn(text_variable("path", "The audio's path or URL; a line for each file"), _paths)
    yield PlanColumn(
        Variable("duration", ("recording",), "float64", "s", "Length of the audio"),
        lambda each: each.duration if each.survey else math.nan,
    )
    yield _surveyed(
        Variable("rate", ("recording",), "int64", "Hz", "The audio's own sampling rate")
    )
    yield _surveyed(count_variable("channels", "The audio's channels"))
    yield _surveyed(text_variable("digest", "A hash of the audio's files; copies have the same"))
    yield _surveyed(
        count_variable("decoding_version", "Which version decoded the audio"), "version"
    )
    yield from _span_columns("frame", "spectrogram and gfm")
    yield from _span_columns("feature", "features and tracks")


def stage_columns(name: str, schema: Schema) -> Iterator[PlanColumn]:
    key, is_tier = schema.key, schema.tier is not None

    def shown(recording: Recording) -> Result:
        result = recording.results.get(name, NO_RESULT) if recording.shown else NO_RESULT
        return NO_RESULT if is_tier and result.segment_start < 0 and not result.error else result

    def version(recording: Recording) -> int:
        return -1 if (result := shown(recording)).error else result.version

    def measure(variable: Variable) -> PlanColumn:
        name, missing = variable.name, variable.missing
        return PlanColumn(
            variable, lambda each: (shown(each).measures or {}).get(name, missing), True
        )

    meaning = f"Which version made its {key}: 0 if none has yet, and -1 if it failed"
    yield PlanColumn(count_variable(f"{key}_version", meaning), version, True, 0)
    yield from map(measure, schema.measures)
    if schema.tier:
        start = count_variable(f"{key}_segment_start", f"First row in segments/{key}")
        count = count_variable(f"{key}_segment_count", f"Rows in segments/{key}")
        yield PlanColumn(start, lambda each: shown(each).segment_start, True)
        yield PlanColumn(count, lambda each: shown(each).rows, True)
    if schema.tier and schema.tier.boundaries:
        meaning = f"First row in boundaries/{key}, which has one fewer than segments/{key}"
        start = count_variable(f"{key}_boundary_start", meaning)
        yield PlanColumn(start, lambda each: shown(each).boundary_start, True)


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


def _surveyed(variable: Variable, field: str = "") -> PlanColumn:
    field, missing = field or variable.name, variable.missing
    return PlanColumn(variable, lambda each: getattr(each.survey, field, missing))


def _span_columns(axis: Axis, where: str) -> Iterator[PlanColumn]:
    start = count_variable(f"{axis}_start", f"First frame in {where}")
    yield PlanColumn(start, lambda each: each.spans.get(axis, NO_SPAN).start)
    count = count_variable(f"{axis}_count", f"Frames in {where}")
    yield PlanColumn(count, lambda each: each.spans.get(axis, NO_SPAN).size)


def _paths(recording: Recording) -> str:
    return "\n".join(source.name for source in recording.entry.sources)
