"""Open the bytes of one recording in a tar, zip or Parquet shard, with no copy on disk."""

import io
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from gfmdask.errors import AudioError
from gfmdask.io.audio.files import AudioFile, open_bytes
from gfmdask.io.audio.keeping import borrow
from gfmdask.io.corpus.archives import ARCHIVE_ERRORS, unpacked
from gfmdask.io.corpus.entry import Member
from gfmdask.io.corpus.files import suffix
from gfmdask.io.urls import remote_errors

_HELD_IN_MEMORY = 32 << 20  # Bytes. A larger member is read from its archive as it is decoded.
_ZIP_HEADER = struct.Struct("<4s22xHH")


@contextmanager
def open_audio(path: str, member: Member | None) -> Iterator[AudioFile]:
    if member is None:
        with open_bytes(path) as (file, size):
            yield AudioFile(file, path, size)
    elif member.size > _HELD_IN_MEMORY:
        with borrow(_open_shard, path, most=1) as shard:
            with _shard_errors():
                file, start = _find(shard, path, member)
            yield AudioFile(file, member.name, member.size, start)
    else:
        with borrow(_open_shard, path, most=1) as shard, _shard_errors():
            content = _content(shard, path, member)
        yield AudioFile(io.BytesIO(content), member.name, len(content))


@contextmanager
def _open_shard(path: str) -> Iterator[Any]:
    with open_bytes(path) as (file, _):
        with _shard_errors():
            if suffix(path) == ".parquet":
                from gfmdask.io.corpus.parquet import AudioColumn  # Slow to import.

                shard: Any = AudioColumn(file)
            else:
                shard = file if suffix(path) == ".zip" else unpacked(file)
        yield shard


@contextmanager
def _shard_errors() -> Iterator[None]:
    with remote_errors():
        try:
            yield
        except ARCHIVE_ERRORS as error:
            raise AudioError(f"the shard is damaged: {error}") from None


def _content(shard: Any, path: str, member: Member) -> bytes:
    if suffix(path) == ".parquet":
        return shard.read(member.start)
    file, start = _find(shard, path, member)
    file.seek(start)
    content = file.read(member.size)
    if len(content) < member.size:
        raise AudioError("the shard is cut short")
    return content


def _find(shard: IO[bytes], path: str, member: Member) -> tuple[IO[bytes], int]:
    """A file that holds the member's bytes, and where they start in it."""
    if suffix(path) != ".zip":
        return shard, member.start
    # Not through ZipFile, which would read the list of all members in every job.
    shard.seek(member.start)
    mark, name_size, extra_size = _ZIP_HEADER.unpack(shard.read(_ZIP_HEADER.size))
    if mark != b"PK\3\4":
        raise zipfile.BadZipFile("a member's header is missing")
    start = shard.seek(name_size + extra_size, io.SEEK_CUR)
    if member.deflated is None and member.size > _HELD_IN_MEMORY:
        return shard, start
    info = zipfile.ZipInfo(member.name)
    info.file_size, info.CRC = member.size, member.checksum
    info.compress_size = member.size if member.deflated is None else member.deflated
    info.compress_type = zipfile.ZIP_STORED if member.deflated is None else zipfile.ZIP_DEFLATED
    return zipfile.ZipExtFile(shard, "r", info), 0  # type: ignore[return-value]
