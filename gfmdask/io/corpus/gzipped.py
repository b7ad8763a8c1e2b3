"""Read a gzip file from any place in it, without unpacking all that precedes each time."""

import functools
import io
import zlib
from typing import IO, Any, NamedTuple

_BOOKMARK_BYTES = 8 << 20  # Unpacked bytes between two bookmarks, each of which takes 40 kB.
_INPUT_BYTES, _OUTPUT_BYTES = 1 << 14, 1 << 18
_GZIP = zlib.MAX_WBITS | 16


class _Bookmark(NamedTuple):
    unpacked: int
    packed: int
    inflater: Any


@functools.lru_cache(1)
def _bookmarks(fingerprint: bytes) -> dict[int, _Bookmark]:
    """Those of the latest file outlive a job, since the next job mostly goes on in that file."""
    return {0: _Bookmark(0, 0, zlib.decompressobj(_GZIP))}


class Gunzipped(io.RawIOBase):
    """Raises EOFError or zlib.error where the file is cut short or damaged."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._position = file, 0
        head = file.read(_INPUT_BYTES)
        self._size = file.seek(0, io.SEEK_END)
        file.seek(max(self._size - 64, 0))  # The end holds a checksum of the whole.
        self._bookmarks = _bookmarks(b"%d" % self._size + head + file.read())
        self._resume(self._bookmarks[0])

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (self._position if whence == io.SEEK_CUR else 0)
        return self._position

    def read(self, count: int = -1) -> bytes:
        number = min(self._position // _BOOKMARK_BYTES, len(self._bookmarks) - 1)
        nearest = self._bookmarks[number - (self._bookmarks[number].unpacked > self._position)]
        if not nearest.unpacked <= self._start + len(self._block) or self._position < self._start:
            self._resume(nearest)
        pieces = []
        while count > 0:
            at = self._position - self._start
            if piece := self._block[at : at + count]:
                pieces.append(piece)
                self._position, count = self._position + len(piece), count - len(piece)
            elif not self._unpack_more():
                break
        return b"".join(pieces)

    def _resume(self, bookmark: _Bookmark) -> None:
        self._start, self._inflater = bookmark.unpacked, bookmark.inflater.copy()
        self._block = self._input = b""
        self._file.seek(bookmark.packed)

    def _unpack_more(self) -> bool:
        self._start, self._block = self._start + len(self._block), b""
        if (number := self._start // _BOOKMARK_BYTES) not in self._bookmarks:
            packed = self._file.tell() - len(self._input)
            self._bookmarks[number] = _Bookmark(self._start, packed, self._inflater.copy())
        data = self._input or self._file.read(_INPUT_BYTES)
        if self._inflater.eof:  # Programs that compress in parallel write several streams.
            if not data.strip(b"\0"):
                return False
            self._inflater = zlib.decompressobj(_GZIP)
        self._block = self._inflater.decompress(data, _OUTPUT_BYTES)
        if not (data or self._block or self._inflater.eof):
            raise EOFError("the compressed data ends early")
        inflater = self._inflater
        self._input = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        return True
