"""`gfmdask.stage`: a user's function as a stage."""

import contextlib
import functools
import importlib
import inspect
import itertools
import math
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import cloudpickle
import numpy as np
import soxr
from pydantic import create_model

from gfmdask.analysis.features.stream import PERIOD
from gfmdask.analysis.framing import HIGHEST_RATE, LOWEST_RATE
from gfmdask.analysis.schema import Frames, Tier, Variable
from gfmdask.errors import SettingsError
from gfmdask.settings.section import Section
from gfmdask.stages import answers
from gfmdask.stages.registry import STAGES
from gfmdask.stages.settings import Settings
from gfmdask.stages.stage import AUDIO, Batch, Inputs, Stage

Gives = Literal["track", "tier", "measure"]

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
_LOADING = threading.Lock()  # A worker may have several threads.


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
            compute=_Call(function, called, gives, tier, wanted, rate, block, model),
            core_seconds=10,
            origin="user",
        )

    return declare


def import_stage(reference: str) -> Stage:
    """The stage that MODULE:NAME names. The module may lie in the working folder."""
    module, _, name = reference.rpartition(":")
    if not module:
        if name not in STAGES:
            raise SettingsError(f"--stage {name}: give MODULE:NAME, or one of {', '.join(STAGES)}")
        return STAGES[name]
    folder = os.getcwd()
    if module.endswith(".py"):
        folder, module = os.path.split(os.path.abspath(module.removesuffix(".py")))
    if folder not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()
    try:
        found = getattr(importlib.import_module(module), name)
    except Exception as error:
        raise SettingsError(f"--stage {reference}: {type(error).__name__}: {error}") from error
    if not isinstance(found, Stage):
        raise SettingsError(f"--stage {reference}: put @gfmdask.stage(...) above the function")
    return found


def packed(stage: Stage) -> bytes:
    """The stage with the code of its module, so that workers need only what that imports."""
    assert isinstance(stage.compute, _Call)
    module = sys.modules.get(stage.compute.function.__module__)
    with contextlib.ExitStack() as stack:
        if module is not None:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return cloudpickle.dumps(replace(stage, settings=None))
        except Exception as error:
            raise SettingsError(
                f"{stage.name} cannot be sent to the workers ({error}). Open models and files in "
                "the stage's model=FUNCTION, not at the top of the module."
            ) from None


@dataclass
class _Call:
    """Calls the function with what it asks for, and checks what it gives."""

    function: Callable[..., Any]
    name: str
    gives: Gives
    tier: Tier
    wanted: list[str]
    rate: int | None
    block: float | None
    load_model: Callable[[], Any] | None

    @functools.cached_property
    def _model(self) -> Any:
        return self.load_model and self.load_model()

    def __call__(self, inputs: Inputs, settings: Mapping[str, Any] | None) -> Iterator[Batch]:
        frames, offset = int(inputs.duration / PERIOD + 1e-9) + 1, 0.0
        for samples, last in self._blocks(inputs):
            length = inputs.duration - offset if last else self._block_seconds
            given = {each: self._argument(each, inputs, samples) for each in self.wanted}
            answer = self.function(**given, **(settings or {}))
            if self.gives == "track":
                count = (frames if last else round((offset + length) / PERIOD)) - round(
                    offset / PERIOD
                )
                yield {self.name: answers.track(answer, count)}
            elif self.gives == "tier":
                yield answers.rows(answer, self.tier, offset)
            else:
                yield {self.name: answers.measure(answer)}
            offset += length

    @property
    def _block_seconds(self) -> float:
        """Whole seconds, so that each block starts on a frame and on a sample at any rate."""
        return math.ceil(self.block) if self.block else math.inf

    def _blocks(self, inputs: Inputs) -> Iterator[tuple[np.ndarray | None, bool]]:
        """The samples of each block, and whether it is the last."""
        if "samples" not in self.wanted:
            yield None, True
            return
        rate = self.rate or inputs.rate
        size, held, count = self._block_seconds * rate, [], 0
        for piece in _resampled(inputs, rate):
            held.append(piece)
            count += len(piece)
            while count > size:
                samples, rest = np.split(np.concatenate(held), [int(size)])
                held, count = [rest], len(rest)
                yield samples, False
        yield np.concatenate(held), True

    def _argument(self, name: str, inputs: Inputs, samples: np.ndarray | None) -> Any:
        import pandas as pd

        match name:
            case "samples":
                return samples
            case "rate":
                return self.rate or int(inputs.rate)
            case "model":
                with _LOADING:
                    return self._model
            case "duration" | "recording":
                return getattr(inputs, name)
        if name in inputs.tiers:
            return pd.DataFrame({**inputs.tiers[name], "label": list(inputs.tiers[name]["label"])})
        return inputs.arrays[name][:] if name in inputs.arrays else inputs.measures[name]


def _resampled(inputs: Inputs, rate: float) -> Iterator[np.ndarray]:
    if rate == inputs.rate:
        return inputs.samples()
    resampler = soxr.ResampleStream(inputs.rate, rate, 1)
    pieces = itertools.chain(inputs.samples(), [np.empty(0, np.float32)])
    return (resampler.resample_chunk(piece, last=not len(piece)) for piece in pieces)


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
