"""Lhotse's recordings, and its cuts of one recording."""

from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gfmdask.errors import InputError
from gfmdask.io.corpus.columns import cells_of
from gfmdask.io.corpus.commands import source_of
from gfmdask.io.corpus.entry import Source
from gfmdask.io.corpus.manifest import ManifestRow
from gfmdask.io.corpus.parts import part_problem


class _AudioSource(BaseModel):
    type: str
    channels: list[int]
    source: str


class _Recording(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow")

    id: str = Field(min_length=1)
    sources: list[_AudioSource] = Field(min_length=1)
    channel_ids: list[int] | None = None
    transforms: list[dict[str, Any]] | None = None
    # The audio itself says these.
    sampling_rate: Any = None
    num_samples: Any = None
    duration: Any = None


class _Cut(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    id: str = Field(min_length=1)
    start: float = 0
    duration: float | None = None
    channel: int | list[int] | None = None
    recording: _Recording | None = None
    supervisions: list[dict[str, Any]] = []
    custom: dict[str, Any] | None = None


def lhotse_row(where: str, item: Any) -> ManifestRow:
    is_cut = isinstance(item, dict) and ("recording" in item or "Cut" in str(item.get("type")))
    try:
        if is_cut:
            return _cut_row(where, _Cut.model_validate(item))
        recording = _Recording.model_validate(item)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"{where} is not a Lhotse recording or cut, and has no audio_filepath as in NeMo "
            f"({'.'.join(map(str, fault['loc']))}: {fault['msg']})"
        ) from None
    others = dict(recording.model_extra or {})
    custom = others.pop("custom", None)
    cells = cells_of(others | (custom if isinstance(custom, dict) else {}))
    sources, problem = _sources(recording, recording.channel_ids)
    channels = _channel_ids(recording, recording.channel_ids)
    return ManifestRow(where, sources, recording.id, problem, cells, channel_ids=channels)


def _cut_row(where: str, cut: _Cut) -> ManifestRow:
    cells = _supervised(cut.supervisions) | cells_of(cut.custom or {})
    if (recording := cut.recording) is None:
        problem = "the cut is not of one recording: it is mixed or padded, or has only features"
        return ManifestRow(where, (), cut.id, problem, cells)
    whole = _channel_ids(recording, recording.channel_ids)
    wanted = [cut.channel] if isinstance(cut.channel, int) else cut.channel or list(whole)
    sources, problem = _sources(recording, wanted)
    channels = _channel_ids(recording, wanted)
    row = ManifestRow(
        where, sources, cut.id, problem, cells, source_id=recording.id, channel_ids=channels
    )
    row = replace(row, is_channel=len(channels) < len(whole))
    if cut.start == 0 and cut.duration in (None, recording.duration):
        return row
    problem = problem or part_problem(cut.start, cut.duration)
    return replace(row, problem=problem, offset=cut.start, duration=cut.duration)


def _supervised(supervisions: list[dict[str, Any]]) -> dict[str, str]:
    """All of their text, and each different speaker, language and gender."""
    cells = {}
    for key in ("text", "speaker", "language", "gender"):
        values = [str(each[key]) for each in supervisions if each.get(key) is not None]
        if values:
            cells[key] = " ".join(values if key == "text" else sorted(set(values)))
    return cells


def _channel_ids(recording: _Recording, wanted: list[int] | None) -> tuple[int, ...]:
    """In the order of the channels that `_sources` gives."""
    ids = (id_ for channels in sorted(s.channels for s in recording.sources) for id_ in channels)
    return tuple(id_ for id_ in ids if wanted is None or id_ in wanted)


def _sources(recording: _Recording, wanted: list[int] | None) -> tuple[tuple[Source, ...], str]:
    if any(each.get("name") != "Resample" for each in recording.transforms or ()):
        return (), "the manifest transforms the audio, so the file is not the recording"
    sources = []
    for each in sorted(recording.sources, key=lambda each: each.channels):
        kept = tuple(i for i, id_ in enumerate(each.channels) if wanted is None or id_ in wanted)
        if not kept:
            continue
        if each.type not in ("file", "url", "command"):
            return (), f"the audio is not in a file, but of the Lhotse type {each.type!r}"
        found, problem = source_of(each.source) if each.type == "command" else ((), "")
        if problem:
            return (), problem
        source = found[0] if found else Source(each.source)
        if source.channels is None and len(kept) < len(each.channels):
            source = replace(source, channels=kept)
        sources.append(source)
    return tuple(sources), "" if sources else "the manifest gives the recording no channel"
