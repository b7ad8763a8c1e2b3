"""Open an audio file's bytes, and keep a failing disk or network apart from bad audio."""

import io
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from gfmdask.errors import AudioError, InputError
from gfmdask.io.urls import absolute, is_url, locate, remote_errors

_REMOTE_BLOCK = 8 << 20
_LASTING = (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError)


class AudioFile:
    """A file's bytes from `origin` on, as a file object that a decoder can call from C.

    An exception cannot pass through a decoder, which would take it for the end of the audio.
    So it is held, and `check` raises it.
    """

    def __init__(self, file: BinaryIO, size: int, path: str) -> None:
        self._file = file
        self._failure: Exception | None = None
        self.size, self.origin = size, 0
        self.descriptor = file.fileno() if isinstance(file, io.FileIO) else None
        self.name = "audio" + os.path.splitext(path)[1].encode("ascii", "ignore").decode()
        self.head = self.at(0, 4096)

    def at(self, offset: int, count: int) -> bytes:
        """Up to `count` bytes, whatever the origin, for callers in Python."""
        self.seek(offset - self.origin)
        data = self.read(count)
        self.check()
        return data

    def read(self, count: int) -> bytes:
        return self._hold(self._file.read, count) or b""

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        start = (self.origin, self._file.tell(), self.size)[whence]
        self._hold(self._file.seek, min(max(start + offset, 0), self.size))
        return self.tell()

    def tell(self) -> int:
        return self._file.tell() - self.origin

    def check(self) -> None:
        if self._failure is not None:
            with remote_errors():
                raise self._failure

    def _hold(self, call: Callable[[int], Any], argument: int) -> Any:
        try:
            return None if self._failure else call(argument)
        except Exception as error:
            self._failure = error
            return None


@contextmanager
def open_file(path: str) -> Iterator[AudioFile]:
    """Raises AudioError where trying again cannot help, and OSError where it may."""
    try:
        path = absolute(path) if path.startswith("file://") else path
        file, size = _open_remote(path) if is_url(path) else _open_local(path)
    except _LASTING as error:
        raise AudioError(f"the file cannot be read: {error.strerror or error}") from None
    except InputError as error:
        raise AudioError(str(error)) from None
    with file:
        yield AudioFile(file, size, path)


def _open_local(path: str) -> tuple[BinaryIO, int]:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):  # Opening a named pipe would wait for ever.
        raise AudioError("the path is not a regular file")
    return io.FileIO(path), status.st_size


def _open_remote(url: str) -> tuple[BinaryIO, int]:
    filesystem, path = locate(url)
    filesystem.invalidate_cache(path)
    with remote_errors():
        file = filesystem.open(path, "rb", block_size=_REMOTE_BLOCK)
        if file.size is None or file.size > _REMOTE_BLOCK:
            return file, file.seek(0, os.SEEK_END)
        with file:  # One request, however the decoder seeks.
            return io.BytesIO(file.read()), file.size
