"""Ids as columns and as file names. What cannot stay is percent-encoded, as in a URL."""

import hashlib
import os
import re

LONGEST_NAME = 230  # Bytes, which leaves a file system's 255 enough for a suffix.

_LOOKS_ENCODED = "%(?=[0-9A-Fa-f]{2})"
_CONTROL = r"[\x00-\x1f\x7f-\x9f]"
_IN_WORD = re.compile(rf'{_LOOKS_ENCODED}|{_CONTROL}|[\s"]')
_ON_WINDOWS = r'|[<>:"|?*]|[. ](?=/)|(?<![^/])(?i:con|prn|aux|nul|com\d|lpt\d)(?![^./])'
_IN_PATH = re.compile(
    rf"{_LOOKS_ENCODED}|{_CONTROL}|\\"
    r"|(?<![^/])/|/\Z"  # A slash that would leave a name empty.
    r"|\.(?=(?i:TextGrid|eaf|txt)/)"  # A folder that would be named as another id's file.
    r"|(?<![^/])\.+(?![^/])" + (_ON_WINDOWS if os.name == "nt" else "")  # The names . and ..
)


def as_word(recording: str) -> str:
    """For formats whose columns are parted by white space.

    >>> as_word("día 1/take")
    'día%201/take'
    """
    return _IN_WORD.sub(_encoded, recording)


def as_path(recording: str) -> str:
    """A relative path that stays within its folder, and that no other id has.

    >>> as_path("s01/take 1"), as_path("/../x")
    ('s01/take 1', '%2F%2E%2E/x')
    """
    return "/".join(map(_shortened, _IN_PATH.sub(_encoded, recording).split("/")))


def _encoded(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode())


def _shortened(name: str) -> str:
    encoded = name.encode()
    if len(encoded) <= LONGEST_NAME:
        return name
    digest = hashlib.sha256(encoded).hexdigest()[:16]
    return f"{encoded[: LONGEST_NAME - 17].decode(errors='ignore')}~{digest}"
