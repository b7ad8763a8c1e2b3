"""A folder as a corpus, and the ids that come from paths."""

import posixpath
from collections import Counter
from collections.abc import Sequence

from gfmdask.errors import NoAudioError
from gfmdask.io.corpus.entry import Entry, Source
from gfmdask.io.corpus.files import walk
from gfmdask.io.urls import printable, storable

_SUFFIXES = """
    .3gp .aac .ac3 .aif .aifc .aiff .amr .ape .au .avi .bwf .caf .flac .m4a .m4b .m4v .mka .mkv
    .mov .mp2 .mp3 .mp4 .mpeg .mpg .nist .oga .ogg .ogv .opus .rf64 .shn .snd .sph .spx .w64 .wav
    .wave .weba .webm .wma .wmv .wv .wv1 .wv2
"""
AUDIO_SUFFIXES = frozenset(_SUFFIXES.split())


def list_folder(root: str) -> list[Entry]:
    found = walk(root, AUDIO_SUFFIXES)
    if not found:
        raise NoAudioError(
            f"no audio in {printable(root)}. Looked there and in the folders below, hidden ones "
            f"aside, for a wav.scp and for files that end in {' '.join(sorted(AUDIO_SUFFIXES))}"
        )
    long_ids = [printable(name) for name in found]
    prefix = posixpath.join(root, "")
    return [
        Entry(id_, (Source(storable(prefix + name)),), state.stamp, long_id, state.problem)
        for id_, long_id, (name, state) in zip(
            short_ids(long_ids), long_ids, found.items(), strict=True
        )
    ]


def short_ids(paths: Sequence[str]) -> list[str]:
    """Relative paths without their suffixes, except where two would collide.

    >>> short_ids(["a.wav", "a.flac", "a.wav.mp3", "b.1.WAV"])
    ['a.wav', 'a.flac', 'a.wav.mp3', 'b.1']
    """
    ids = [posixpath.splitext(path)[0] for path in paths]
    while True:
        counts = Counter(ids)
        apart = [id_ if counts[id_] == 1 else path for id_, path in zip(ids, paths, strict=True)]
        if apart == ids:
            return ids
        ids = apart
