"""Tell damage in Matroska from a gap. FFmpeg goes on at the next cluster without an error."""

import av

from gfmdask.io.audio.files import AudioFile

_BLOCK_HEADER = 4  # Bytes before a packet: its track, its time and its flags.
_LACED = 0b110
_OVERHEAD = 100  # Bytes that a new cluster and block may put between two packets.
_CLUSTER, _BLOCK_GROUP = b"\x1f\x43\xb6\x75", b"\xa0"
_BLOCKS = (b"\xa1", b"\xa3")


def is_broken_between(file: AudioFile, before: av.Packet, after: av.Packet) -> bool:
    """Whether the file's elements fail to lead from one packet to the next."""
    if before.pos is None or after.pos is None:
        return False
    at = before.pos + _BLOCK_HEADER + before.size
    if after.pos - at < _OVERHEAD or file.at(before.pos, _BLOCK_HEADER)[-1] & _LACED:
        return False
    while at < after.pos:
        header = file.at(at, 12).ljust(12, b"\0")
        name = header[: _width(header[0])]
        size = header[len(name) : len(name) + _width(header[len(name)])]
        if len(name) > 4 or len(size) > 8 or not size[0]:
            return True
        at += len(name) + len(size)
        if name in _BLOCKS and at == after.pos:
            return False
        if name not in (_CLUSTER, _BLOCK_GROUP):
            at += int.from_bytes(size) - (1 << 7 * len(size))
    return True


def _width(first_byte: int) -> int:
    """A number's leading zeros say how many more bytes it has."""
    return 9 - first_byte.bit_length()
