"""Ogg's pages, and the packets in them.

Both libraries pass over a page that is damaged without a word, so the pages are checked here.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gfmdask.io.audio.files import AudioFile

MARK = b"OggS\0"
_HEADER = struct.Struct("<5xBqII4sB")
_LARGEST_PAGE = 65_307
_LARGEST_PACKET = 1 << 26  # Bytes, which is room for tags with a picture.
_READ_AT_ONCE = 1 << 20
_CONTINUES, _FIRST, _LAST = 1, 2, 4
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Page(NamedTuple):
    start: int
    end: int
    flags: int
    granule: int
    """The samples up to the end of the last packet that ends here."""
    stream: int
    number: int
    lacing: bytes
    body: bytes

    @property
    def is_first(self) -> bool:
        return bool(self.flags & _FIRST)

    @property
    def is_last(self) -> bool:
        return bool(self.flags & _LAST)


def read_pages(file: AudioFile) -> Iterator[Page]:
    """Those that are whole and pass their checksum."""
    base, data, at = 0, b"", 0
    while True:
        if len(data) - at < _LARGEST_PAGE and base + len(data) < file.size:
            more = file.at(base + len(data), _READ_AT_ONCE)
            base, data, at = base + at, data[at:] + more, 0
            if not more:
                return
        if at >= len(data):
            return
        if page := _page(data, at, base):
            yield page
            at = page.end - base
        elif (found := data.find(MARK, at + 1)) >= 0:
            at = found
        else:
            at = max(at + 1, len(data) - len(MARK))


def read_packets(pages: Iterable[Page]) -> Iterator[tuple[Page, list[bytes]]]:
    """Each page of one stream, with the whole packets that end on it."""
    begun: bytes | None = None
    due = 0
    for page in pages:
        if not page.flags & _CONTINUES:
            begun = b""
        elif page.number != due:
            begun = None  # The start of this packet is lost.
        packets, start, end, due = [], 0, 0, page.number + 1
        for size in page.lacing:
            end += size
            if size < 255:
                if begun is not None:
                    packets.append(begun + page.body[start:end])
                begun, start = b"", end
        if begun is not None:
            begun = begun + page.body[start:] if len(begun) < _LARGEST_PACKET else None
        yield page, packets


def _page(data: bytes, at: int, base: int) -> Page | None:
    if not data.startswith(MARK, at) or len(data) - at < _HEADER.size:
        return None
    flags, granule, stream, number, checksum, count = _HEADER.unpack_from(data, at)
    body = at + _HEADER.size + count
    lacing = data[body - count : body]
    end = body + sum(lacing)
    if (
        end > len(data)
        or _checksum(data[at : at + 22] + bytes(4) + data[at + 26 : end]) != checksum
    ):
        return None
    return Page(base + at, base + end, flags, granule, stream, number, lacing, data[body:end])


def _checksum(page: bytes) -> bytes:
    """Ogg's CRC is zlib's with the bits in the other order, and without its inversions."""
    crc = zlib.crc32(page.translate(_MIRRORED), 0xFFFF_FFFF) ^ 0xFFFF_FFFF
    return crc.to_bytes(4).translate(_MIRRORED)
