"""Bytes to text, for every text file that gfmdask reads."""

import gzip
import zlib
from typing import BinaryIO

import chardet

from gfmdask.errors import InputError
from gfmdask.io.urls import Location, absolute, locate, printable, remote_errors

LARGEST_TEXT = 2 << 30
# A name or two is too little to tell further code pages from the Western one.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def read_text(location: Location) -> str:
    """A file's text, unpacked if its name ends in .gz, with every line ending in a line feed."""
    url = absolute(location)
    filesystem, path = locate(url)
    with remote_errors():
        if (filesystem.size(path) or 0) > LARGEST_TEXT:
            raise InputError(f"{printable(url)} is over the limit of 2 GiB for a text file")
        with filesystem.open(path, "rb") as file:
            data = _unpack(file, url) if path.lower().endswith(".gz") else file.read()
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    try:
        text = data.decode(encoding["encoding"] or "utf-8")
    except UnicodeDecodeError:
        raise InputError(
            f"{printable(url)} is not text that can be read; save it as UTF-8"
        ) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """The lines that hold something, stripped, each with its number from 1."""
    stripped = (line.strip().strip("\ufeff\x1a") for line in text.split("\n"))
    return [(number, line) for number, line in enumerate(stripped, 1) if line]


def _unpack(file: BinaryIO, url: str) -> bytes:
    try:
        data = gzip.GzipFile(fileobj=file).read(LARGEST_TEXT + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{printable(url)} cannot be unpacked: {error}") from None
    if len(data) > LARGEST_TEXT:
        raise InputError(f"{printable(url)} unpacks to over the limit of 2 GiB for a text file")
    return data
