"""List the files in a tar or a zip, with the text that lies beside each recording."""

import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from struct import error as StructError
from typing import IO, Any, NamedTuple

from gfmdask.errors import InputError
from gfmdask.io.corpus.entry import Member
from gfmdask.io.corpus.gzipped import Gunzipped

ARCHIVE_ERRORS = (
    tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, StructError,
)  # fmt: skip
# An archive may unpack to this many bytes, or to this many times its size if that is more.
_ALWAYS_ALLOWED, _MOST_EXPANSION = 1 << 30, 100
# A compressed tar can only be read from its start, which each worker must then do.
LARGEST_COMPRESSED_TAR = 4 << 30
_LARGEST_HEADER = 1 << 20
_UTF8_NAME, _ENCRYPTED = 0x800, 0x1


Wanted = Callable[[Member], bool]
"""Says of a member whether its content is to be read."""


class Packed(NamedTuple):
    member: Member
    content: bytes | None = None
    """Where it was asked for."""
    problem: str = ""


class TooLarge(InputError):
    """An archive unpacks past a limit, so none of it is used."""


class _Headers:
    """A tar as tarfile sees it, which would hold a header of any size in memory."""

    def __init__(self, content: IO[bytes]) -> None:
        self._content, self.seek, self.tell = content, content.seek, content.tell

    def read(self, count: int) -> bytes:
        if not 0 <= count <= _LARGEST_HEADER:
            raise TooLarge("a header in the tar unpacks past the limit of 1 MiB")
        return self._content.read(count)


def unpacked(file: IO[bytes]) -> IO[bytes]:
    """A tar's bytes, whether or not gzip has compressed them."""
    compressed = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    return Gunzipped(file) if compressed else file  # type: ignore[return-value]


def tar_files(file: IO[bytes], size: int, read: Wanted, encoding: str | None) -> Iterator[Packed]:
    """Those that are whole. Raises an InputError where the archive breaks off."""
    content, seen, last = unpacked(file), dict[str, Member](), "its start"
    headers: Any = _Headers(content)
    try:
        with tarfile.TarFile(fileobj=headers, encoding=encoding or "utf-8") as tar:
            while info := tar.next():
                if info.size < 0:
                    raise tarfile.ReadError
                if content is not file:
                    _check_compressed_tar(info.offset_data + info.size, size)
                if not info.isdir():
                    found = _tar_file(content, info, seen, read)
                    content.seek(tar.offset - 1)
                    if not content.read(1):
                        raise EOFError
                    yield found
                last = info.name
                tar.members.clear()  # type: ignore[attr-defined]
            # tarfile takes a missing or damaged header for the end.
            content.seek(tar.offset)
            if content.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError
    except TooLarge:
        raise
    except (*ARCHIVE_ERRORS, ValueError, OverflowError, RecursionError):
        raise InputError(
            f"the shard is cut short or damaged: nothing can be read after {last}"
        ) from None


def zip_files(file: IO[bytes], size: int, read: Wanted, encoding: str | None) -> Iterator[Packed]:
    try:
        archive = zipfile.ZipFile(file)
    except (*ARCHIVE_ERRORS, NotImplementedError, UnicodeDecodeError):
        raise InputError(
            "the shard is cut short or damaged: the list of files at a zip's end cannot be read"
        ) from None
    infos = sorted(archive.infolist(), key=lambda each: each.header_offset)
    check_expansion(sum(info.file_size for info in infos), size)
    for info in infos:
        if info.is_dir():
            continue
        deflated = info.compress_size if info.compress_type == zipfile.ZIP_DEFLATED else None
        name, problem = _zip_name(info, encoding), ""
        if info.flag_bits & _ENCRYPTED:
            problem = "the member is encrypted; unpack the zip with its password"
        elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            problem = "the member is compressed with another method than deflate; unpack the zip"
        member = Member(name, info.header_offset, info.file_size, deflated, info.CRC)
        is_read = read(member) and not problem
        yield _zip_file(archive, info, member) if is_read else Packed(member, None, problem)


def _tar_file(
    content: IO[bytes], info: tarfile.TarInfo, seen: dict[str, Member], read: Wanted
) -> Packed:
    problem, start, size = "", info.offset_data, info.size
    if info.islnk() and (target := seen.get(info.linkname)):  # A file that was stored twice.
        start, size = target.start, target.size
    elif not info.isreg() or info.issparse():
        problem = "the member is a link, or is not stored as a regular file"
    seen[info.name] = member = Member(info.name, start, size)
    if problem or not read(member):
        return Packed(member, None, problem)
    content.seek(start)
    return Packed(member, content.read(size))


def _zip_file(archive: zipfile.ZipFile, info: zipfile.ZipInfo, member: Member) -> Packed:
    try:
        with archive.open(info) as file:
            return Packed(member, file.read(info.file_size))
    except (*ARCHIVE_ERRORS, NotImplementedError) as error:
        return Packed(member, None, f"the member is damaged: {error}")


def _zip_name(info: zipfile.ZipInfo, encoding: str | None) -> str:
    """Many programs write UTF-8 without saying so, and zipfile then takes it for code page 437."""
    name = info.filename
    if not info.flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode(encoding or "utf-8")
    return name.replace("\\", "/")


def _check_compressed_tar(unpacked_size: int, size: int) -> None:
    check_expansion(unpacked_size, size)
    if max(unpacked_size, size) > LARGEST_COMPRESSED_TAR:
        raise TooLarge("a compressed tar unpacks past the limit of 4 GiB; gunzip it to a plain tar")


def check_expansion(unpacked_size: int, size: int) -> None:
    if unpacked_size > max(_ALWAYS_ALLOWED, _MOST_EXPANSION * size):
        raise TooLarge(
            f"the archive unpacks past the limit of 1 GiB and {_MOST_EXPANSION} times its size"
        )
