"""`gfmdask.stage`: a user's function as a stage."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import create_model

from gfmdask.analysis.framing import HIGHEST_RATE, LOWEST_RATE
from gfmdask.analysis.schema import Frames, Tier, Variable
from gfmdask.errors import SettingsError
from gfmdask.settings.section import Section
from gfmdask.stages.own_call import Call, Gives
from gfmdask.stages.registry import STAGES
from gfmdask.stages.settings import Settings
from gfmdask.stages.stage import AUDIO, Stage

_SCHEMAS = {name: each.schema(getattr(Settings(), name, None)) for name, each in STAGES.items()}
_FRAMES = {
    variable.name: name
    for name, schema in _SCHEMAS.items()
    for variable in (schema.frames.variables if schema.frames else ())
}
_MEASURES = {each.name: name for name, schema in _SCHEMAS.items() for each in schema.measures}
_FACTS = ("rate", "duration", "recording", "model")
_TAKEN = {*STAGES, *_FRAMES, *_MEASURES, *_FACTS, "samples", AUDIO, "channels", "outputs"}
_TAKEN |= {"features", "recordings", "segments", "boundaries", "frames", "components"}
_TAKEN |= {"parameters", "measures", "tier", "frame", "time", "start", "end", "label"}
_DTYPES = {float: "float64", int: "int64", bool: "bool", str: "T"}


def stage(
    gives: Gives,
    *,
    version: int = 1,
    name: str | None = None,
    units: str = "1",
    columns: Mapping[str, type] | None = None,
    points: bool = False,
    rate: int | None = None,
    block: float | None = None,
    model: Callable[[], Any] | None = None,
) -> Callable[[Callable[..., Any]], Stage]:
    """Make a function a stage, which `run` computes for each recording and stores.

    The function's parameters say what it reads: `samples` and their `rate`; `duration`;
    `recording`, the id; `model`; a stored variable, such as `power` or `f0`, as an array; or a
    tier, such as `speech`, as a pandas frame. A parameter with a default is a setting.

    It `gives` a "track" (a value for every 10 ms), a "tier" (rows of start, end, label and any
    `columns`, or of time and label if they are `points`) or a "measure" (one number).

    `rate` resamples the audio. With `block`, the function sees that many seconds at a time, so
    that long recordings fit in memory. `model` is called once in each worker, and its result is
    passed on. Raise `version` to have the next run redo the stage.

    >>> @stage("measure", units="s")
    ... def talk_time(speech):
    ...     return (speech.end - speech.start)[speech.label == "speech"].sum()
    >>> talk_time.reads
    ('speech',)
    """
    _check_options(gives, version, rate, block)

    def declare(function: Callable[..., Any]) -> Stage:
        called = _checked_name(name or function.__name__)
        parameters = inspect.signature(function).parameters.values()
        wanted = [each.name for each in parameters if each.default is each.empty]
        options: Any = {
            each.name: (type(each.default), each.default)
            for each in parameters
            if each.default is not each.empty
        }
        if "model" in wanted and model is None:
            raise SettingsError(f"{called} takes a model, so its stage needs model=FUNCTION")
        if block and "samples" not in wanted:
            raise SettingsError(f"{called} takes no samples, so its stage cannot have a block")
        meaning = (inspect.getdoc(function) or called).partition("\n")[0]
        own = tuple(_column(key, kind) for key, kind in (columns or {}).items())
        track = Variable(called, ("frame",), "float32", units, meaning)
        measure = Variable(called, ("recording",), "float64", units, meaning)
        tier = Tier(own, points=points)
        return Stage(
            name=called,
            version=version,
            reads=tuple(dict.fromkeys(_source(each) for each in wanted if each not in _FACTS)),
            settings=_settings(called, options),
            frames=Frames(called, (track,)) if gives == "track" else None,
            tier=tier if gives == "tier" else None,
            measures=(measure,) * (gives == "measure"),
            compute=Call(function, called, gives, tier, wanted, rate, block, model),
            core_seconds=10,  # A guess, since nothing is known of the function.
            origin="user",
        )

    return declare


def _source(parameter: str) -> str:
    """The stage that holds what a parameter names. The run checks that there is one."""
    return {"samples": AUDIO, **_MEASURES, **_FRAMES}.get(parameter, parameter)


def _settings(name: str, options: dict[str, Any]) -> type[Section] | None:
    if odd := [key for key, (kind, _) in options.items() if kind not in _DTYPES]:
        raise SettingsError(f"{name}: the default of {odd[0]} must be a number, text or a bool")
    return create_model(name, __base__=Section, **options) if options else None


def _column(name: str, kind: type) -> Variable:
    if kind not in _DTYPES:
        raise SettingsError(f"the column {name!r} must be of float, int, bool or str")
    fixed = {"recording", "tier", "start", "end", "duration", "label", "time", "segment"}
    return Variable(_checked_name(name, fixed), ("segment",), _DTYPES[kind], "1", name)


def _checked_name(name: str, taken: set[str] = _TAKEN) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", name):
        raise SettingsError(f"{name!r} cannot be a name: use a to z, and then also digits and _")
    if name in taken:
        raise SettingsError(f"gfmdask itself uses the name {name!r}; choose another")
    return name


def _check_options(gives: Gives, version: int, rate: int | None, block: float | None) -> None:
    if gives not in ("track", "tier", "measure"):
        raise SettingsError('write @stage("track"), @stage("tier") or @stage("measure")')
    if not isinstance(version, int) or not 1 <= version < 2**31:
        raise SettingsError(f"version = {version!r}: must be a whole number, from 1")
    if rate is not None and not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise SettingsError(f"rate = {rate!r}: must be from {LOWEST_RATE} to {HIGHEST_RATE:,} Hz")
    if block is not None and (block <= 0 or gives == "measure"):
        raise SettingsError("block must be above 0, and cannot go with a measure")
