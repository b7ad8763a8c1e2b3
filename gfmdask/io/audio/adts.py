"""Cut bare AAC into packets. FFmpeg's reader passes over damage without saying how much."""

import re
from collections.abc import Iterator

import av

from gfmdask.io.audio import headers
from gfmdask.io.audio.files import AudioFile

_HEADER = re.compile(rb"\xff[\xf0\xf1\xf8\xf9].{5}", re.DOTALL)
_LOOK_AHEAD = 1 << 14  # Bytes, which hold the largest frame and the header after it.
_READ_AT_ONCE = 1 << 20


def adts_packets(file: AudioFile) -> Iterator[av.Packet]:
    """The frames, and in packets of their own the bytes between them."""
    for_reading, data, at, after_frame = file.part(0), b"", 0, False
    while True:
        if len(data) - at < _LOOK_AHEAD:
            data, at = data[at:] + for_reading.read(_READ_AT_ONCE), 0
        if at >= len(data):
            return
        end = at + _frame_length(data, at)
        # Any bytes may look like a header, so after damage a second one must follow.
        confirmed = after_frame or end >= len(data) or _frame_length(data, end)
        after_frame = at < end <= len(data) and bool(confirmed)
        if not after_frame:
            following = _HEADER.search(data, at + max(headers.tags_length(data[at : at + 256]), 1))
            end = following.start() if following else len(data)
        yield av.Packet(data[at:end] if after_frame or data[at] != 0xFF else bytes(end - at))
        at = end


def _frame_length(data: bytes, at: int) -> int:
    """0 where no frame starts."""
    header = _HEADER.match(data, at)
    length = int.from_bytes(header[0][3:6]) >> 5 & 0x1FFF if header else 0
    return length if length > 7 else 0
