"""Decide which of a reference's tiers each of a store's tiers is scored against."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from gfmdask.errors import InputError
from gfmdask.io.references.files import READERS
from gfmdask.io.references.labels import Labels
from gfmdask.io.references.lines import UNNAMED_SPEAKER
from gfmdask.io.references.matching import Reference

PAUSES = frozenset(
    """nonspeech non-speech non_speech nospeech ns sil silence silent pau pause sp h# <p:> <p> <sil>
    <eps> [sil] _ # noise music""".split()  # noqa: SIM905
) | {""}
PAUSES_AMONG_SPEAKERS = PAUSES - {"sp", "ns", "pau"}
"""Without those that may be a name or initials."""
TURN_FORMATS = ("rttm", "jsonl")
"""Those that list who speaks when, and leave the rest of the recording unsaid."""
_FORMATS = frozenset(ending[1:] for ending in READERS)
_NAMES = {
    "phones": r"(.* - )?(phones?|phonemes?|phonetic|phon|phn|segments?|mau)",
    "speech": r"speech|vad|sad|silences",
    "changes": r"changes?|speakers?|turns?",
    "words": r"(.* - )?words?|wrd|ort(-mau)?|syllables?|uem",
}
_LONGEST_TYPICAL_PHONE = 0.2  # Seconds.


def choose_tiers(
    reference: Reference, tiers: Sequence[str], chosen: Collection[str], held: Collection[str]
) -> dict[str, list[str]]:
    """For each tier to score, the reference's tiers that it is scored against.

    `tiers` and `chosen` are the store's and the reference's tiers that the user named, if any;
    `held` are all those of the store. The result may name tiers that the store lacks.
    """
    names = [name for name in reference.tiers if name != "uem"]
    listed = ", ".join(map(repr, names))
    picked = [named(name, names, "the reference") for name in chosen]
    roles = {name: _roles(name, reference.tiers[name].values()) for name in picked or names}
    if tiers and picked:
        return dict.fromkeys(tiers, picked)
    wanted = tiers or ("phones", "speech", "changes", *{"speakers"}.intersection(held))
    plan = {tier: [name for name in roles if tier in roles[name]] for tier in wanted}
    if "changes" in plan.get("changes", ()):  # A store's own export has speakers beside it.
        plan["changes"] = [name for name in plan["changes"] if "speakers" not in roles[name]]
    for tier in tiers:
        # Phones tell speech from silence too, and a lone tier is the one that is meant.
        phones = [name for name in roles if "phones" in roles[name] and tier == "speech"]
        alike = [name for name in names if name.casefold() == tier.casefold()]
        plan[tier] = plan[tier] or phones or alike or (names if len(names) == 1 else [])
        if not plan[tier]:
            raise InputError(f"choose with --reference-tier what to score {tier} against: {listed}")
    if not any(plan.get(tier) for tier in held):
        raise InputError(
            f"none of the reference's tiers ({listed}) is plainly one of the store's "
            f"({', '.join(held)}); choose with --tier and --reference-tier"
        )
    return {tier: against for tier, against in plan.items() if against}


def named(wanted: str, names: Collection[str], holder: str) -> str:
    """The tier's name as it is spelt in `names`."""
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    if wanted not in names and len(alike) != 1:
        raise InputError(
            f"in {holder} there is no tier {wanted!r}, only {', '.join(map(repr, names))}"
        )
    return wanted if wanted in names else alike[0]


def kind_by_name(name: str) -> str:
    """What a tier of this name plainly holds: phones, speech, changes, words, or nothing."""
    kinds = (
        kind for kind, pattern in _NAMES.items() if re.fullmatch(f"(?i)(my_)?({pattern})", name)
    )
    return next(kinds, "")


def _roles(name: str, tiers: Collection[Labels]) -> list[str]:
    spoken = {label.casefold() for labels in tiers for label in labels.labels}
    named = ["speakers"] * bool(spoken - PAUSES_AMONG_SPEAKERS - {UNNAMED_SPEAKER.casefold()})
    if kind := kind_by_name(name):
        return [kind, *named] if kind == "changes" and "change" not in name.casefold() else [kind]
    spoken -= PAUSES_AMONG_SPEAKERS if name in TURN_FORMATS else PAUSES
    if spoken in ({"speech"}, {"sounding"}):
        return ["speech"]
    if name in TURN_FORMATS:
        return ["speech", "changes", *named]
    lengths = np.concatenate([np.diff(labels.spans).ravel() for labels in tiers])
    if name in _FORMATS and lengths.any() and np.median(lengths) < _LONGEST_TYPICAL_PHONE:
        return ["phones"]
    return []
