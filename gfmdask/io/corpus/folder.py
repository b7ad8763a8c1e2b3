"""A folder, or any set of audio files and shards, as a corpus."""

import posixpath
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from gfmdask.errors import InputError, NoAudioError
from gfmdask.io.corpus.columns import typed_rows
from gfmdask.io.corpus.entry import Entry, Source
from gfmdask.io.corpus.files import AUDIO_SUFFIXES, State, suffix, walk
from gfmdask.io.corpus.ids import distinct
from gfmdask.io.corpus.shards import SHARD_SUFFIXES, Shard, read_shard, without_suffix
from gfmdask.io.urls import is_url, printable, storable

_REMOTE_READERS = 8  # Shards that are listed at once, since each mostly waits for the network.


class _Found(NamedTuple):
    ids: tuple[str, ...]
    """Those that it may have, the shortest first."""
    long_id: str
    source: Source
    state: State
    cells: Mapping[str, str] = {}


def list_folder(root: str, encoding: str | None) -> list[Entry]:
    suffixes = AUDIO_SUFFIXES | SHARD_SUFFIXES
    if entries := list_files(root, walk(root, suffixes), encoding):
        return entries
    raise NoAudioError(
        f"no audio in {printable(root)}. Looked there and in the folders below, hidden ones "
        f"aside, for a wav.scp and for files that end in {' '.join(sorted(AUDIO_SUFFIXES))}, "
        f"also inside those that end in {' '.join(sorted(SHARD_SUFFIXES))}"
    )


def list_files(root: str, files: Mapping[str, State], encoding: str | None) -> list[Entry]:
    """The recordings of files that are given by their paths under `root`, in that order."""
    prefix = root and posixpath.join(root, "")
    shards = [name for name in files if suffix(name) in SHARD_SUFFIXES]

    def read(name: str) -> Shard:
        problem = files[name].problem
        return Shard([], problem) if problem else read_shard(prefix + name, encoding)

    found: list[_Found] = []
    with ThreadPoolExecutor(_REMOTE_READERS if is_url(root) else 1) as pool:
        contents = pool.map(read, shards)
        for name, state in files.items():
            path = storable(prefix + name)
            if suffix(name) in SHARD_SUFFIXES:
                found += _members(name, path, next(contents), files)
            else:
                name = printable(name)
                found.append(_Found((posixpath.splitext(name)[0], name), name, Source(path), state))
    if len(files) == len(shards) == len(found) == 1 and not found[0].source.member:
        raise InputError(f"{found[0].source.name}: {found[0].state.problem}")
    ids, extras = distinct([each.ids for each in found]), typed_rows([f.cells for f in found])
    return [
        Entry(id_, (each.source,), each.state.stamp, each.long_id, each.state.problem, values)
        for id_, each, values in zip(ids, found, extras, strict=True)
    ]


def _members(name: str, path: str, shard: Shard, files: Mapping[str, State]) -> Iterator[_Found]:
    """A member is named as if it were unpacked beside its shard or, failing that, below it."""
    folder, stamp = name[: name.rfind("/") + 1], files[name].stamp
    below = without_suffix(name) + "/"
    for member, inner, cells, problem, given_id in shard.samples:
        loose = (files.get(place + inner) for place in (folder, below))
        if any(each and each.stamp.startswith(f"{member.size}:") for each in loose):
            continue  # It has been unpacked, and is not to be counted twice.
        short, long_id = given_id or posixpath.splitext(inner)[0], f"{name}/{inner}"
        if suffix(name) == ".parquet":  # Its rows may share a file's name.
            long_id = f"{name}/{member.start}/{inner}"
        ids = (folder + short, below + short, long_id)
        source = Source(path, member=replace(member, name=printable(member.name)))
        state = State(stamp, problem)
        yield _Found(tuple(map(printable, ids)), printable(long_id), source, state, cells)
    if shard.problem:  # Like a folder that cannot be read, it has a row until it can be.
        label = printable(name) + "/"
        yield _Found((label,), label, Source(path), State(stamp, shard.problem))
