"""Decode recordings in blocks, with libsndfile and FFmpeg."""

from gfmdask.io.audio.caveats import Caveat
from gfmdask.io.audio.keeping import keep_open
from gfmdask.io.audio.mixing import mix
from gfmdask.io.audio.reading import decode, decode_channels, decode_span
from gfmdask.io.audio.surveying import VERSION, Survey, digest, is_outdated, split_channels, survey

__all__ = [
    "VERSION",
    "Caveat",
    "Survey",
    "decode",
    "decode_channels",
    "decode_span",
    "digest",
    "is_outdated",
    "keep_open",
    "mix",
    "split_channels",
    "survey",
]
