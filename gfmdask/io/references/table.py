"""Labels as a table with a header: gfmdask's own CSV, a spreadsheet's or Raven's."""

import unicodedata

from gfmdask.errors import InputError
from gfmdask.io.references.labels import Label, Labels, NotLabels, end_of, parse_time, tiers_of
from gfmdask.io.sheets import Sheet, read_sheet

_UNITS = {"": 1, "_s": 1, "_sec": 1, "_seconds": 1, "_ms": 1000}


def _time_columns(*words: str) -> dict[str, int]:
    """Each spelling of a column's name, with how many of its units make a second."""
    names = (word + time for word in words for time in ("", "_time", "time"))
    return {name + unit: count for name in names for unit, count in _UNITS.items()}


_STARTS = _time_columns("start", "begin", "onset", "tmin", "xmin")
_ENDS = _time_columns("end", "stop", "offset", "tmax", "xmax")
_LENGTHS = _time_columns("duration")
_RECORDINGS = ("recording", "recording_id", "file", "filename", "file_name", "path", "id")
_LABELS = ("label", "speaker", "phone", "text", "annotation", "species")


def read_table(text: str, name: str) -> list[Labels]:
    sheet = read_sheet(text, _is_header)
    if sheet is None:
        raise NotLabels("no line of it names the columns start and end")
    starts, ends = _times(sheet, _STARTS), _times(sheet, _ENDS)
    if not ends:
        ends = list(map(end_of, starts, _times(sheet, _LENGTHS)))
    texts, tiers = _texts(sheet, _LABELS, ""), _texts(sheet, ("tier",), name, needed=True)
    tiers = _as_first_spelt(tiers)
    recordings = _texts(sheet, _RECORDINGS, "", needed=True)
    return tiers_of(map(Label, sheet.lines, starts, ends, texts, tiers, recordings))


def _as_first_spelt(names: list[str]) -> list[str]:
    """A column that was typed may spell one tier in several ways."""
    first: dict[str, str] = {}
    spelt = {
        name: first.setdefault(unicodedata.normalize("NFKC", name).casefold().strip("."), name)
        for name in dict.fromkeys(names)
    }
    return [spelt[name] for name in names]


def _is_header(keys: set[str]) -> bool:
    return bool(keys & _STARTS.keys() and keys & (_ENDS.keys() | _LENGTHS.keys()))


def _times(sheet: Sheet, columns: dict[str, int]) -> list[float]:
    for key, units in columns.items():
        if (at := sheet.find(key)) is not None:
            cells = list(zip(sheet.column(at), sheet.lines, strict=True))
            commas = [(cell, line) for cell, line in cells if "," in cell]
            if commas and any("." in cell for cell, _ in cells):
                cell, line = commas[0]
                raise InputError(
                    f"line {line}: the comma in {cell!r} is unclear, as the column also has "
                    "points; write times like 1234.5"
                )
            return [parse_time(cell, line) / units for cell, line in cells]
    return []


def _texts(sheet: Sheet, keys: tuple[str, ...], default: str, needed: bool = False) -> list[str]:
    at = sheet.find(*keys)
    if at is None:
        return [default] * len(sheet.rows)
    cells = sheet.column(at)
    if needed and "" in cells:
        raise InputError(f"line {sheet.lines[cells.index('')]} has no {sheet.header[at]}")
    return cells
