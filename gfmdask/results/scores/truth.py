"""What a reference holds to be true of each recording, in the terms of a store's tier."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gfmdask.analysis import scoring
from gfmdask.errors import InputError, SettingsError
from gfmdask.io.references import Reference, Track, read_reference
from gfmdask.io.references.roles import NONSPEECH, TURN_FORMATS, choose_tiers, tracks_for
from gfmdask.io.store.reader import StoreReader
from gfmdask.io.urls import Location
from gfmdask.results.choice import Names, listed

# Labels that are placed by hand leave slivers between them, which are not gaps in the labelling.
_SLIVER = 0.01
_ALWAYS = np.array([[0.0, 1e12]])


@dataclass(frozen=True)
class Truth:
    spans: np.ndarray
    """Speech or, in the other tiers, where each boundary may lie."""
    covered: np.ndarray
    tolerance: float | None
    """None in the tier speech."""

    def count(self, segments: Mapping[str, np.ndarray]) -> scoring.Counts:
        """Score a recording's segments, given as the columns start, end and label."""
        if self.tolerance is None:
            spans = np.column_stack([segments["start"], segments["end"]])
            spoken = spans[segments["label"] == "speech"]
            return scoring.count_speech(self.spans, spoken, self.covered)
        found = segments["start"][1:]
        return scoring.count_boundaries(self.spans, found, self.covered, self.tolerance)


@dataclass(frozen=True)
class TierTruth:
    recordings: dict[str, Truth]
    against: list[str]
    """The reference's tiers that it comes from."""
    tolerance: float | None


def read_truths(
    reader: StoreReader,
    location: Location,
    held: Sequence[str],
    tier: Names,
    reference_tier: Names,
    tolerance: float | None,
) -> tuple[dict[str, TierTruth], dict[str, str]]:
    """The truth for each tier, and why some of the reference is not used.

    `held` are the tiers that can be scored; the rest are the arguments of `evaluate`.
    """
    tiers, chosen = listed(tier), listed(reference_tier)
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise SettingsError(f"tolerance must be in seconds, from 0 up, not {tolerance}")
    if missing := [each for each in tiers if each not in held]:
        raise InputError(f"{reader.url} has no tier {missing[0]!r}; it has: {', '.join(held)}")
    reference = read_reference(location, reader.recordings)
    if not reference.tracks.keys() - {"uem"}:
        reasons = [f"{name}: {why}" for name, why in list(reference.skipped.items())[:3]]
        raise InputError(
            f"nothing in the reference can be scored ({'; '.join(reasons) or 'it has no labels'}). "
            f"The store's ids are like {reader.recordings.index[0]!r}"
        )
    durations = reader.recordings["duration"].to_dict()
    truths = {}
    for name, against in choose_tiers(reference, tiers, chosen, held).items():
        if name in held:
            tracks = tracks_for(reference, against, name)
            truths[name] = _tier_truth(name, tracks, reference, durations, tolerance)
        else:
            reference.skipped[f"the tier {name}"] = "it is not in the store"
    return truths, reference.skipped


def _tier_truth(
    tier: str,
    tracks: Mapping[str, Track],
    reference: Reference,
    durations: Mapping,
    tolerance: float | None,
) -> TierTruth:
    if tier == "speech" or tolerance is None:
        tolerance = scoring.TOLERANCES.get(tier)
    labels = {label.casefold() for track in tracks.values() for label in track.labels}
    truths = {}
    for id_, track in sorted(tracks.items()):
        if tier == "speech":
            spans, covered = _speech(track, labels)
        else:
            spans, covered = _changes(track) if tier == "changes" else _edges(track)
        if region := reference.tracks.get("uem", {}).get(id_):
            covered = scoring.intersection(covered, region.spans)
        covered = scoring.intersection(covered, np.array([[0, durations[id_]]]))
        truths[id_] = Truth(spans, covered, tolerance)
    return TierTruth(truths, sorted({track.name for track in tracks.values()}), tolerance)


def _speech(track: Track, labels: Collection[str]) -> tuple[np.ndarray, np.ndarray]:
    """`labels` are those of the whole reference, which show what its makers label."""
    spoken = {"speech"} if "speech" in labels else set(labels) - NONSPEECH
    if not any(labels):
        spoken = {""}  # Regions that were marked, but not named.
    spans = track.spans[[label.casefold() in spoken for label in track.labels]]
    only_speech = len(spoken) == len(labels) or not labels
    return spans, _ALWAYS if only_speech else scoring.union(track.spans)


def _edges(track: Track) -> tuple[np.ndarray, np.ndarray]:
    """Every start, and every end before a gap; the outermost two are not scored."""
    covered = scoring.union(track.spans, _SLIVER)
    if not len(covered) and len(track.spans):
        covered = _ALWAYS  # Only points, which are the boundaries themselves.
    times = np.unique(np.concatenate([track.spans[:, 0], covered[:-1, 1]]))
    return np.column_stack([times, times]), covered


def _changes(track: Track) -> tuple[np.ndarray, np.ndarray]:
    """Where the floor passes to another speaker: anywhere in the pause or the overlap."""
    turns = [(a, b, who) for a, b, who in track.rows if who.casefold() not in NONSPEECH and b > a]
    if track.name.casefold() == "changes" or (not turns and track.name not in TURN_FORMATS):
        return _edges(track)
    changes, speaker, held_until = [], None, -math.inf
    for start, end, label in sorted(turns, key=lambda turn: (turn[0], -turn[1])):
        if end > held_until:  # A remark within another's turn does not take the floor.
            if speaker not in (None, label):
                changes.append(sorted([held_until, start]))
            speaker, held_until = label, end
    extent = _ALWAYS if track.name in TURN_FORMATS else [[track.spans.min(), track.spans.max()]]
    return np.array(changes).reshape(-1, 2), np.array(extent)
