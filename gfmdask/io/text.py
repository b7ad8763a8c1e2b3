"""Bytes to text, for every text file that gfmdask reads."""

import gzip
import itertools
import re
import zlib
from typing import BinaryIO

import chardet

from gfmdask.errors import InputError
from gfmdask.io.urls import Location, absolute, locate, printable, remote_errors

LARGEST_TEXT = 2 << 30
_WESTERN = "cp1252"
_READ_UNASKED = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    _WESTERN,
)
_CODE_PAGES = (
    *(f"cp{page}" for page in (*range(1250, 1258), 850, 866, 874, 932, 949)),
    *("koi8-r", "gb18030", "big5", "mac-roman"),
)
# Only words with letters beyond ASCII tell code pages apart. These leave out µ and French quotes.
_TELLING_WORD = re.compile(
    rb"(?<![A-Za-z])[A-Za-z]*+[^\0-\x7f\xa0\xab\xb5\xbb][^\0-@[-`{-\x7f\xa0\xab\xbb]*+"
)
_WORDS_JUDGED = 2000
# A lone name is too little to go by, so Western text starts ahead, and needs only this share of
# the likeliest page's score. Short Western lists score 0.45 and more, and others 0.36 and less.
_HEAD_START, _LEAST_SHARE = b"the name", 0.4


def read_text(location: Location, encoding: str | None = None) -> str:
    """A file's text, unpacked if its name ends in .gz, with every line ending in a line feed."""
    url = absolute(location)
    filesystem, path = locate(url)
    with remote_errors():
        if (filesystem.size(path) or 0) > LARGEST_TEXT:
            raise InputError(f"{printable(url)} is over the limit of 2 GiB for a text file")
        with filesystem.open(path, "rb") as file:
            data = _unpack(file, url) if path.lower().endswith(".gz") else file.read()
    return as_text(data, printable(url), encoding)


def as_text(data: bytes, name: str, encoding: str | None = None) -> str:
    """Unicode is known by its bytes. Other text is in `encoding`, or else in Windows-1252."""
    used = "ascii"
    if not data.isascii() or b"\0" in data:  # A shard has thousands of small texts, mostly plain.
        found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_READ_UNASKED)
        used = found["encoding"] or "utf-8"
        if not used.lower().startswith("utf"):
            used = check_encoding(encoding) or _western(data, name)
    try:
        text = data.decode(used)
    except UnicodeError:
        raise InputError(
            f"{name} is not text in {used}; save it as UTF-8, or name its encoding with --encoding"
        ) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_encoding(encoding: str | None) -> str | None:
    try:
        "a".encode("utf-8" if encoding is None else encoding)
    except (LookupError, ValueError, TypeError):
        raise InputError(f"{encoding!r} is not an encoding, such as cp1251 or shift_jis") from None
    return encoding


def _western(data: bytes, name: str) -> str:
    """Windows-1252, unless that would garble the text. Other pages are too alike to guess."""
    found = itertools.islice(_TELLING_WORD.finditer(data), _WORDS_JUDGED)
    words = b" ".join(
        dict.fromkeys([_HEAD_START, *(word[0] for word in found if len(word[0]) > 1)])
    )
    guesses = chardet.detect_all(words + b" ", ignore_threshold=True, include_encodings=_CODE_PAGES)
    best, western = guesses[0], words.decode(_WESTERN, "replace")
    for guess in guesses:
        same = words.decode(guess["encoding"] or _WESTERN, "replace") == western
        if same and guess["confidence"] >= _LEAST_SHARE * best["confidence"]:
            return _WESTERN
    raise InputError(
        f"{name} is not in UTF-8, and looks like {best['encoding']}. Save it as UTF-8, or name "
        f"its encoding, as in --encoding {best['encoding']}"
    )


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
