"""What the user asked of a run, checked."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from gfmdask.errors import SettingsError
from gfmdask.stages.own_code import import_stage
from gfmdask.stages.settings import Outputs, SettingsFile
from gfmdask.stages.stage import Stage

MOST_SHARDS = 100_000


@dataclass(frozen=True)
class Request:
    changes: dict[str, Any]
    """The tables of the settings that were given, with only the keys that were."""
    outputs: Outputs
    stages: dict[str, Stage]
    """Those that were named one by one: the user's own, or built-in ones."""
    shard: tuple[int, int] | None
    overwrite: bool

    @classmethod
    def checked(
        cls,
        tables: Mapping[str, Any],
        stages: Stage | str | Iterable[Stage | str],
        shard: str | None,
        overwrite: bool,
    ) -> Self:
        named = _named(
            stages if isinstance(stages, Iterable) and not isinstance(stages, str) else [stages]
        )
        own = {name: each for name, each in named.items() if each.origin == "user"}
        outputs = SettingsFile.checked({k: v for k, v in tables.items() if k not in own}).outputs
        for name in own.keys() & tables.keys():
            own[name].section(tables[name])
        changes = {name: table for name, table in tables.items() if name != "outputs"}
        return cls(changes, outputs, named, _shard(shard), overwrite)


def _named(stages: Iterable[Stage | str]) -> dict[str, Stage]:
    named: dict[str, Stage] = {}
    for each in stages:
        stage = import_stage(each) if isinstance(each, str) else each
        if not isinstance(stage, Stage):
            raise SettingsError(f"{each!r} is no stage: put @gfmdask.stage(...) above the function")
        if named.setdefault(stage.name, stage) is not stage:
            raise SettingsError(f"two stages are both called {stage.name}")
    return named


def _shard(text: str | None) -> tuple[int, int] | None:
    """Job arrays count from 0 or from 1, so part 0 is another name for the last.

    >>> _shard("2/8"), _shard("0/8")
    ((2, 8), (8, 8))
    """
    if text is None:
        return None
    if match := re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", str(text)):
        part, parts = map(int, match.groups())
        if part <= parts and 1 <= parts <= MOST_SHARDS:
            return part or parts, parts
    raise SettingsError(
        f"shard = {text!r}: must be like 3/8, for the third of eight parts (up to {MOST_SHARDS:,})"
    )
