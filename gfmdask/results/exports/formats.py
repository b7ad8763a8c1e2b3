"""The formats' names and habits. Light to import, for the command's help."""

from typing import NamedTuple


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    """Endings of an output's name that imply the format."""
    file_name: str = ""
    """What its one file is called in a folder. Without one, each recording has its own files."""
    speech_only: bool = False
    """Whether it lists only where something happens, and so no pauses."""


FORMATS = {
    "csv": Format((".csv",), "segments.csv"),
    "parquet": Format((".parquet",), "segments.parquet"),
    "textgrid": Format(()),
    "rttm": Format((".rttm",), "segments.rttm", speech_only=True),
    "audacity": Format(()),
    "lhotse": Format((".jsonl",), "supervisions.jsonl.gz", speech_only=True),
    "kaldi": Format((), "segments", speech_only=True),
}
