"""Cut spans out of the audio, as mono WAV files."""

import functools
import io
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import soundfile
import soxr
from scipy.io import wavfile

from gfmdask.analysis.framing import HIGHEST_RATE, LOWEST_RATE
from gfmdask.errors import AudioError, InputError, SettingsError
from gfmdask.io import audio
from gfmdask.io.escaping import as_path
from gfmdask.io.store.reader import StoreReader
from gfmdask.results.exports.folder import write_whole
from gfmdask.results.sound import Sound, sounds
from gfmdask.results.spans import channels_of
from gfmdask.results.working import in_order

LONGEST_CLIP = 1800  # Seconds. A clip is held in memory.
TASK_SECONDS = 600  # Short recordings share a task until their clips last this long.


class Clip(NamedTuple):
    name: str
    """A relative path with no suffix: the id, and the start and end in milliseconds."""
    sound: Sound
    first: int
    stop: int
    """Both count the recording's own samples."""
    channel: int
    """From 1; 0 is the mix that was analysed."""
    rate: int

    @property
    def recording(self) -> str:
        return self.sound.entry.id

    @property
    def start(self) -> float:
        return self.first / self.sound.survey.rate

    @property
    def samples(self) -> int:
        """In its file."""
        return max(1, round((self.stop - self.first) * self.rate / self.sound.survey.rate))

    @property
    def duration(self) -> float:
        return self.samples / self.rate


def plan_clips(reader: StoreReader, spans: pa.Table, rate: int | None = None) -> list[Clip]:
    """A clip for each span, at `rate` or the audio's own. Spans of the same samples share one.

    A column `channel` chooses one of the recording's channels, counted from 1.
    """
    if rate is not None and not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise SettingsError(f"--rate must be from {LOWEST_RATE} to {HIGHEST_RATE} Hz")
    ids, starts, ends = (spans[name].to_pylist() for name in ("recording", "start", "end"))
    channels = channels_of(spans).tolist()
    known, clips = sounds(reader, set(ids)), []
    alike: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for id_, start, end, channel in zip(ids, starts, ends, channels, strict=True):
        if (sound := known.get(id_)) is None:
            raise InputError(f"{reader.url} does not know where the audio of {id_!r} is")
        _check_span(sound, start, end, channel)
        first, stop = cut = sound.sample_range(start, end)
        times = (f"{round(1000 * sample / sound.survey.rate):08}" for sample in cut)
        name = f"{id_}_{'-'.join(times)}" + (f"_ch{channel}" if channel else "")
        if cut not in alike[name]:
            alike[name].append(cut)
        if number := alike[name].index(cut):  # Spans may differ by less than a millisecond.
            name += f"_{number + 1}"
        clips.append(Clip(as_path(name), sound, first, stop, channel, rate or sound.survey.rate))
    return clips


def _check_span(sound: Sound, start: float, end: float, channel: int) -> None:
    first, stop = sound.sample_range(start, end)
    if stop - first > LONGEST_CLIP * sound.survey.rate:
        raise InputError(
            f"{sound.entry.id!r} from {start:g} to {end:g} s is over the limit of "
            f"{LONGEST_CLIP // 60} minutes for a clip"
        )
    if channel not in range(sound.survey.channels + 1):
        raise InputError(f"{sound.entry.id!r} has no channel {channel!r}; they count from 1")


def write_clips(clips: list[Clip], folder: Path, client: Any = None) -> None:
    """Write each as `name`.wav, over any file of that name. Each source is decoded once.

    The workers of `client` must see the folder under the same path.
    """
    for name in in_order(functools.partial(_write, folder.absolute()), tasks(clips), client):
        if not os.path.exists(f"{folder}/{name}.wav"):
            raise InputError(f"the cluster's workers do not share the folder {folder}")


def tasks(clips: list[Clip], least: float = TASK_SECONDS) -> Iterator[list[Clip]]:
    """The distinct clips, in lists of whole recordings, in the order in which they are stored."""
    distinct = {clip.name: clip for clip in clips}.values()
    task: list[Clip] = []
    seconds = 0.0
    for clip in sorted(distinct, key=lambda clip: (clip.sound.stored_at, clip.first)):
        if seconds > least and clip.recording != task[-1].recording:
            yield task
            task, seconds = [], 0.0
        task.append(clip)
        seconds += clip.duration
    if task:
        yield task


def wav_files(task: list[Clip]) -> Iterator[tuple[Clip, bytes]]:
    """Each clip of one of `tasks`, with the bytes of its file."""
    by_recording = defaultdict(list)
    for clip in task:
        by_recording[clip.recording].append(clip)
    with audio.keep_open():
        for recording, clips in by_recording.items():
            sound = clips[0].sound
            try:
                cuts = sound.cut((clip.first, clip.stop) for clip in clips)
                for samples, clip in zip(cuts, clips, strict=True):
                    yield clip, _wav(sound.mono(samples, clip.channel), clip)
            except AudioError as error:
                raise AudioError(f"no clip can be cut from {recording!r}: {error}") from None


def _write(folder: Path, task: list[Clip]) -> str:
    for clip, content in wav_files(task):
        write_whole(folder / f"{clip.name}.wav", content)
    return task[-1].name


def _wav(samples: np.ndarray, clip: Clip) -> bytes:
    """In 16 bits if they hold the samples exactly, else in 24, or as floats if that would clip."""
    if clip.rate != clip.sound.survey.rate:
        padded = np.pad(samples, (0, clip.sound.survey.rate // clip.rate + 2))
        samples = soxr.resample(padded, clip.sound.survey.rate, clip.rate)[: clip.samples]
    file = io.BytesIO()
    if not -1 <= samples.min() <= samples.max() <= 1 - 2**-23:
        wavfile.write(file, clip.rate, samples)  # libsndfile would add the time of day.
    else:
        whole = (samples * 2**23).round().astype(np.int32) << 8
        kind = "PCM_24" if (whole & 0xFFFF).any() else "PCM_16"
        soundfile.write(file, whole, clip.rate, kind, format="WAV")
    return file.getvalue()
