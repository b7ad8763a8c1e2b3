"""A Kaldi data folder: wav.scp, and what utt2spk, spk2gender and text say of whole recordings."""

import re
from collections import defaultdict

from gfmdask.errors import InputError
from gfmdask.io.corpus.commands import source_of
from gfmdask.io.corpus.entry import Source
from gfmdask.io.corpus.manifest import Row
from gfmdask.io.text import numbered_lines, read_text


def kaldi_rows(text: str, folder: str) -> list[Row]:
    extras = _extras(folder)
    rows = []
    for number, line in numbered_lines(text):
        id_, value = _key_and_value(line)
        if not value:
            raise InputError(f"line {number} must hold an id, then a path or a command")
        sources, problem = _sources(value)
        values = {name: column.get(id_, "") for name, column in extras.items()}
        rows.append(Row(f"line {number}", sources, id_, problem, values))
    return rows


def _sources(value: str) -> tuple[tuple[Source, ...], str]:
    if value.endswith("|"):
        return source_of(value)
    if re.search(r"\.ark:\d+$", value):
        return (), "the audio is inside a Kaldi archive; write it to a file of its own"
    return (Source(value),), ""


def _extras(folder: str) -> dict[str, dict[str, str]]:
    segments, speakers = _table(folder, "segments"), _table(folder, "utt2spk")
    if segments:
        heard = defaultdict(set)
        for utterance, segment in segments.items():
            if utterance in speakers:
                heard[_key_and_value(segment)[0]].add(speakers[utterance])
        speakers = {id_: " ".join(sorted(names)) for id_, names in heard.items()}
    genders = _table(folder, "spk2gender")
    columns = {
        "speaker": speakers,
        "gender": {id_: genders[name] for id_, name in speakers.items() if name in genders},
        "text": {} if segments else _table(folder, "text"),
    }
    return {name: column for name, column in columns.items() if column}


def _table(folder: str, name: str) -> dict[str, str]:
    try:
        text = read_text(f"{folder}/{name}")
    except (FileNotFoundError, IsADirectoryError):
        return {}
    return dict(_key_and_value(line) for _, line in numbered_lines(text))


def _key_and_value(line: str) -> tuple[str, str]:
    key, value, *_ = [*line.split(None, 1), "", ""]
    return key, value
