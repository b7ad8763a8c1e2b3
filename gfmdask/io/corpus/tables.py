"""A CSV with a column of paths, and a plain list of paths."""

import re
from collections import Counter
from dataclasses import replace

from gfmdask.errors import InputError
from gfmdask.io.corpus.entry import Source
from gfmdask.io.corpus.files import AUDIO_SUFFIXES, suffix
from gfmdask.io.corpus.manifest import ManifestRow
from gfmdask.io.corpus.parts import part_of, time_columns
from gfmdask.io.sheets import Sheet, column_key, read_sheet
from gfmdask.io.text import numbered_lines

PATH_COLUMNS = (
    "path", "audio_path", "audio_filepath", "file_path", "filepath", "wav_path", "wav_filename",
    "audio_file", "file_name", "filename", "file", "audio", "wav", "url",
)  # fmt: skip
ID_COLUMNS = ("id", "recording", "recording_id")
_WITH_POINT = re.compile(r"-?([0-9]+|[1-9][0-9]{0,2}([,\xa0\u202f][0-9]{3})+)(\.[0-9]+)?|")
_WITH_COMMA = re.compile(r"-?([0-9]+|[1-9][0-9]{0,2}([.\xa0\u202f][0-9]{3})+)(,[0-9]+)?|")


def table_rows(text: str, ending: str) -> list[ManifestRow]:
    sheet = read_sheet(text, lambda keys: not keys.isdisjoint(PATH_COLUMNS))
    return _list_rows(text, ending in (".csv", ".tsv")) if sheet is None else _sheet_rows(sheet)


def _list_rows(text: str, is_table: bool) -> list[ManifestRow]:
    lines = [(number, line) for number, line in numbered_lines(text) if not _is_comment(line)]
    paths = {number: re.sub(r"""^(["'])(.+)\1$""", r"\2", line) for number, line in lines}
    has_columns = is_table and any(re.search(r'[,;\t](?![^"]*"$)', line) for _, line in lines)
    has_audio = any(suffix(path) in AUDIO_SUFFIXES for path in paths.values())
    if has_columns or (paths and not has_audio):
        raise InputError(
            "it is not audio by its suffix, a list with an audio file on each line, or a table "
            f"whose header has one of the columns {', '.join(PATH_COLUMNS)}"
        )
    return [ManifestRow(f"line {number}", (Source(path),)) for number, path in paths.items()]


def _is_comment(line: str) -> bool:
    return line.startswith("#") and (line[1:2] == " " or suffix(line) not in AUDIO_SUFFIXES)


def _sheet_rows(sheet: Sheet) -> list[ManifestRow]:
    path_at, id_at = sheet.find(*PATH_COLUMNS), sheet.find(*ID_COLUMNS)
    assert path_at is not None
    extras = _extra_columns(sheet, {path_at, id_at})
    times = time_columns(extras)
    # In a table of segments, a column that is called recording names the file that they are of.
    names_file = bool(times) and sheet.find("id") is None and _has_repeats(sheet, id_at)
    rows = []
    for index, (line, cells) in enumerate(zip(sheet.lines, sheet.rows, strict=True)):
        path, id_ = cells[path_at], "" if id_at is None else cells[id_at]
        if not path:
            raise InputError(f"line {line} has no {sheet.header[path_at]}")
        values = {name: column[index] for name, column in extras.items()}
        where = f"line {line}"
        offset, duration, problem = part_of({name: values[name] for name in times}, where)
        row = ManifestRow(where, (Source(path),), id_, problem, values, offset, duration)
        rows.append(replace(row, id="", source_id=id_) if names_file else row)
    return rows


def _has_repeats(sheet: Sheet, column: int | None) -> bool:
    return column is not None and len(set(sheet.column(column))) < len(sheet.rows)


def _extra_columns(sheet: Sheet, used: set[int | None]) -> dict[str, list[str]]:
    """By their keys, which are names that Zarr, xarray and SQL all take."""
    keys = {at: column_key(name) for at, name in enumerate(sheet.header) if at not in used}
    for key, count in Counter(keys.values()).items():
        if key and count > 1:
            raise InputError(f"two columns are named {key}")
    columns = {key: sheet.column(at) for at, key in keys.items() if key}
    return columns | _plain_numbers(columns, sheet.delimiter)


def _plain_numbers(columns: dict[str, list[str]], delimiter: str) -> dict[str, list[str]]:
    """Columns of numbers written as 1234.5, if the table shows which mark is its decimal one."""
    points, commas = (
        {key for key, cells in columns.items() if all(map(style.fullmatch, cells))}
        for style in (_WITH_POINT, _WITH_COMMA)
    )
    if points > commas:
        keys, marks = points, str.maketrans("", "", ",\xa0\u202f")
    elif commas > points and delimiter != ",":
        keys, marks = commas, str.maketrans(",", ".", ".\xa0\u202f")
    else:
        return {}
    return {key: [cell.translate(marks) for cell in columns[key]] for key in keys}
