"""A Kaldi data folder: wav.scp, and what utt2spk, spk2gender and text say of whole recordings."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from gfmdask.errors import InputError
from gfmdask.io.corpus.commands import source_of
from gfmdask.io.corpus.entry import Source
from gfmdask.io.corpus.manifest import ManifestRow
from gfmdask.io.text import numbered_lines, read_text


def kaldi_rows(text: str, folder: str, encoding: str | None) -> list[ManifestRow]:
    extras = _extras(partial(_table, folder, encoding))
    rows = []
    for number, line in numbered_lines(text):
        id_, value = _key_and_value(line)
        if not value:
            raise InputError(f"line {number} must hold an id, then a path or a command")
        sources, problem = _sources(value)
        values = {name: column.get(id_, "") for name, column in extras.items()}
        rows.append(ManifestRow(f"line {number}", sources, id_, problem, values))
    return rows


def _sources(value: str) -> tuple[tuple[Source, ...], str]:
    if value.endswith("|"):
        return source_of(value)
    if re.search(r"\.ark:\d+$", value):
        return (), "the audio is inside a Kaldi archive; write it to a file of its own"
    return (Source(value),), ""


def _extras(table: Callable[[str], dict[str, str]]) -> dict[str, dict[str, str]]:
    segments, speakers = table("segments"), table("utt2spk")
    if segments:
        heard = defaultdict(set)
        for utterance, segment in segments.items():
            if utterance in speakers:
                heard[_key_and_value(segment)[0]].add(speakers[utterance])
        speakers = {id_: " ".join(sorted(names)) for id_, names in heard.items()}
    genders = table("spk2gender")
    columns = {
        "speaker": speakers,
        "gender": {id_: genders[name] for id_, name in speakers.items() if name in genders},
        "text": {} if segments else table("text"),
    }
    return {name: column for name, column in columns.items() if column}


def _table(folder: str, encoding: str | None, name: str) -> dict[str, str]:
    try:
        text = read_text(f"{folder}/{name}", encoding)
    except (FileNotFoundError, IsADirectoryError):
        return {}
    return dict(_key_and_value(line) for _, line in numbered_lines(text))


def _key_and_value(line: str) -> tuple[str, str]:
    key, value, *_ = [*line.split(None, 1), "", ""]
    return key, value
