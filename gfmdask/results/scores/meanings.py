"""Read a reference's labels as pauses, phones and speakers, whatever their makers called them."""

import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from gfmdask.io.references import Labels, Reference
from gfmdask.io.references.roles import PAUSES, PAUSES_AMONG_SPEAKERS, TURN_FORMATS, kind_by_name

_HTS_PHONE = re.compile(r"[^^]+\^[^-]+-([^+]+)\+")
_LATER_STATE = re.compile(r".+\[[3-9]\]")
_LONGEST_TYPICAL_WORD = 0.7  # Seconds.


def plain_labels(reference: Reference, names: Sequence[str], tier: str) -> dict[str, Labels]:
    """The reference's tiers `names` as one for each recording, in which only pauses are blank.

    `tier` is the one that they score. Of several files the preferred format's is taken. Several
    tiers of that file are different speakers, and their names become the labels.
    """
    tiers = {
        name: {id_: _intervals(labels) for id_, labels in reference.tiers[name].items()}
        for name in names
    }
    are_speakers = tier in ("changes", "speakers") and len(names) == 1
    said = {name: _said(name, tiers[name].values(), are_speakers) for name in names}
    if not any(any(each.labels) for by_id in tiers.values() for each in by_id.values()):
        said = {name: {"": "speech"} for name in names}  # Regions that are marked, but not named.
    chosen = {}
    for id_ in sorted({id_ for by_id in tiers.values() for id_ in by_id}):
        ranks = {name: reference.ranks[name, id_] for name in names if id_ in tiers[name]}
        best = [tiers[name][id_] for name in ranks if ranks[name] == min(ranks.values())]
        best = [
            replace(each, labels=[said[each.name].get(label, "") for label in each.labels])
            for each in best
        ]
        chosen[id_] = best[0] if len(best) == 1 else _together(best)
    return chosen


def _intervals(labels: Labels) -> Labels:
    """Each point labels the time up to the next, and the states of an HTK phone are joined."""
    if labels.is_points:
        edges = [0.0, *labels.spans[:, 0].tolist(), 1e12]
        rows = zip(edges, edges[1:], ["", *labels.labels], strict=False)
        return Labels.of(labels.name, rows, is_points=False)
    if labels.name != "lab":
        return labels
    phones: list[tuple[float, float, str]] = []
    for start, end, label in labels.rows:
        if phones and _LATER_STATE.fullmatch(label):
            phones[-1] = phones[-1][0], end, phones[-1][2]
        else:
            in_context = _HTS_PHONE.match(label)
            phones.append((start, end, in_context[1] if in_context else label))
    return Labels.of(labels.name, phones)


def _said(name: str, tiers: Collection[Labels], are_speakers: bool) -> dict[str, str]:
    """Each label that stands for speech, with its plain form. All of the tier shows which do."""
    labels = list(itertools.chain.from_iterable(each.labels for each in tiers))
    plain = {label: label.strip() for label in set(labels)}
    if not any(plain.values()):
        return {}
    kind, words = kind_by_name(name), {label: each.casefold() for label, each in plain.items()}
    if kind == "changes" or name in TURN_FORMATS or (are_speakers and not kind):
        return {label: plain[label] for label in plain if words[label] not in PAUSES_AMONG_SPEAKERS}
    said = {label: plain[label] for label in plain if words[label] not in PAUSES}
    if kind in ("phones", "words") or name == "ctm":
        return said
    lengths = np.concatenate([np.diff(each.spans).ravel() for each in tiers])
    marked = np.array([plain[label] != "" for label in labels])
    are_long = np.median(lengths[marked]) > _LONGEST_TYPICAL_WORD
    count = sum(words[label] == "speech" for label in labels)
    if count and (kind == "speech" or are_long or 2 * count >= sum(map(said.__contains__, labels))):
        return {label: "speech" for label in said if words[label] == "speech"}  # Kinds of sound.
    if are_long and kind != "speech":  # Turns, so that "SP" or "Pau" with a capital is a name.
        said |= {
            label: plain[label]
            for label in plain
            if words[label] not in PAUSES_AMONG_SPEAKERS and not label.islower()
        }
    return said


def _together(tiers: list[Labels]) -> Labels:
    rows = [
        (start, end, label and labels.name) for labels in tiers for start, end, label in labels.rows
    ]
    return Labels.of(" + ".join(labels.name for labels in tiers), rows)
