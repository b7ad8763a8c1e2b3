"""Open a file with FFmpeg, and read what its container says of the sound."""

from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from gfmdask.errors import AudioError
from gfmdask.io.audio import headers
from gfmdask.io.audio.files import AudioFile

# Only formats that hold their own audio, and no protocol: a playlist can open nothing.
_OPTIONS = {
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,"
    "mpeg,mpegts,nistsphere,ogg,shn,w64,wav,wv",
    "protocol_whitelist": "none",
}
# These list no streams, so sound that starts late is found only by reading on: here for up to
# 128 MiB, or ten minutes in microseconds.
_UNLISTED = ("mpeg", "flv")
_LONG_SEARCH = {"probesize": "134217728", "analyzeduration": "600000000"}
# Before version 19, PyAV refuses a file whose tags are not UTF-8.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__ < "19" else {}
_GUESSED_LENGTHS = ("aac", "ac3", "amr", "eac3", "mpeg", "mpegts", "asf", "avi", "wav", "ogg")


def open_container(file: AudioFile) -> InputContainer:
    container = av.open(file.part(0), "r", container_options=_OPTIONS, **_ANY_TAGS)
    if container.streams.audio or container.format.name not in _UNLISTED:
        return container
    container.close()
    return av.open(file.part(0), "r", container_options=_OPTIONS | _LONG_SEARCH, **_ANY_TAGS)


def choose_sound_track(container: InputContainer, wanted: int | None) -> int:
    """Counted from 1: the wanted one if the file has it, or else the one that a player takes."""
    streams = container.streams.audio
    if not streams:
        raise AudioError("the file has no sound track")
    if wanted is not None and wanted <= len(streams):
        return wanted
    marked = (at for at, each in enumerate(streams, 1) if each.disposition & Disposition.default)
    return next(marked, 1)


def start_times(container: InputContainer) -> dict[int, float]:
    """In seconds, by index, for the streams of sound and of moving pictures that have one."""
    return {
        each.index: float(each.start_time * each.time_base)
        for each in (*container.streams.audio, *container.streams.video)
        if each.start_time is not None
        and each.time_base
        and not each.disposition & Disposition.attached_pic
    }


def promised_end(file: AudioFile, stream: av.AudioStream, rate: int) -> float | None:
    """The timestamp, in seconds, at which the file says that the sound ends, if it does."""
    container = stream.container
    assert isinstance(container, InputContainer)
    kind, start = container.format.name, start_times(container).get(stream.index, 0)
    if samples := headers.sphere_samples(file):
        return samples / rate
    if kind in _GUESSED_LENGTHS or (kind == "mp3" and not headers.encoder_tag(file, 0)):
        return None
    if kind.startswith(("matroska", "flv")):
        # These give only the end of the longest stream. FFmpeg guesses any other length.
        known = len(container.streams) == 1 and not stream.duration and container.duration
        return known / av.time_base if known else None
    if stream.duration and stream.time_base:
        # An MP3's length includes the encoder's delay, and an MP4's may include its late start.
        return float(stream.duration * stream.time_base) + min(start, 0)
    return None
