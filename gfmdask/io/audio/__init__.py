"""Decode recordings in blocks, with libsndfile and FFmpeg."""

from gfmdask.io.audio.reading import Survey, decode, digest, excerpt, split_channels, survey

__all__ = ["Survey", "decode", "digest", "excerpt", "split_channels", "survey"]
