"""`gfmdask.import_labels`."""

import shlex
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from gfmdask.errors import InputError, SettingsError, StoreError
from gfmdask.io.references import Labels, reference_for
from gfmdask.io.references.roles import named
from gfmdask.io.store.reader import StoreReader
from gfmdask.io.store.writer import existing
from gfmdask.io.urls import Location
from gfmdask.pipeline.imports import ImportedTier, put_tiers


@dataclass(frozen=True)
class TierCounts:
    recordings: int
    replaced: int
    """How many of the recordings had labels in this tier before."""
    rows: int
    points: bool


@dataclass(frozen=True)
class Imported:
    tiers: dict[str, TierCounts]
    """By their names in the store."""
    skipped: dict[str, str]
    """The files, or the recordings that they name, that were left out, each with the reason."""


def import_labels(
    store: Location,
    labels: Location,
    *,
    tiers: str | Iterable[str] | Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Imported:
    """Keep the tiers of a label file, or of a folder of them, in `store`.

    `tiers` chooses some, each as "name" or "name:new name", or as a dict of new names. A tier that
    was imported before is replaced in just the recordings that are labelled now.

    >>> import shutil
    >>> store = shutil.copytree(getfixture("store"), getfixture("tmp_path") / "copy.zarr")
    >>> labels = getfixture("corpus") / "reference.csv"
    >>> import_labels(store, labels, tiers={"phones": "sounds"}).tiers["sounds"].recordings
    4
    """
    reader = StoreReader(store)
    if [each.url for each in reader.stores] != [reader.url]:
        raise InputError("import changes a store, so name one, not a pattern")
    reference = reference_for(reader, labels, encoding=encoding)
    renames = _renames(tiers, reference.tiers)
    _check_not_computed(reader, renames)
    chosen: dict[str, dict[str, list[Labels]]] = {}
    for old, new in renames:
        for id_, each in reference.tiers[old].items():
            chosen.setdefault(new, {}).setdefault(id_, []).append(each)
    imported = {name: _imported(by_id) for name, by_id in chosen.items()}
    counts = {}
    with existing(store) as writer:
        recordings = writer.plan.recordings
        for name, tier in imported.items():
            if not tier.rows.keys() <= recordings.keys():
                raise StoreError(f"{reader.url} changed while the labels were read; try again")
            replaced = sum(name in recordings[id_].results for id_ in tier.rows)
            rows = sum(len(each["start"]) for each in tier.rows.values())
            counts[name] = TierCounts(len(tier.rows), replaced, rows, tier.points)
        put_tiers(writer, imported)
    return Imported(counts, reference.skipped)


def _renames(
    tiers: str | Iterable[str] | Mapping[str, str] | None, held: Collection[str]
) -> list[tuple[str, str]]:
    """Each chosen tier's name in the files and in the store, in the files' order."""
    if isinstance(tiers, Mapping):
        pairs = list(tiers.items())
    else:
        given = held if tiers is None else [tiers] if isinstance(tiers, str) else tiers
        pairs = [_split(each, held) for each in given]
    renames = [
        (old := named(a, held, "the labels"), old if b == a else b.strip()) for a, b in pairs
    ]
    if not renames or not all(new for _, new in renames):
        raise SettingsError("give --tier as NAME or as NAME:NEW_NAME")
    return sorted(dict.fromkeys(renames), key=lambda pair: list(held).index(pair[0]))


def _split(choice: str, held: Collection[str]) -> tuple[str, str]:
    """A tier's own name may hold a colon."""
    old, colon, new = choice.rpartition(":")
    return (old, new) if colon and choice not in held else (choice, choice)


def _check_not_computed(reader: StoreReader, renames: list[tuple[str, str]]) -> None:
    computed = {name for name, schema in reader.schemas.items() if schema.origin != "import"}
    if taken := [new for _, new in renames if new in computed]:
        free = [(old, f"my_{new}" if new in computed else new) for old, new in renames]
        options = (f"--tier {shlex.quote(a if a == b else f'{a}:{b}')}" for a, b in free)
        raise InputError(
            f"gfmdask computes {', '.join(taken)} itself, and an import never replaces that. "
            f"Nothing was imported. Choose the tiers and rename yours: {' '.join(options)}"
        )


def _imported(by_id: Mapping[str, list[Labels]]) -> ImportedTier:
    """Tiers that get the same name are joined. An empty one has no say in whether it has points."""
    everything = [labels for parts in by_id.values() for labels in parts]
    telling = [labels for labels in everything if labels.labels] or everything
    rows = {}
    for id_, (labels, *others) in by_id.items():
        if others:
            labels = Labels.of(labels.name, [row for each in by_id[id_] for row in each.rows])
        start, end = labels.spans.T
        rows[id_] = {"start": start, "end": end, "label": np.array(labels.labels, "T")}
    points = all(labels.is_points for labels in telling)
    # Among labelled intervals the blank ones are gaps, but a tier may also have no labels at all.
    texts = {text for labels in everything for text in labels.labels}
    pause = "nonspeech" if "nonspeech" in texts else "" if any(texts) and not points else None
    return ImportedTier(rows, points, pause)
