"""The label formats that have a label on each line and no header."""

import json
import re
from collections.abc import Iterator

import numpy as np

from gfmdask.errors import InputError
from gfmdask.io.references.track import Label, NotLabels, Track, parse_time, track_of, tracks_of
from gfmdask.io.text import numbered_lines

_TWO_TIMES = re.compile(r'("?-?[\d.,]+([eE][-+]?\d+)?"?(\s+|$)){2}')
_ESPS_HEADER_END = re.compile(r"^#[ \t]*\n(?=\s*\d*\.\d+\s+-?\d+\s)", re.MULTILINE)
_HTK_UNITS = 1e7
_HTS_PHONE = re.compile(r"[^^]+\^[^-]+-([^+]+)\+")
_LATER_STATE = re.compile(r".*\[[3-9]\]")


def read_timit(text: str, name: str) -> list[Track]:
    """.phn and .wrd: start and end in samples."""
    labels = list(_timed(text, name))
    return tracks_of(labels, in_samples=_are_whole(labels))


def read_lab(text: str, name: str) -> list[Track]:
    """.lab: ESPS, HTK and HTS in units of 100 ns, or start and end in seconds."""
    if header := _ESPS_HEADER_END.search(text, 0, 4096):
        return tracks_of(_esps(text, name, text.count("\n", 0, header.end())))
    labels = list(_timed(text, name))
    if _are_whole(labels) and max(label.end for label in labels) >= _HTK_UNITS / 100:
        labels = list(_from_htk(labels))
    return tracks_of(labels)


def read_audacity(text: str, name: str) -> list[Track]:
    """.txt: start and end in seconds, between tabs."""
    if re.fullmatch(r"\s*\d+ \d+ \S+ .*\s*", text):
        raise NotLabels("it is a transcript")  # TIMIT has one beside each recording.
    return tracks_of(_timed(text, name))


def read_rttm(text: str, name: str) -> list[Track]:
    labels = []
    for line, fields in _fields(text, 2):
        if fields[0].upper() == "SPEAKER":
            _require(fields, 8, line)
            start, length = (parse_time(each, line) for each in fields[3:5])
            labels.append(Label(line, start, start + length, fields[7], name, fields[1]))
        elif not re.fullmatch(r"[A-Z/_-]+", fields[0]):
            raise InputError(f"line {line} does not start with an RTTM type, such as SPEAKER")
    return tracks_of(labels) or [track_of(name, "", [])]  # Nobody speaks.


def read_uem(text: str, name: str) -> list[Track]:
    return tracks_of(
        Label(line, parse_time(fields[2], line), parse_time(fields[3], line), "", name, fields[0])
        for line, fields in _fields(text, 4)
    )


def read_ctm(text: str, name: str) -> list[Track]:
    labels = []
    for line, fields in _fields(text, 5):
        start, length = (parse_time(each, line) for each in fields[2:4])
        labels.append(Label(line, start, start + length, fields[4], name, fields[0]))
    return tracks_of(labels)


def read_supervisions(text: str, name: str) -> list[Track]:
    """Lhotse supervisions as JSON lines, labelled by speaker."""
    labels: list[Label] = []
    for line, content in numbered_lines(text):
        try:
            item = json.loads(content)
            start, length = (parse_time(str(item[key]), line) for key in ("start", "duration"))
            speaker, recording = str(item.get("speaker") or "speech"), str(item["recording_id"])
        except (ValueError, KeyError, TypeError, RecursionError):
            kind = InputError if labels else NotLabels
            raise kind(f"line {line} is not a Lhotse supervision") from None
        labels.append(Label(line, start, start + length, speaker, name, recording))
    return tracks_of(labels)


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
        yield Label(line, start, end, "".join(fields[2:]).strip('"'), name)


def _are_whole(labels: list[Label]) -> bool:
    return not np.any(np.array([(label.start, label.end) for label in labels]) % 1)


def _from_htk(labels: list[Label]) -> Iterator[Label]:
    """Phones in seconds, also from labels that give each phone's context and states."""
    phones: list[Label] = []
    for label in labels:
        text = "".join(label.text.split()[:1])  # Scores and higher levels may follow.
        if phones and _LATER_STATE.fullmatch(text):
            phones[-1] = phones[-1]._replace(end=label.end)
        else:
            in_context = _HTS_PHONE.match(text)
            phones.append(label._replace(text=in_context[1] if in_context else text))
    return (
        each._replace(start=each.start / _HTK_UNITS, end=each.end / _HTK_UNITS) for each in phones
    )


def _esps(text: str, name: str, header_lines: int) -> Iterator[Label]:
    """Each line has the end, a colour and the label."""
    start = 0.0
    for line, content in numbered_lines(text):
        if line > header_lines:
            fields = content.split(None, 2)
            end = parse_time(fields[0], line)
            yield Label(line, start, end, "".join(fields[2:]), name)
            start = end
