"""Compare what a header says of the audio's extent with the file.

libsndfile silently believes a length that is too short, and silently trims one that is too long.
"""

import re
from typing import Literal, NamedTuple

from gfmdask.io.audio.files import AudioFile

Order = Literal["little", "big"]

# What programs that write to a pipe put for a length that they do not know.
_UNKNOWN_LENGTHS = (range(0x7EFF_0000, 0x7F00_0100), range(0x7FFF_0000, 0x8000_0100))
_TAGS = (b"ID3", b"id3 ", b"TAG", b"APETAGEX", b"LIST", b"RIFF", b"JUNK")
_CHUNK_NAME = re.compile(rb"[\w(][ -~]{3}")
_MOST_CHUNKS = 1000
_ENCODER_TAG = re.compile(
    rb"\xff[\xe0-\xff].{11,36}?(Xing|Info)\0\0\0[\3\7\x0b\x0f](?P<packets>.{4})(?P<bytes>.{4})",
    re.DOTALL,
)


class Extent(NamedTuple):
    """Where the samples begin, and how many bytes of them the header gives, if it does."""

    offset: int
    length: int | None
    order: Order


class EncoderTag(NamedTuple):
    """How many packets an MP3 was written with, and the byte at which they end."""

    packets: int
    end: int


def declared_extent(file: AudioFile) -> Extent | None:
    """None for a format that is not known here."""
    head, magic = file.head, file.head[:4]
    if magic in (b"RIFF", b"RIFX"):
        return _chunk(file, b"data", "little" if magic == b"RIFF" else "big")
    if magic == b"RF64" and (data := _chunk(file, b"data", "little")):
        return data._replace(length=int.from_bytes(head[28:36], "little"))
    if magic == b"riff" and (start := head.find(b"data\xf3\xac")) > 0:  # Wave64
        length = int.from_bytes(head[start + 16 : start + 24], "little") - 24
        return Extent(start + 24, length if 0 < length < 1 << 62 else None, "little")
    if magic == b"FORM" and (sound := _chunk(file, b"SSND", "big")):
        skip = 8 + int.from_bytes(file.at(sound.offset, 4))
        return Extent(sound.offset + skip, sound.length and max(sound.length - skip, 0), "big")
    if magic == b"caff" and (start := head.find(b"data")) > 0:
        length = int.from_bytes(head[start + 4 : start + 12], signed=True) - 4
        return Extent(start + 16, length if length >= 0 else None, "big")
    if magic == b".snd":
        return Extent(int.from_bytes(head[4:8]), _known(int.from_bytes(head[8:12])), "big")
    return None


def sphere_samples(file: AudioFile) -> int | None:
    """The samples per channel that a NIST SPHERE header gives."""
    count = re.match(rb"NIST_1A.*?\nsample_count -i (\d{1,18})", file.head, re.DOTALL)
    return int(count[1]) if count else None


def audio_follows(file: AudioFile, extent: Extent) -> bool:
    """Whether samples go on past the declared end, as when a recorder stopped unawares."""
    end = extent.offset + (extent.length or 0)
    left = file.size - end
    if left < (16 if extent.length else 1):
        return False
    tail = file.at(end, 1 << 16)
    if extent.length and left == len(tail) and not tail.strip(b"\0"):
        return False
    for padding in range(8):
        name, size = tail[padding : padding + 4], tail[padding + 4 : padding + 8]
        if tail.startswith(_TAGS, padding):
            return False
        if _CHUNK_NAME.match(name) and int.from_bytes(size, extent.order) <= left:
            return False
        if tail[padding : padding + 1] != b"\0":
            break
    return True


def encoder_tag(file: AudioFile, start: int) -> EncoderTag | None:
    """What the Xing or Info tag says, if the MP3 at `start` has one."""
    while length := tags_length(file.at(start, 10)):
        start += length
    frame = _ENCODER_TAG.match(file.at(start, 64))
    if frame is None or not int.from_bytes(frame["bytes"]):
        return None
    return EncoderTag(int.from_bytes(frame["packets"]), start + int.from_bytes(frame["bytes"]))


def tags_length(data: bytes) -> int:
    """The length of the ID3 tags that these bytes start with, which may go on beyond them."""
    length = 128 if data.startswith(b"TAG") else 0
    if data.startswith(b"ID3", length):
        size = data[length + 6 : length + 10]
        length += 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(size)))
    return length


def _chunk(file: AudioFile, wanted: bytes, order: Order) -> Extent | None:
    offset = 12
    for _ in range(_MOST_CHUNKS):
        header = file.head[offset : offset + 8]
        if len(header) < 8 and len(header := file.at(offset, 8)) < 8:
            break
        length = int.from_bytes(header[4:], order)
        if header[:4] == wanted:
            return Extent(offset + 8, _known(length), order)
        offset += 8 + length + length % 2
    return None


def _known(length: int) -> int | None:
    unknown = length >= 0xFFFF_FF00 or any(length in each for each in _UNKNOWN_LENGTHS)
    return None if unknown else length
