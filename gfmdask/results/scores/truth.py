"""What a reference holds to be true of each recording, in the terms of a store's tier."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gfmdask.analysis import scoring
from gfmdask.analysis.speakers.scoring import SpeakerCounts, Turns, count_speakers
from gfmdask.errors import InputError, SettingsError
from gfmdask.io.corpus.files import states
from gfmdask.io.references import Labels, Reference, reference_for, stored_reference
from gfmdask.io.references.lines import UNNAMED_SPEAKER
from gfmdask.io.references.roles import TURN_FORMATS, choose_tiers, named
from gfmdask.io.store.format import ROOT
from gfmdask.io.store.reader import StoreReader
from gfmdask.io.urls import Location, absolute
from gfmdask.results.choice import Names, listed
from gfmdask.results.scores.meanings import plain_labels

Counts = scoring.BoundaryCounts | scoring.SpeechCounts | SpeakerCounts

# Labels that are placed by hand leave slivers between them, which are not gaps in the labelling.
_SLIVER = 0.01
_ALWAYS = np.array([[0.0, 1e12]])


@dataclass(frozen=True)
class Truth:
    spans: np.ndarray
    """In the tier speech, the spans of speech. In the others, where each boundary may lie."""
    covered: np.ndarray
    tolerance: float | None
    """None in the tier speech."""

    def count(self, segments: Mapping[str, np.ndarray]) -> Counts:
        """Score a recording's segments, given as the columns start, end and label."""
        if self.tolerance is None:
            spans = np.column_stack([segments["start"], segments["end"]])
            spoken = spans[segments["label"] == "speech"]
            return scoring.count_speech(self.spans, spoken, self.covered)
        return self.count_times(np.union1d(segments["start"], segments["end"]))

    def count_times(self, found: np.ndarray) -> scoring.BoundaryCounts:
        assert self.tolerance is not None
        return scoring.count_boundaries(self.spans, found, self.covered, self.tolerance)


@dataclass(frozen=True)
class SpeakerTruth:
    turns: Turns
    covered: np.ndarray
    changes: Truth

    def count(self, segments: Mapping[str, np.ndarray]) -> SpeakerCounts:
        rows = zip(segments["start"], segments["end"], segments["label"], strict=True)
        found = Labels.of(TURN_FORMATS[0], rows, is_points=False)
        # A change that was found counts as lying in the middle of its pause or overlap.
        changes = self.changes.count_times(_changes(found)[0].mean(axis=1))
        return replace(count_speakers(self.turns, _turns(found), self.covered), changes=changes)


@dataclass(frozen=True)
class TierTruth:
    recordings: dict[str, Truth | SpeakerTruth]
    against: list[str]
    """The reference's tiers that it comes from."""
    tolerance: float | None


def read_truths(
    reader: StoreReader,
    location: Location | None,
    held: Sequence[str],
    tier: Names,
    reference_tier: Names,
    tolerance: float | None,
    encoding: str | None = None,
) -> tuple[dict[str, TierTruth], dict[str, str]]:
    """The truth for each tier, and why some of the reference is not used.

    `held` are the tiers that can be scored; the rest are the arguments of `evaluate`.
    """
    tiers, chosen = listed(tier), listed(reference_tier)
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise SettingsError(f"tolerance must be in seconds, from 0 up, not {tolerance}")
    if missing := [each for each in tiers if each not in held]:
        raise InputError(f"{reader.url} has no tier {missing[0]!r}; it has: {', '.join(held)}")
    reference = _reference(reader, location, chosen, encoding)
    # Unless it is named, an imported tier is not scored: it is a reference itself.
    held = tiers or [name for name in held if name not in _imported(reader)]
    durations = reader.recordings["duration"].to_dict()
    truths = {}
    for name, against in choose_tiers(reference, tiers, chosen, held).items():
        if name in held:
            by_id = plain_labels(reference, against, name)
            truths[name] = _tier_truth(name, by_id, reference, durations, tolerance)
        else:
            reference.skipped[f"the tier {name}"] = "it is not in the store"
    return truths, reference.skipped


