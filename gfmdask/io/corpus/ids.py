"""The ids that come from paths, and the form that all ids are given."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from gfmdask.io.corpus.entry import Entry
from gfmdask.io.names import composed


def short_ids(paths: Sequence[str]) -> list[str]:
    """Relative paths without their suffixes, except where two would collide.

    >>> short_ids(["a.wav", "a.flac", "a.wav.mp3", "b.1.WAV"])
    ['a.wav', 'a.flac', 'a.wav.mp3', 'b.1']
    """
    return distinct([(posixpath.splitext(path)[0], path) for path in paths])


def distinct(choices: Sequence[Sequence[str]]) -> list[str]:
    """An id from each list. Those that would be the same all move on to their next choice."""
    places = [0] * len(choices)
    while True:
        ids = [each[place] for each, place in zip(choices, places, strict=True)]
        counts = Counter(ids)
        moved = [
            min(place + (counts[id_] > 1), len(each) - 1)
            for each, place, id_ in zip(choices, places, ids, strict=True)
        ]
        if moved == places:
            return ids
        places = moved


def in_final_form(entries: Sequence[Entry], prefix: str) -> list[Entry]:
    """With the prefix, and with composed accents unless two ids differ in nothing else."""
    if not prefix and all(entry.id.isascii() for entry in entries):
        return list(entries)
    prefix = composed(prefix)
    ids = distinct([(composed(entry.id), entry.id) for entry in entries])
    final = []
    for id_, entry in zip(ids, entries, strict=True):
        # An id that a manifest gave must lead back to the manifest. A path's has no such home.
        source_id = (prefix if entry.long_id else "") + (entry.source_id or entry.id)
        final.append(
            replace(
                entry,
                id=prefix + id_,
                long_id=entry.long_id and prefix + entry.long_id,
                source_id="" if source_id == prefix + id_ else source_id,
            )
        )
    return final
