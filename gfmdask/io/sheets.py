"""Read a table as a spreadsheet or a person saves it."""

import csv
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from gfmdask.errors import InputError

_DELIMITERS = ",\t;|"
_HEADER_WITHIN = 50
_FORMULA_GUARD = re.compile(r"'(?='*[=+\-@\t\r])")


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    rows: list[list[str]]
    """Stripped cells, as many in each row as in the header."""
    lines: list[int]
    delimiter: str

    def find(self, *keys: str) -> int | None:
        """The index of the column with the first of these keys that the header has."""
        header = [column_key(name) for name in self.header]
        found = next((key for key in keys if key in header), None)
        if found is not None and header.count(found) > 1:
            raise InputError(f"two columns are named {found}")
        return None if found is None else header.index(found)

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]


def column_key(name: str) -> str:
    """A column's name without the differences that people overlook.

    >>> column_key(" Begin Time (s)")
    'begin_time_s'
    """
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def read_sheet(text: str, is_header: Callable[[set[str]], bool]) -> Sheet | None:
    """The table under the first line whose column keys pass the test, if there is one.

    >>> sheet = read_sheet("My title\\n\\nID; Path\\n1; a.wav\\n;\\n", lambda keys: "path" in keys)
    >>> sheet.header, sheet.rows, sheet.lines
    (['ID', 'Path'], [['1', 'a.wav']], [4])
    """
    lines = text.split("\n", _HEADER_WITHIN)
    headers = [
        (cells, delimiter, number)
        for number, line in enumerate(lines[:_HEADER_WITHIN], 1)
        for cells, delimiter in _splits(line)
        if is_header(set(map(column_key, cells)))
    ]
    if not headers:
        return None
    # One word, such as "Audio", may be a title.
    header, delimiter, number = max(headers, key=lambda each: sum(map(bool, each[0])) > 1)
    return _sheet(header, "\n".join(lines[number:]), delimiter, number)


def _splits(line: str) -> list[tuple[list[str], str]]:
    """The cells by each delimiter, the most first."""
    splits = [(_split(line, delimiter), delimiter) for delimiter in _DELIMITERS]
    return sorted(splits, key=lambda each: -len(each[0]))


def _split(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line[:50_000]], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _sheet(header: list[str], body: str, delimiter: str, skipped: int) -> Sheet:
    sheet, width = Sheet(header, [], [], delimiter), len(header)
    for line, raw in _records(body, delimiter, skipped):
        cells = [_unguarded(cell.strip()) for cell in raw]
        if not any(cells) or cells == header:
            continue
        if cells[0].startswith("#") and width > 1 and not any(cells[1:]):
            continue
        if any(cells[width:]):
            raise InputError(
                f"line {line} has {len(cells)} cells, but the header has {width}; "
                f"put quotes around text that holds {delimiter!r}"
            )
        sheet.rows.append((cells + [""] * width)[:width] if len(cells) != width else cells)
        sheet.lines.append(line)
    return sheet


def _records(body: str, delimiter: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    body = body.replace("\ufeff", "").rstrip("\x1a\n")
    lines = body.split("\n")
    # Programs that write tabs seldom quote, so a sentence may open a quote and never close it.
    if delimiter == "\t" and not re.fullmatch(
        r'(?:"(?:[^"\t]|"")*+"|[^"\t\n][^\t\n]*+|[\t\n])*+', body
    ):
        yield from enumerate((line.split("\t") for line in lines), skipped + 1)
        return
    # The last line is swallowed only by a quote that is never closed.
    ended = itertools.chain((line + "\n" for line in lines), ["\n"])
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True)
    line = skipped + 1
    try:
        for cells in reader:
            if cells and reader.line_num > len(lines):
                raise csv.Error("a quote is never closed")
            yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}") from None


def _unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking the text for a formula."""
    return cell[1:] if cell[:1] == "'" and _FORMULA_GUARD.match(cell) else cell
