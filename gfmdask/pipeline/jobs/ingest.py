"""Decode a partition's audio, and write its features and spectrogram."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from gfmdask.analysis.features.stream import FeatureStream
from gfmdask.analysis.framing import Framer
from gfmdask.analysis.spectra import POWER, excerpt_power, frame_grid
from gfmdask.io import audio
from gfmdask.io.store import layout
from gfmdask.io.store.plan import Recording
from gfmdask.pipeline.jobs.inspect import reading_audio
from gfmdask.pipeline.jobs.job import Job

Frames = dict[str, np.ndarray]


@dataclass(eq=False)
class Ingest(Job):
    partition: int
    stages: list[str]

    def run(self) -> None:
        settings = self.target.settings
        writers = {
            stage: self.target.writer(layout.frame_arrays(stage, settings)) for stage in self.stages
        }
        for recording in self.recordings:
            at = {stage: recording.spans[layout.AXES[stage]].start for stage in self.stages}
            for stage, frames in self._analyse(recording):
                at[stage] = writers[stage].write(at[stage], frames)
        for stage, writer in writers.items():
            writer.flush()
            self.target.records(stage).write(str(self.partition))

    def rehearse(self) -> None:
        for recording in self.recordings:
            for _ in self._analyse(recording):
                pass

    def _analyse(self, recording: Recording) -> Iterator[tuple[str, Frames]]:
        feeds = {stage: self._feed(stage, recording.surveyed.rate) for stage in self.stages}
        for samples, last in _pieces(recording):
            for stage, feed in feeds.items():
                for frames in feed(samples, last=last):
                    yield stage, frames

    def _feed(self, stage: str, rate: int) -> Callable[..., Iterator[Frames]]:
        if stage == "features":
            return FeatureStream(rate).feed
        settings = self.target.settings.spectrogram
        framer = Framer(frame_grid(settings), rate)
        return lambda samples, last: (
            {POWER.name: excerpt_power(excerpt, settings)}
            for excerpt in framer.feed(samples, last=last)
        )


def _pieces(recording: Recording) -> Iterator[tuple[np.ndarray, bool]]:
    """Each piece of the audio, and whether it is the last."""
    left = recording.surveyed.samples
    with reading_audio():
        for samples in filter(len, audio.decode(recording.entry, recording.surveyed)):
            left -= len(samples)
            yield samples, left == 0
