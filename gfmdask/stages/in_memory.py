"""`gfmdask.segment`: the stages, on samples in memory."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic.fields import FieldInfo

from gfmdask.analysis.framing import checked_audio, pieces
from gfmdask.analysis.schema import Schema, Variable, labelled
from gfmdask.errors import SettingsError
from gfmdask.kernels.rounding import keep_bits
from gfmdask.settings.keywords import with_keywords
from gfmdask.settings.section import Section
from gfmdask.stages.batches import Streams, tier_columns
from gfmdask.stages.registry import STAGES, TIERS
from gfmdask.stages.settings import Settings
from gfmdask.stages.stage import Batch, Inputs, stages_read

if TYPE_CHECKING:
    import xarray as xr

_DEFAULTS = dict(Settings())


def _options_of_any_tier() -> dict[str, FieldInfo]:
    """Tiers that share an option have different defaults for it, so its default here is None."""
    defaults: dict[str, list[str]] = {}
    types: dict[str, Any] = {}
    for tier in TIERS:
        if model := STAGES[tier].settings:
            for name, field in model.model_fields.items():
                defaults.setdefault(name, []).append(f"{field.default!r} for {tier}")
                kind: Any = field.annotation
                types[name] = kind | types.get(name)
    return {
        name: FieldInfo(annotation=types[name], default=None, description=", ".join(each) + ".")
        for name, each in defaults.items()
    }


@with_keywords(_options_of_any_tier())
def segment(
    samples: ArrayLike, rate: float, *, tier: str = "phones", **options: Any
) -> "xr.Dataset":
    """The segments of mono `samples` in one tier, exactly as a run finds them.

    Over `segment`, the result has `start` and `end` in seconds, `label`, and the tier's own
    columns. In `phones`, `speech` and `changes`, those include the `glrt` and `delta_bic` of the
    boundary at the start (NaN in the first), and `eta`, `beta` and `gamma` for each `feature`.

    The options are the settings in that tier's table. None stands for the tier's default:

    >>> time = np.arange(16_000) / 16_000
    >>> two_notes = np.sin(2 * np.pi * np.where(time < 0.4, 500, 2000) * time)
    >>> segment(two_notes, 16_000).start.values.round(1)
    array([0. , 0.4])
    """
    if tier not in TIERS:
        raise SettingsError(f"tier must be one of {', '.join(TIERS)}, not {tier!r}")
    model = STAGES[tier].settings
    options = {name: value for name, value in options.items() if value is not None}
    section = model.checked(options) if model and options else None
    rows = computed(tier, *checked_audio(samples, rate), section).tiers[tier]
    described = _plan(tier, section)[1][tier].tier
    assert described is not None
    return labelled(tier_columns(described), rows, {})


def computed(
    stage: str, samples: np.ndarray, rate: float, section: Section | None = None
) -> Inputs:
    """The results of a stage, and of all that it reads."""
    sections, schemas = _plan(stage, section)
    inputs = _streamed(samples, rate, schemas, sections)
    for name in schemas:
        if not STAGES[name].stream:
            inputs = with_stage(inputs, name)
    return inputs


def with_stage(inputs: Inputs, name: str) -> Inputs:
    """`inputs` and the results of one more stage, which reads only what they hold."""
    stage, section = STAGES[name], inputs.sections.get(name)
    assert stage.compute is not None
    return _with_results(inputs, name, stage.schema(section), stage.compute(inputs, section))


@functools.lru_cache(64)
def _plan(tier: str, section: Section | None) -> tuple[Mapping[str, Any], Mapping[str, Schema]]:
    """Every stage's settings, and the schemas of those that `tier` needs."""
    sections = _DEFAULTS if section is None else _DEFAULTS | {tier: section}
    return sections, _with_inputs(tier, sections)


def _with_inputs(name: str, sections: Mapping[str, Any]) -> dict[str, Schema]:
    """The schema of a stage, after those of all the stages that it needs."""
    schema = STAGES[name].schema(sections.get(name))
    found: dict[str, Schema] = {}
    for each in stages_read(schema):
        found |= _with_inputs(each, sections)
    return found | {name: schema}


def _streamed(
    samples: np.ndarray, rate: float, schemas: Mapping[str, Schema], sections: Mapping[str, Any]
) -> Inputs:
    samples = _without_large_offset(samples)
    streamed = {name: schema for name, schema in schemas.items() if STAGES[name].stream}
    streams = Streams([STAGES[name] for name in streamed], streamed, sections, rate)
    batches: dict[str, list[Batch]] = {name: [] for name in streamed}
    for piece, last in pieces(samples, rate):
        piece = np.require(piece, np.float32, ["C", "W"])
        for name, batch in streams.feed(piece, piece[:, None], last=last):
            batches[name].append(batch)
    for error in streams.errors.values():
        raise error
    inputs = Inputs({}, len(samples) / rate, rate, sections=sections)
    for name, schema in streamed.items():
        inputs = _with_results(inputs, name, schema, batches[name])
    return inputs


def _without_large_offset(samples: np.ndarray) -> np.ndarray:
    """Float32 has too few digits for a faint sound on an offset of many times its range."""
    first, some = float(samples[0]), samples[::97]  # A few samples show the range quickly.
    is_large = abs(first) > 16 * (float(some.max()) - float(some.min()))
    return samples - first if is_large else samples


def _with_results(inputs: Inputs, name: str, schema: Schema, batches: Iterable[Batch]) -> Inputs:
    batches = list(batches)
    names = [each.name for each in schema.measures]
    measures = {key: batch[key] for batch in batches for key in names if key in batch}
    if measures:
        inputs = replace(inputs, measures={**inputs.measures, **measures})
    if schema.frames:
        frames = dict(_joined(schema.frames.variables, schema.frames.sizes, batches))
        return replace(inputs, arrays={**inputs.arrays, **frames})
    if schema.tier:
        rows = dict(_joined(tier_columns(schema.tier), schema.tier.sizes, batches))
        return replace(inputs, tiers={**inputs.tiers, name: rows})
    return inputs


def _joined(
    variables: Iterable[Variable], sizes: Mapping[str, int], batches: list[Batch]
) -> Iterator[tuple[str, np.ndarray]]:
    """Each variable in one piece, as a store would give it back."""
    for each in variables:
        parts = [batch[each.name] for batch in batches if each.name in batch]
        parts = parts or [np.empty((0, *(sizes[dim] for dim in each.dims[1:])))]
        values = np.asarray(parts[0] if len(parts) == 1 else np.concatenate(parts), each.dtype)
        yield each.name, values if each.bits is None else keep_bits(values, each.bits)
