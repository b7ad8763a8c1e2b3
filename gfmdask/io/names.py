"""Names of files and recordings."""

import itertools
import unicodedata
from pathlib import Path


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


def unused(path: Path) -> Path:
    """`path`, or the first of name-2, name-3, ... that does not exist."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], numbered) if not each.exists())
