"""Jobs that look at audio files and report on them."""

import contextlib
from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from gfmdask.errors import AudioError
from gfmdask.io import audio
from gfmdask.io.corpus.entry import Entry
from gfmdask.io.store.plan import Recording
from gfmdask.pipeline.jobs.job import Job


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


class Survey(Inspection):
    phase = "Surveying"

    def examine(self, entry: Entry) -> audio.Survey:
        return audio.survey(entry, self.target.settings.audio)


class Digest(Inspection):
    phase = "Comparing"

    def examine(self, entry: Entry) -> str:
        return audio.digest(entry)


class Split(Inspection):
    phase = "Counting channels"

    def examine(self, entry: Entry) -> list[Entry]:
        return audio.split_channels(entry)


@contextlib.contextmanager
def reading_audio() -> Iterator[None]:
    """An OSError on audio fails one recording; on the store, it stops the run."""
    try:
        yield
    except OSError as error:
        raise AudioError(f"cannot be read: {error.strerror or error}") from error
