"""Jobs that look at audio files and report on them."""

import contextlib
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import ClassVar

from gfmdask.errors import AudioError
from gfmdask.io import audio
from gfmdask.io.corpus.entry import Entry
from gfmdask.io.store.plan import Recording
from gfmdask.pipeline.jobs.job import Job

_BYTES_A_JOB = 1 << 28  # A job reads at most this much of a shard, so that workers share it.
_USUAL_BYTES = 1 << 18  # A recording of unknown size is taken for eight seconds of WAV.


class Inspection(Job):
    """Gives for each recording a finding, or the AudioError that says why there is none."""

    phase: ClassVar[str]

    def run(self) -> list[tuple[str, object]]:
        with audio.keep_open():
            return [(recording.id, self._finding(recording)) for recording in self.recordings]

    def _finding(self, recording: Recording) -> object:
        try:
            with reading_audio():
                return self.examine(recording.entry)
        except AudioError as error:
            return AudioError(str(error))  # Without the traceback, which would travel too.

    @abstractmethod
    def examine(self, entry: Entry) -> object: ...


class SurveyJob(Inspection):
    phase = "Surveying"

    def examine(self, entry: Entry) -> audio.Survey:
        return audio.survey(entry, self.target.settings.audio)


class DigestJob(Inspection):
    phase = "Comparing"

    def examine(self, entry: Entry) -> str:
        return audio.digest(entry, self.target.settings.audio.sound_track_number)


class SplitJob(Inspection):
    phase = "Counting channels"

    def examine(self, entry: Entry) -> list[Entry]:
        return audio.split_channels(entry, self.target.settings.audio.sound_track_number)


def in_batches(recordings: Iterable[Recording], size: int) -> Iterator[list[Recording]]:
    """Batches of `size` recordings. One grows past that while they share a shard or a file."""
    batch: list[Recording] = []
    weight = 0
    for recording in recordings:
        is_shared = batch and _file(batch[-1].entry) == _file(recording.entry)
        if weight >= _BYTES_A_JOB or (len(batch) >= size and not is_shared):
            yield batch
            batch, weight = [], 0
        batch.append(recording)
        weight += _likely_bytes(recording.entry)
    if batch:
        yield batch


def _file(entry: Entry) -> str:
    return entry.sources[0].path if entry.sources else entry.id


def _likely_bytes(entry: Entry) -> int:
    member = entry.sources[0].member if entry.sources else None
    return member.size if member and member.size else _USUAL_BYTES


@contextlib.contextmanager
def reading_audio() -> Iterator[None]:
    """An OSError on audio fails one recording; on the store, it stops the run."""
    try:
        yield
    except OSError as error:
        raise AudioError(f"cannot be read: {error.strerror or error}") from error
