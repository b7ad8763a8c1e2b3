"""Decide which of a reference's tiers each of a store's tiers is scored against."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from gfmdask.errors import InputError
from gfmdask.io.references.files import READERS, format_of
from gfmdask.io.references.matching import Reference
from gfmdask.io.references.track import Track, track_of
from gfmdask.settings.model import TIERS

NONSPEECH = frozenset(
    """nonspeech non-speech non_speech nospeech ns sil silence silent pau pause sp h# <p:> <p> <sil>
    <eps> [sil] _ # noise music""".split()  # noqa: SIM905
) | {""}
TURN_FORMATS = ("rttm", "jsonl")
"""Those that list who speaks when, and leave the rest of the recording unsaid."""
_FORMATS = frozenset(ending[1:] for ending in READERS)
_NAMES = {
    "phones": r"(.* - )?(phones?|phonemes?|phonetic|phon|phn|segments?|mau)",
    "speech": r"speech|vad|sad|silences",
    "changes": r"changes?|speakers?|turns?",
    "": r"(.* - )?words?|wrd|ort(-mau)?|syllables?|uem",
}
_LONGEST_TYPICAL_PHONE = 0.2


def choose_tiers(
    reference: Reference, tiers: Sequence[str], chosen: Collection[str], held: Collection[str]
) -> dict[str, list[str]]:
    """For each tier to score, the reference's tiers that it is scored against.

    `tiers` and `chosen` are the store's and the reference's tiers that the user named, if any;
    `held` are all those of the store. The result may name tiers that the store lacks.
    """
    names = [name for name in reference.tracks if name != "uem"]
    listed = ", ".join(map(repr, names))
    picked = [_named(name, names, listed) for name in chosen]
    roles = {name: _roles(name, reference.tracks[name].values()) for name in picked or names}
    if tiers and picked:
        return dict.fromkeys(tiers, picked)
    plan = {tier: [name for name in roles if tier in roles[name]] for tier in tiers or TIERS}
    for tier in tiers:
        # Phones tell speech from silence too, and a lone tier is the one that is meant.
        phones = [name for name in roles if "phones" in roles[name] and tier == "speech"]
        plan[tier] = plan[tier] or phones or (names if len(names) == 1 else [])
        if not plan[tier]:
            raise InputError(f"choose with --reference-tier what to score {tier} against: {listed}")
    if not any(plan.get(tier) for tier in held):
        raise InputError(
            f"none of the reference's tiers ({listed}) is plainly one of the store's "
            f"({', '.join(held)}); choose with --tier and --reference-tier"
        )
    return {tier: against for tier, against in plan.items() if against}


def _named(wanted: str, names: list[str], listed: str) -> str:
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    if wanted not in names and len(alike) != 1:
        raise InputError(f"the reference has no tier {wanted!r}; it has: {listed}")
    return wanted if wanted in names else alike[0]


def _roles(name: str, tracks: Collection[Track]) -> Iterable[str]:
    for tier, pattern in _NAMES.items():
        if re.fullmatch(pattern, name, re.IGNORECASE):
            return [tier]
    spoken = {label.casefold() for track in tracks for label in track.labels} - NONSPEECH
    if spoken in ({"speech"}, {"sounding"}):
        return ["speech"]
    if name in TURN_FORMATS:
        return ["speech", "changes"]
    lengths = np.concatenate([np.diff(track.spans).ravel() for track in tracks])
    if name in _FORMATS and lengths.any() and np.median(lengths) < _LONGEST_TYPICAL_PHONE:
        return ["phones"]
    return []


def tracks_for(reference: Reference, names: Sequence[str], tier: str) -> dict[str, Track]:
    """One track for each recording, to score `tier` against.

    Of several files the preferred format's is taken, and several tiers of that file are taken
    together, as those of different speakers.
    """
    formats, chosen = list(READERS), {}
    for id_ in {id_ for name in names for id_ in reference.tracks[name]}:
        files = {
            name: reference.files[name, id_] for name in names if id_ in reference.tracks[name]
        }
        best = min(files.values(), key=lambda path: formats.index(format_of(path)))
        tracks = [reference.tracks[name][id_] for name, path in files.items() if path == best]
        chosen[id_] = tracks[0] if len(tracks) == 1 else _together(tracks, tier)
    return chosen


def _together(tracks: list[Track], tier: str) -> Track:
    rows = [
        (
            start,
            end,
            track.name if tier == "changes" and label.casefold() not in NONSPEECH else label,
        )
        for track in tracks
        for start, end, label in track.rows
    ]
    return track_of(" + ".join(track.name for track in tracks), "", rows)
