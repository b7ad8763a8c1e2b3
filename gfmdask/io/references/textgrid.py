"""Praat TextGrids, long and short, through praatio."""

import itertools
import re
from typing import Any

from praatio.utilities import errors, textgrid_io

from gfmdask.errors import InputError
from gfmdask.io.references.track import Track, track_of

# Praat writes these, but praatio drops a minus sign and rejects an exponent.
_SIGNED_TIME = re.compile(r"(?m)^(\s*(?:xmin|xmax|number) ?= ?)(-[\d.]+|-?[\d.]+e[-+]?\d+)(?= *$)")


def read_textgrid(text: str, name: str) -> list[Track]:
    """A tier with no name, or with that of an earlier one, gets its number: `Mary#2`."""
    try:
        text = _SIGNED_TIME.sub(lambda time: f"{time[1]}{max(0.0, float(time[2])):.12f}", text)
        # praatio drops a last line that has no line end.
        grid = textgrid_io.parseTextgridStr(text.strip() + "\n", includeEmptyIntervals=True)
        tracks: dict[str, Track] = {}
        for number, tier in enumerate(grid["tiers"], 1):
            name = tier["name"].strip()
            name = name if name and name not in tracks else f"{name}#{number}"
            tracks[name] = track_of(name, "", _intervals(tier))
    except (errors.PraatioException, ValueError, LookupError, AttributeError, TypeError):
        raise InputError("it is not a TextGrid; in Praat, use Save as text file") from None
    return list(tracks.values())


def _intervals(tier: dict[str, Any]) -> list[tuple[float, float, str]]:
    if tier["class"] == "IntervalTier" or not tier["entries"]:
        return [(float(start), float(end), label) for start, end, label in tier["entries"]]
    # Points are boundaries, and each labels the time up to the next.
    points = [(tier["xmin"], ""), *tier["entries"], (tier["xmax"], "")]
    return [(float(a), float(b), label) for (a, label), (b, _) in itertools.pairwise(points)]
