"""ELAN's annotation files, through pympi. Their times are whole milliseconds."""

import mimetypes
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from pympi import Elan

from gfmdask.errors import InputError
from gfmdask.io.references.labels import Labels
from gfmdask.io.urls import is_url

# ELAN has no points. Each is written as one millisecond, in a tier of this type.
_POINTS = "points"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def read_eaf(text: str, name: str) -> list[Labels]:
    """Annotations that have no times of their own share their parent's evenly, as in ELAN."""
    with tempfile.TemporaryDirectory() as folder:  # pympi reads only local files.
        path = Path(folder, "labels.eaf")
        path.write_text(re.sub(r"^\s*<\?xml.*?\?>", "", text), "utf-8")
        try:
            return _tiers(Elan.Eaf(path, suppress_version_warning=True))
        except Exception:  # pympi raises the base class.
            raise InputError("it is not a whole ELAN file; does ELAN open it?") from None


def _tiers(document: Any) -> list[Labels]:
    # Of several linked files, the sound is the one that was analysed.
    linked = sorted(document.media_descriptors, key=lambda each: "audio" not in each["MIME_TYPE"])
    media = linked[0] if linked else {}
    recording = media.get("MEDIA_URL", "").replace("\\", "/").rpartition("/")[2]
    origin, spans, tiers = int(media.get("TIME_ORIGIN", 0)), _spans(document), []
    for name, (aligned, referring, attributes, _) in document.tiers.items():
        texts = {id_: each[2] for id_, each in aligned.items()}
        texts |= {id_: each[1] for id_, each in referring.items()}
        is_points = attributes["LINGUISTIC_TYPE_REF"] == _POINTS and all(
            spans[id_][1] - spans[id_][0] == 1 for id_ in texts
        )
        rows = [
            ((spans[id_][0] + origin) / 1000, (spans[id_][not is_points] + origin) / 1000, text)
            for id_, text in texts.items()
        ]
        facts = {"is_points": is_points, "recording": recording, "on_file_clock": origin > 0}
        tiers.append(Labels.of(name, rows, **facts))
    return tiers


def _spans(document: Any) -> dict[str, tuple[float, float]]:
    """In milliseconds, by annotation id. Parents come before the tiers that depend on them."""
    slots = dict(document.timeslots)
    spans: dict[str, tuple[float, float]] = {}
    for name in sorted(document.tiers, key=lambda name: _depth(document, name)):
        aligned, referring, *_ = document.tiers[name]
        _align(slots, {first: last for first, last, *_ in aligned.values()})
        spans |= {id_: (slots[first], slots[last]) for id_, (first, last, *_) in aligned.items()}
        children: dict[str, dict[str | None, str]] = defaultdict(dict)
        for id_, (parent, _, previous, _) in referring.items():
            children[parent][previous] = id_
        for parent, following in children.items():
            edges, id_ = np.linspace(*spans[parent], len(following) + 1).tolist(), None
            for index in range(len(following)):
                id_ = following[id_]
                spans[id_] = edges[index], edges[index + 1]
    return spans


def _depth(document: Any, tier: str) -> int:
    parent = document.tiers[tier][2].get("PARENT_REF")
    return 1 + _depth(document, parent) if parent else 0


def _align(slots: dict[str, Any], following: dict[str, str]) -> None:
    """Give times to the slots that have none, evenly between those of their tier that have."""
    for first in following:
        if slots[first] is not None and slots[following[first]] is None:
            chain = [first, following[first]]
            while slots[chain[-1]] is None and len(chain) <= len(following):
                chain.append(following[chain[-1]])
            times = np.linspace(slots[first], slots[chain[-1]], len(chain))
            slots.update(zip(chain, times.tolist(), strict=True))


def write_eaf(tiers: Iterable[Labels], audio: Iterable[str], offset: float = 0.0) -> str:
    """`audio` are the paths or URLs to link, in which time 0 lies at `offset` seconds."""
    document = Elan.Eaf(author="")
    document.adocument["DATE"] = "1970-01-01T00:00:00Z"  # So that an export is always the same.
    document.remove_tier("default")
    document.add_linguistic_type(_POINTS)
    for path in audio:
        kind = "audio/x-wav" if path.lower().endswith(".wav") else mimetypes.guess_type(path)[0]
        url = path if is_url(path) else Path(path).as_uri()
        origin = round(offset * 1000) or None
        document.add_linked_file(url, mimetype=kind or "audio/*", time_origin=origin)
    for layer in (layer for tier in tiers for layer in _in_milliseconds(tier).layers()):
        name = _NOT_IN_XML.sub("\ufffd", layer.name)
        while name in document.tiers:
            name += "#2"
        document.add_tier(name, _POINTS if layer.is_points else "default-lt")
        for start, end, label in layer.rows:
            text = _NOT_IN_XML.sub("\ufffd", label)
            document.add_annotation(name, int(start), int(max(end, start + 1)), text)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{Elan.to_string(document)}'


def _in_milliseconds(tier: Labels) -> Labels:
    """A blank interval that rounds to nothing is left out, and a labelled one becomes a point."""
    rounded = (tier.spans.clip(0) * 1000).round().tolist()
    rows = [
        (first, last, label)
        for (first, last), (start, end, label) in zip(rounded, tier.rows, strict=True)
        if label or start == end or first < last
    ]
    return Labels.of(tier.name, rows, is_points=tier.is_points)
