"""Compute stages for the recordings of one partition."""

import contextlib
import functools
import logging
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gfmdask.errors import AudioError, GfmdaskError, StoreError
from gfmdask.io import audio
from gfmdask.io.store.blocks import Span
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.plan import Recording, Result
from gfmdask.pipeline.jobs.inspect import reading_audio
from gfmdask.pipeline.jobs.job import Job
from gfmdask.pipeline.jobs.output import Output, WrongLengthError
from gfmdask.pipeline.jobs.stored import Stored
from gfmdask.stages.batches import Streams
from gfmdask.stages.stage import Inputs, stages_read

LONGEST_ERROR = 500  # Characters. The worker's log has the whole of it.
FAILURES = logging.getLogger("distributed.worker")  # The dashboard shows this log.

Results = dict[str, dict[str, Result]]
"""By stage, and then by id."""


@dataclass(eq=False)
class Analyse(Job):
    """`recordings` are all the partition's, since the job keeps what it does not compute."""

    partition: int
    wanted: dict[str, frozenset[str]]
    """The ids for which each stage is to be computed. Each comes after those that it reads."""
    part: Span | None = None
    """For a framewise stage: the whole blocks that are this job's."""

    @property
    def name(self) -> str:
        first, *others = self.wanted
        if len(self._streamed()) == len(self.wanted):
            return "ingest"
        if others:
            return "analyse"
        stage = None if first in self.target.own_code else self.target.stage(first)
        is_tier = self.target.schemas[first].tier
        return (stage and stage.task) or (f"segment_{first}" if is_tier else first)

    @property
    def priority(self) -> int:
        """Partitions are shown in order, so they had best end in order."""
        return -1 - self.partition

    def run(self) -> Results:
        return self._analyse(self.target.unstored)

    def rehearse(self) -> None:
        self._analyse(self.wanted.keys())

    def _analyse(self, unstored: Collection[str]) -> Results:
        """Stages that are not to be stored go to a scratch folder, from which others read them."""
        self._results: Results = {name: {} for name in self.wanted}
        self._unstored = unstored
        with tempfile.TemporaryDirectory(prefix="gfmdask-") as folder, audio.keep_open():
            self._scratch = Objects(folder)
            streamed = self._streamed()
            self._ingest(streamed)
            for name in self.wanted:
                if name not in streamed:
                    self._compute(name)
        return interned(
            {name: each for name, each in self._results.items() if name not in unstored}
        )

    def _streamed(self) -> list[str]:
        built_in = (name for name in self.wanted if name not in self.target.own_code)
        return [name for name in built_in if self.target.stage(name).stream]

    def _ingest(self, stages: list[str]) -> None:
        """Decode each recording once, for all the stages that stream it."""
        with contextlib.ExitStack() as stack:
            outputs = {name: stack.enter_context(self._output(name)) for name in stages}
            for recording in self.recordings:
                due = {
                    name: each for name, each in outputs.items() if self._is_due(name, recording)
                }
                for name in outputs.keys() - due.keys():
                    outputs[name].keep(recording)
                if due:
                    self._stream(recording, due)

    def _stream(self, recording: Recording, outputs: dict[str, Output]) -> None:
        sections, errors = dict(self.target.sections), {}
        for name, output in outputs.items():
            output.begin(self._frames(name, recording))
            try:
                sections[name] = self._section(name, recording)
            except GfmdaskError as error:
                errors[name] = self._explained(name, recording, error)
        stages = [self.target.stage(name) for name in outputs if name not in errors]
        streams = Streams(stages, self.target.schemas, sections, recording.surveyed.rate)
        for mixed, channels, last in decoded(recording):
            for name, batch in streams.feed(mixed, channels, last=last):
                outputs[name].add(batch)
        errors |= {name: self._explained(name, recording, e) for name, e in streams.errors.items()}
        for name, output in outputs.items():
            self._results[name][recording.id] = output.end(recording, errors.get(name, ""))

    def _compute(self, name: str) -> None:
        stored, scratch = (
            Stored(self.target, each) for each in (self.target.objects, self._scratch)
        )
        with self._output(name) as output:
            for recording in self.recordings:
                if not self._is_due(name, recording):
                    output.keep(recording)
                    continue
                output.begin(self._frames(name, recording))
                error = self._failed_input(name, recording) or self._feed(
                    name, recording, self._inputs(name, recording, stored, scratch), output
                )
                self._results[name][recording.id] = output.end(recording, error)

    def _feed(self, name: str, recording: Recording, inputs: Inputs, output: Output) -> str:
        """Write a stage's batches, and give its error, if any. The store's errors stop the job."""
        writing = False
        try:
            compute = self.target.stage(name).compute
            assert compute is not None
            for batch in compute(inputs, self._section(name, recording)):
                writing = True
                output.add(batch)
                writing = False
        except (StoreError, AudioError):
            raise
        except (Exception, SystemExit) as error:
            if writing and not isinstance(error, WrongLengthError):
                raise
            return self._explained(name, recording, error)
        return ""

    def _inputs(self, name: str, recording: Recording, stored: Stored, scratch: Stored) -> Inputs:
        arrays, tiers, measures = dict[str, Any](), {}, dict[str, Any]()
        for each in stages_read(self.target.schemas[name]):
            schema, result = self.target.schemas[each], self._result(each, recording)
            source = scratch if each in self._unstored and self._is_due(each, recording) else stored
            measures |= result.measures or {}
            if (frames := self._frames(each, recording)) is not None:
                arrays |= source.frames(each, frames)
            if schema.tier:
                tiers[each] = source.rows(each, recording.id, result)
        facts = recording.duration, recording.surveyed.rate
        samples = functools.partial(_mixed, recording)
        return Inputs(arrays, *facts, tiers, measures, self.target.sections, recording.id, samples)

    def _section(self, name: str, recording: Recording) -> Any:
        section = self.target.sections.get(name)
        if name in self.target.own_code:
            return section
        return self.target.stage(name).for_recording(section, recording.entry.extras)

    def _output(self, name: str) -> Output:
        if name in self._unstored:
            return Output(self.target, name, self.partition, [], self._scratch)
        kept = [each for each in self.recordings if each.has(name) and not self._is_due(name, each)]
        return Output(self.target, name, self.partition, kept, None)

    def _is_due(self, name: str, recording: Recording) -> bool:
        return recording.id in self.wanted.get(name, ())

    def _frames(self, name: str, recording: Recording) -> Span | None:
        if (frames := self.target.schemas[name].frames) is None:
            return None
        span = recording.spans[frames.axis]
        return span.within(self.part or span)

    def _result(self, name: str, recording: Recording) -> Result:
        return self._results.get(name, {}).get(recording.id) or recording.results[name]

    def _failed_input(self, name: str, recording: Recording) -> str:
        """A stage fails for the same reason as one that it reads."""
        errors = (
            self._result(each, recording).error for each in stages_read(self.target.schemas[name])
        )
        return next(filter(None, errors), "")

    def _explained(self, name: str, recording: Recording, error: BaseException) -> str:
        FAILURES.error("%s failed on %r", name, recording.id, exc_info=error)
        text = str(error) if isinstance(error, GfmdaskError) else f"{type(error).__name__}: {error}"
        return text.encode(errors="replace").decode()[:LONGEST_ERROR]


def interned(results: Results) -> Results:
    """Equal results become one object, which saves memory in the message and on the client."""
    seen: dict[Result, Result] = {}
    return {
        stage: {
            key: each if each.measures else seen.setdefault(each, each)
            for key, each in found.items()
        }
        for stage, found in results.items()
    }


def decoded(recording: Recording) -> Iterator[tuple[np.ndarray, np.ndarray, bool]]:
    """Each piece of the audio: mixed, by channel, and whether it is the last."""
    survey = recording.surveyed
    left = survey.samples
    with reading_audio():
        for channels in audio.decode_channels(recording.entry, survey):
            left -= len(channels)
            yield audio.mix(channels, survey.weights), channels, left == 0


def _mixed(recording: Recording) -> Iterator[np.ndarray]:
    return (mixed.copy() for mixed, _, _ in decoded(recording))
