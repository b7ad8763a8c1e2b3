"""Settings as TOML."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from gfmdask.errors import SettingsError
from gfmdask.io.text import read_text


def read_settings_file(path: str | os.PathLike[str], encoding: str | None = None) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(os.fspath(path), encoding))
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from None


def write_settings_file(path: str | os.PathLike[str], values: Mapping[str, Any]) -> None:
    Path(path).write_text(tomli_w.dumps(values), encoding="utf-8")
