"""Find the files that a manifest's paths mean."""

import os
import posixpath
from collections.abc import Iterable, Sequence

from gfmdask.io.corpus.files import State, states
from gfmdask.io.names import spellings
from gfmdask.io.urls import absolute, is_url

_SAMPLED_PATHS = 20


def relative_paths(paths: list[str], home: str) -> list[str]:
    """Under `home` or, if some lie elsewhere, under their common folder."""
    common = os.path.commonprefix(paths)  # noqa: RUF071  (commonpath would break URLs)
    root = posixpath.join(home, "")
    if not root or not common.startswith(root):
        root = common[: common.rfind("/") + 1]
    return [path[len(root) :] for path in paths]


def _join(base: str, path: str) -> str:
    if is_url(path) or os.path.isabs(path):
        return absolute(path)
    if not is_url(base):
        return absolute(posixpath.join(base, path))
    protocol, _, folder = base.partition("://")
    return absolute(f"{protocol}://{posixpath.normpath(f'{folder}/{path}')}")


def choose_base(paths: Sequence[str], folders: Sequence[str]) -> str:
    """The first of the folders from which the most relative paths lead to a file."""
    relative = [path for path in paths if not os.path.isabs(path) and "://" not in path]
    sample = relative[:: len(relative) // _SAMPLED_PATHS + 1]
    counts = {}
    for folder in folders:
        counts[folder] = sum(_exists(respelt(folder, path)) for path in sample if "\0" not in path)
        if counts[folder] == len(sample):
            break
    return max(counts, key=counts.__getitem__)


def _exists(path: str) -> bool:
    return not find_files([path])[path][1].problem


def find_files(paths: Iterable[str]) -> dict[str, tuple[str, State]]:
    """For each path, the file's own spelling of its accents, and its state."""
    found = {path: (path, state) for path, state in states(dict.fromkeys(paths)).items()}
    missing = [path for path, (_, state) in found.items() if state.problem and not path.isascii()]
    others = {other: path for path in missing for other in spellings(path)}
    for other, state in states(others).items():
        if not state.problem:
            found[others[other]] = other, state
    return found


def respelt(base: str, path: str) -> str:
    """The path itself or, if there is no such file, as Windows or a shell would take it."""
    literal = _join(base, path)
    if ("\\" in path or path.startswith("~/")) and not _exists(literal):
        return _join(base, os.path.expanduser(path.replace("\\", "/")))
    return literal
