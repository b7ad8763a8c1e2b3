"""The files that a pattern such as shard-{000..999}.tar or */train-*.parquet stands for."""

import itertools
import math
import re
from collections.abc import Sequence

from gfmdask.errors import InputError
from gfmdask.io.corpus.files import AUDIO_SUFFIXES, State, is_folder, states, walk
from gfmdask.io.corpus.shards import SHARD_SUFFIXES
from gfmdask.io.urls import absolute

MOST_NAMES = 100_000
_BRACES = re.compile(r"\{([0-9]{1,18}\.\.[0-9]{1,18}|[^{}]*,[^{}]*)\}")


def is_pattern(path: str) -> bool:
    return "*" in path or _BRACES.search(path) is not None


def match_pattern(pattern: str) -> tuple[str, dict[str, State]]:
    """The folder in which the pattern starts, and the files by their paths under it.

    Braces name files that must exist, so a missing one is listed with its problem.
    """
    fixed = _BRACES.split(pattern)[0].partition("*")[0]
    root = fixed[: fixed.rfind("/") + 1]
    names = expand(pattern[len(root) :])
    if "*" not in pattern:
        found = states(root + name for name in names)
        return root, {name: found[root + name] for name in sorted(names)}
    files = walk(absolute(root), AUDIO_SUFFIXES | SHARD_SUFFIXES) if is_folder(root) else {}
    # Here * is the only wildcard, and it stays within one folder's name.
    wanted = re.compile("|".join(re.escape(name).replace(r"\*", "[^/]*") for name in names))
    return root, {name: state for name, state in files.items() if wanted.fullmatch(name)}


def expand(pattern: str) -> list[str]:
    """Each choice for each pair of braces, as a shell gives them.

    >>> expand("{dev,test}-{09..10}")
    ['dev-09', 'dev-10', 'test-09', 'test-10']
    """
    pieces = _BRACES.split(pattern)
    choices = [_choices(piece) if at % 2 else [piece] for at, piece in enumerate(pieces)]
    _check_count(math.prod(map(len, choices)))
    return ["".join(each) for each in itertools.product(*choices)]


def _choices(braced: str) -> Sequence[str]:
    if "," in braced:
        return braced.split(",")
    ends = braced.split("..")
    width = max(len(each) if each.startswith("0") else 0 for each in ends)
    first, last = sorted(map(int, ends))
    _check_count(last - first + 1)
    return [f"{number:0{width}}" for number in range(first, last + 1)]


def _check_count(names: int) -> None:
    if names > MOST_NAMES:
        raise InputError(f"the pattern stands for {names:,} files; the limit is {MOST_NAMES:,}")
