"""Names of files and recordings."""

import itertools
import re
import unicodedata
from pathlib import Path
from typing import Any


def composed(name: str) -> str:
    r"""With each accented letter as one character. A Mac may store it as two, which look the same.

    >>> composed("cafe\u0301") == "caf\xe9"
    True
    """
    return unicodedata.normalize("NFC", name)


def spellings(path: str) -> list[str]:
    """The other ways to store a path: with accents composed, or not, from some folder on."""
    starts = [0, *(at for at, character in enumerate(path) if character == "/")]
    found = (
        path[:at] + unicodedata.normalize(form, path[at:])
        for at in reversed(starts)
        for form in ("NFD", "NFC")
    )
    return [each for each in dict.fromkeys(found) if each != path]


def split_id(recording: str) -> tuple[str, int]:
    """The id of what `--channels split` made a recording from, and the channel, or 0.

    >>> split_id("take-ch2"), split_id("take")
    (('take', 2), ('take', 0))
    """
    found = re.fullmatch(r"(.*)-ch([0-9]+)", recording, re.DOTALL)
    return (found[1], int(found[2])) if found else (recording, 0)


class Places(dict[str, int]):
    """Rows by id, which are found whether an id's accents are composed or not."""

    def __missing__(self, name: str) -> int:
        for other in spellings(name) if isinstance(name, str) else ():
            if (place := super().get(other)) is not None:
                return place
        raise KeyError(name)

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return self[name]
        except KeyError:
            return default

    def __contains__(self, name: Any) -> bool:
        return self.get(name) is not None


def unused(path: Path) -> Path:
    """`path`, or the first of name-2, name-3, ... that does not exist."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], numbered) if not each.exists())
