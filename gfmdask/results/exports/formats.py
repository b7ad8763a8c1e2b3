"""The formats' names and habits. Light to import, for the command's help."""

import os
from typing import Any, NamedTuple


class Format(NamedTuple):
    suffixes: tuple[str, ...] = ()
    """Endings of an output's name that imply the format."""
    file_name: str = ""
    """What its one file is called in a folder. Without one, the output is a folder of files."""
    speech_only: bool = False
    """Whether it lists only where something happens, and so no pauses."""
    cuts_audio: bool = False
    """Whether it holds a clip for each span, of one tier or of a query."""


FORMATS = {
    "csv": Format((".csv",), "segments.csv"),
    "parquet": Format((".parquet",), "segments.parquet"),
    "textgrid": Format(),
    "eaf": Format(),
    "rttm": Format((".rttm",), "segments.rttm", speech_only=True),
    "audacity": Format(),
    "lhotse": Format((".jsonl",), "supervisions.jsonl.gz", speech_only=True),
    "kaldi": Format((), "segments", speech_only=True),
    "clips": Format(cuts_audio=True),
    "nemo": Format(cuts_audio=True),
    "lhotse-cuts": Format(cuts_audio=True),
    "webdataset": Format(cuts_audio=True),
}


class ExportOptions(NamedTuple):
    """Where and how to write, as `export` was told."""

    out: str | os.PathLike[str]
    rate: int | None
    overwrite: bool
    skip_existing: bool
    client: Any
