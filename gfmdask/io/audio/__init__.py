"""Decode recordings in blocks, with libsndfile and FFmpeg."""

from gfmdask.io.audio.caveats import Caveat
from gfmdask.io.audio.mixing import mix
from gfmdask.io.audio.reading import (
    Survey,
    decode,
    decode_channels,
    digest,
    excerpt,
    is_outdated,
    split_channels,
    survey,
)

__all__ = [
    "Caveat",
    "Survey",
    "decode",
    "decode_channels",
    "digest",
    "excerpt",
    "is_outdated",
    "mix",
    "split_channels",
    "survey",
]
