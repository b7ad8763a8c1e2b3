"""The label formats that have a label on each line and no header."""

import json
import re
from collections.abc import Iterator

import numpy as np

from gfmdask.errors import InputError
from gfmdask.io.references.labels import Label, Labels, NotLabels, end_of, parse_time, tiers_of
from gfmdask.io.text import numbered_lines
from gfmdask.settings.audio import MOST_CHANNELS

UNNAMED_SPEAKER = "speech"

_TWO_TIMES = re.compile(r'("?-?[\d.,]+([eE][-+]?\d+)?"?(\s+|$)){2}')
_ESPS_HEADER_END = re.compile(r"^#[ \t]*\n(?=\s*\d*\.\d+\s+-?\d+\s)", re.MULTILINE)
_HTK_UNITS = 1e7


def read_timit(text: str, name: str) -> list[Labels]:
    """.phn and .wrd: start and end in samples."""
    labels = list(_timed(text, name))
    return tiers_of(labels, in_samples=_are_whole(labels))


def read_lab(text: str, name: str) -> list[Labels]:
    """.lab: ESPS, HTK and HTS in units of 100 ns, or start and end in seconds."""
    if header := _ESPS_HEADER_END.search(text, 0, 4096):
        return tiers_of(_esps(text, name, text.count("\n", 0, header.end())))
    labels = list(_timed(text, name))
    if _are_whole(labels) and max(label.end for label in labels) >= _HTK_UNITS / 100:
        labels = list(map(_from_htk, labels))
    return tiers_of(labels)


def read_audacity(text: str, name: str) -> list[Labels]:
    """.txt: start and end in seconds, between tabs."""
    if re.fullmatch(r"\s*\d+ \d+ \S+ .*\s*", text):
        raise NotLabels("it is a transcript")  # TIMIT has one beside each recording.
    return tiers_of(_timed(text, name))


def read_rttm(text: str, name: str) -> list[Labels]:
    turns = []
    for line, fields in _fields(text, 2):
        if fields[0].upper() == "SPEAKER":
            _require(fields, 8, line)
            turns.append((line, [*fields[1:5], fields[7]]))
        elif not re.fullmatch(r"[A-Z/_-]+", fields[0]):
            raise InputError(f"line {line} does not start with an RTTM type, such as SPEAKER")
    return _nist(turns, name) or [Labels.of(name, [])]  # Nobody speaks.


def read_ctm(text: str, name: str) -> list[Labels]:
    return _nist(list(_fields(text, 5)), name)


def read_uem(text: str, name: str) -> list[Labels]:
    return tiers_of(
        Label(line, parse_time(fields[2], line), parse_time(fields[3], line), "", name, fields[0])
        for line, fields in _fields(text, 4)
    )


def read_kaldi_segments(text: str, name: str) -> list[Labels]:
    """Labelled by the utterances' ids."""
    return tiers_of(
        Label(line, parse_time(start, line), parse_time(end, line), utterance, "kaldi", recording)
        for line, (utterance, recording, start, end, *_) in _fields(text, 4)
    )


def read_supervisions(text: str, name: str) -> list[Labels]:
    """Lhotse supervisions as JSON lines, labelled by speaker."""
    labels: list[Label] = []
    for line, content in numbered_lines(text):
        try:
            item = json.loads(content)
            start, length = (parse_time(str(item[key]), line) for key in ("start", "duration"))
            speaker, recording = item.get("speaker"), str(item["recording_id"])
            channels = tuple(np.array(item.get("channel", ()), int).ravel().tolist())
        except (ValueError, KeyError, TypeError, RecursionError, OverflowError):
            kind = InputError if labels else NotLabels
            raise kind(f"line {line} is not a Lhotse supervision") from None
        label = UNNAMED_SPEAKER if speaker in (None, "") else str(speaker)
        labels.append(Label(line, start, end_of(start, length), label, name, recording, channels))
    return tiers_of(labels)


def _nist(lines: list[tuple[int, list[str]]], name: str) -> list[Labels]:
    """Each line has a recording, a channel, a start, a length and a label."""
    # NIST counts channels from 1 or from A, but Lhotse and others count from 0.
    first = 0 if any(fields[1] == "0" for _, fields in lines) else 1
    channels = {str(first + n): (n,) for n in range(MOST_CHANNELS)} | {"A": (0,), "B": (1,)}
    labels = []
    for line, (recording, channel, *times, text) in ((n, each[:5]) for n, each in lines):
        start, length = (parse_time(each, line) for each in times)
        where = recording, channels.get(channel.upper(), ())
        labels.append(Label(line, start, end_of(start, length), text, name, *where))
    return tiers_of(labels)


def _content(text: str) -> list[tuple[int, str]]:
    # In Audacity's files, a line that starts with a backslash holds a label's frequencies.
    return [each for each in numbered_lines(text) if not each[1].startswith((";;", "#", "\\"))]


def _fields(text: str, least: int) -> Iterator[tuple[int, list[str]]]:
    for line, content in _content(text):
        fields = content.split()
        _require(fields, least, line)
        yield line, fields


def _require(fields: list[str], least: int, line: int) -> None:
    if len(fields) < least:
        raise InputError(f"line {line} has too few fields: {len(fields)}")


def _timed(text: str, name: str) -> Iterator[Label]:
    lines = _content(text)
    if not any(_TWO_TIMES.match(content) for _, content in lines[:5]):
        raise NotLabels("its lines do not start with two times")
    for line, content in lines:
        fields = content.split(None, 2)
        _require(fields, 2, line)
        start, end = (parse_time(each, line) for each in fields[:2])
        yield Label(line, start, end, _unquoted("".join(fields[2:])), name)


def _unquoted(text: str) -> str:
    """Without the quotes that a spreadsheet puts around a cell. One alone is SAMPA's stress."""
    return text[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*"', text) else text


def _are_whole(labels: list[Label]) -> bool:
    return not np.any(np.array([(label.start, label.end) for label in labels]) % 1)


def _from_htk(label: Label) -> Label:
    text = "".join(label.text.split()[:1])  # Scores and higher levels may follow.
    return label._replace(start=label.start / _HTK_UNITS, end=label.end / _HTK_UNITS, text=text)


def _esps(text: str, name: str, header_lines: int) -> Iterator[Label]:
    """Each line has the end, a colour and the label."""
    start = 0.0
    for line, content in numbered_lines(text):
        if line > header_lines:
            fields = content.split(None, 2)
            end = parse_time(fields[0], line)
            yield Label(line, start, end, "".join(fields[2:]), name)
            start = end
