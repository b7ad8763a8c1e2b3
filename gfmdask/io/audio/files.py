"""Open an audio file's bytes, and keep a failing disk or network apart from bad audio."""

import copy
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Self

from gfmdask.errors import AudioError, InputError
from gfmdask.io.corpus.files import open_file
from gfmdask.io.urls import remote_errors

_HEAD = 4096  # Bytes, which hold the header of nearly any file.
_LASTING = (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError)


class AudioFile:
    """`size` bytes of a file from `start` on, as a file object that a decoder can call from C.

    An exception cannot pass through a decoder, which would take it for the end of the audio.
    So it is held, and `check` raises it.
    """

    def __init__(self, file: IO[bytes], path: str, size: int, start: int = 0) -> None:
        self._file, self._start, self._position = file, start, 0
        self._failures: list[Exception] = []
        self.size = size
        self.descriptor = file.fileno() if isinstance(file, io.FileIO) and not start else None
        self.name = "audio" + os.path.splitext(path)[1].encode("ascii", "ignore").decode()
        self.head = self.at(0, _HEAD)

    def part(self, start: int, end: int | None = None) -> Self:
        """Those bytes as a file of their own. Reading one does not move the other."""
        part = copy.copy(self)
        part._start, part._position, part.descriptor = self._start + start, 0, None
        part.size = (self.size if end is None else end) - start
        part.head = part.at(0, _HEAD) if start else self.head[: part.size]
        return part

    def at(self, offset: int, count: int) -> bytes:
        """Up to `count` bytes, for callers in Python."""
        data = self._read(offset, count)
        self.check()
        return data

    def read(self, count: int) -> bytes:
        data = self._read(self._position, count)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = min(max((0, self._position, self.size)[whence] + offset, 0), self.size)
        return self._position

    def tell(self) -> int:
        return self._position

    def check(self) -> None:
        if self._failures:
            with remote_errors():
                raise self._failures[0]

    def _read(self, offset: int, count: int) -> bytes:
        if self._failures or offset >= self.size:
            return b""
        try:
            self._file.seek(self._start + offset)
            return self._file.read(min(count, self.size - offset))
        except Exception as error:
            self._failures.append(error)
            return b""


@contextmanager
def open_bytes(path: str) -> Iterator[tuple[IO[bytes], int]]:
    """A file and its size. Raises AudioError where trying again cannot help, else OSError."""
    try:
        file, size = open_file(path)
    except _LASTING as error:
        raise AudioError(f"the file cannot be read: {error.strerror or error}") from None
    except InputError as error:
        raise AudioError(str(error)) from None
    with file:
        yield file, size