def _reference(
    reader: StoreReader, location: Location | None, chosen: list[str], encoding: str | None
) -> Reference:
    """Label files, another store's tiers, or the store's own imported ones."""
    url = reader.url if location is None else absolute(location)
    is_own = url == reader.url
    if not is_own and states([root := f"{url}/{ROOT}"])[root].problem:
        return reference_for(reader, url, encoding=encoding, uem=True)
    holder = reader if is_own else StoreReader(url)
    tiers = [named(name, holder.tiers, holder.url) for name in chosen]
    tiers += [name for name in _imported(holder) if name == "uem"]
    if not chosen:
        tiers = _imported(holder) if is_own else holder.tiers
    reference = stored_reference(holder, tiers, set(reader.column("recording")[reader.ready]))
    if not reference.tiers:
        reason = next(iter(reference.skipped.values()), "name label files, or import them first")
        raise InputError(f"{holder.url} has no labels to score against: {reason}")
    return reference


def _imported(reader: StoreReader) -> list[str]:
    return [name for name in reader.tiers if reader.schemas[name].origin == "import"]


def _tier_truth(
    tier: str,
    by_id: Mapping[str, Labels],
    reference: Reference,
    durations: Mapping,
    tolerance: float | None,
) -> TierTruth:
    if tolerance is None:
        tolerance = scoring.TOLERANCES.get(tier, scoring.TOLERANCES["phones"])
    if tier == "speech":
        tolerance = None
    marks_pauses = any("" in labels.labels for labels in by_id.values())
    truths: dict[str, Truth | SpeakerTruth] = {}
    for id_, labels in by_id.items():
        scored = np.array([[0, durations[id_]]])
        if region := reference.tiers.get("uem", {}).get(id_):
            scored = scoring.intersection(scored, region.spans)
        if tier == "speech":
            spans = _turns(labels).spans
            covered = scoring.union(labels.spans) if marks_pauses else _ALWAYS
        else:
            spans, covered = _changes(labels) if tier in ("changes", "speakers") else _edges(labels)
        truths[id_] = truth = Truth(spans, scoring.intersection(covered, scored), tolerance)
        if tier == "speakers":
            labelled = scoring.intersection(labels.spans, scored) if marks_pauses else scored
            truths[id_] = SpeakerTruth(_turns(labels), labelled, truth)
    return TierTruth(truths, sorted({labels.name for labels in by_id.values()}), tolerance)


def _turns(labels: Labels) -> Turns:
    return Turns(labels.spans[list(map(bool, labels.labels))], list(filter(None, labels.labels)))


def _edges(labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """Every start, and every end before a gap; the outermost two are not scored."""
    covered = scoring.union(labels.spans, _SLIVER)
    times = np.unique(np.concatenate([labels.spans[:, 0], covered[:-1, 1]]))
    return np.column_stack([times, times]), covered


def _changes(labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """Where the floor passes to another speaker: anywhere in the pause or the overlap."""
    turns = [(start, end, who) for start, end, who in labels.rows if who and end > start]
    is_list = labels.name in TURN_FORMATS
    unnamed = not is_list and all(who == UNNAMED_SPEAKER for *_, who in turns)
    if labels.name.casefold() in ("changes", "my_changes") or unnamed:
        return _edges(labels)
    first, last = _ALWAYS[0] if is_list else (labels.spans.min(), labels.spans.max())
    changes, covered, speaker, held_until = [], [[first, last]], None, first
    for start, end, who in sorted(turns, key=lambda turn: (turn[0], -turn[1])):
        if end <= held_until:  # A remark within another's turn does not take the floor.
            continue
        if UNNAMED_SPEAKER in (speaker, who):  # Whether the speaker changes here is not known.
            covered[-1][1] = min(held_until, start)
            covered.append([max(held_until, start), last])
        elif speaker not in (None, who):
            changes.append(sorted([held_until, start]))
        speaker, held_until = who, end
    return np.array(changes).reshape(-1, 2), np.array(covered, float)
