"""Give each recording its labels from a reference, and account for those that are left over."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from gfmdask.errors import InputError
from gfmdask.io.corpus.files import is_folder, states, walk
from gfmdask.io.references import parts
from gfmdask.io.references.files import READERS, SUFFIXES, LabelFile, read_label_file
from gfmdask.io.references.labels import Labels, NotLabels
from gfmdask.io.references.names import Names
from gfmdask.io.references.parts import RecordingFacts
from gfmdask.io.urls import Location, absolute, printable


@dataclass
class Reference:
    tiers: dict[str, dict[str, Labels]] = field(default_factory=dict)
    """By the tier's name, in the files' order, and then by recording id. Times are seconds."""
    ranks: dict[tuple[str, str], int] = field(default_factory=dict)
    """By tier and recording id, the place in `READERS` of the format that they came in."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Why each of the reference's other recordings cannot be used."""


class _Claim(NamedTuple):
    """Labels that a file offers for a recording."""

    rank: tuple[int, int]
    called: str
    file: LabelFile
    labels: Labels


def read_reference(
    location: Location, recordings: pd.DataFrame, *, encoding: str | None = None, uem: bool = False
) -> Reference:
    """The labels in a file or a folder, for the rows of a store's `recordings`.

    With `uem`, an RTTM file brings the UEM file of the same name.
    """
    # A store of format 1 lacks these columns.
    usual = {
        "source_id": recordings.index,
        "source_channel": 0,
        "source_offset": 0.0,
        "caveats": "",
    }
    recordings = recordings.assign(**{k: v for k, v in usual.items() if k not in recordings})
    rows = recordings[list(RecordingFacts._fields)].itertuples(name=None)
    targets = {id_: RecordingFacts(*row) for id_, *row in rows}
    names, reference = Names(targets), Reference()
    files = list(_label_files(absolute(location), encoding, uem))
    for (tier, id_), claims in _claims(files, names, reference.skipped).items():
        claim = _settled(claims, id_, reference.skipped)
        if fault := parts.fault(claim.labels, targets[id_]):
            reference.skipped[claim.called] = fault
        else:
            reference.tiers.setdefault(tier, {})[id_] = claim.labels
            reference.ranks[tier, id_] = claim.rank[1]
    labelled = {id_ for _, id_ in reference.ranks}
    for file in files:
        if not file.tiers and not labelled.issuperset(names.match(file, "")[1]):
            reference.skipped[printable(file.name)] = "it holds no labels with times"
    return reference


def _claims(
    files: list[LabelFile], names: Names, skipped: dict[str, str]
) -> dict[tuple[str, str], list[_Claim]]:
    """By tier and recording id."""
    claims = defaultdict(list)
    for file in files:
        shorter = file.with_tier_in_name()
        if shorter is not file and not names.match(file, "")[1] and names.match(shorter, "")[1]:
            file = shorter
        for name, tiers in file.by_recording().items():
            looseness, ids = names.match(file, name)
            rank, called = (looseness, list(READERS).index(file.format)), file.called(name)
            offered = []
            if not ids:
                skipped[called] = "matches no recording"
            elif not names.are_parts(ids, by_channel=all(each.channels for each in tiers)):
                skipped[called] = f"matches {len(ids)} recordings, such as {ids[0]!r}"
            elif not (offered := list(_shares(file, name, tiers, ids, names))):
                channel = names.targets[ids[0]].source_channel
                skipped[called] = f"channel {channel} was analysed, but its labels are on another"
            for id_, labels in offered:
                claims[labels.name, id_].append(_Claim(rank, called, file, labels))
    return claims


def _shares(
    file: LabelFile, name: str, tiers: list[Labels], ids: list[str], names: Names
) -> Iterator[tuple[str, Labels]]:
    """What falls to each recording, where the labels may be for all of their audio file."""
    for id_ in ids:
        target, for_source = names.targets[id_], names.names_source(file, name, id_)
        heard = [labels for labels in tiers if target.hears(labels)]
        for labels in heard if heard or for_source else tiers:
            labels = parts.in_seconds(labels, target)
            if (for_source or labels.on_file_clock) and names.is_excerpt(id_):
                labels = parts.within(labels, target.source_offset, target.duration)
            yield id_, labels


def _settled(claims: list[_Claim], id_: str, skipped: dict[str, str]) -> _Claim:
    """The closest match. Its file's rows on other channels, or spelt another way, join it."""
    best, *others = sorted(claims, key=lambda claim: claim.rank)
    labels = best.labels
    for other in others:
        if other.file is best.file:
            labels = Labels.of(labels.name, labels.rows + other.labels.rows)
        elif other.labels.rows != best.labels.rows:
            name = printable(other.file.name)
            where = name if other.called == name else f"{other.called} in {name}"
            skipped[where] = f"{printable(best.file.name)} labels {id_!r} too"
    return best._replace(labels=labels)


def _label_files(path: str, encoding: str | None, uem: bool) -> Iterator[LabelFile]:
    """In a folder, a file that holds something else is given with no tiers."""
    if not is_folder(path):
        if problem := states([path])[path].problem:
            raise InputError(f"{printable(path)}: {problem}")
        yield (file := read_label_file(path, encoding=encoding))
        if uem and file.format == ".rttm":
            with suppress(FileNotFoundError):
                yield read_label_file(posixpath.splitext(path)[0] + ".uem", encoding=encoding)
        return
    found = walk(path, {*SUFFIXES, ".gz"})
    if not found:
        raise InputError(
            f"no labels in {printable(path)}. Looked for files that end in {' '.join(SUFFIXES)}"
        )
    for name, state in found.items():
        if state.problem:
            raise InputError(f"{printable(f'{path}/{name}')}: {state.problem}")
        try:
            yield read_label_file(f"{path}/{name}", name, encoding)
        except NotLabels:
            yield LabelFile(f"{path}/{name}", name, [])
