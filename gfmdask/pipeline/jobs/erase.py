"""Erase the results that no recording owns any more."""

from dataclasses import dataclass

from gfmdask.analysis.schema import Axis
from gfmdask.io.store import layout
from gfmdask.io.store.blocks import Span
from gfmdask.io.store.plan import Recording
from gfmdask.io.store.staging import StagedRows, staged_key, staging
from gfmdask.pipeline.jobs.job import Job


@dataclass(eq=False)
class Erase(Job):
    """Blanks frames in one partition, whose blocks it then owns."""

    stage: str
    vacated: list[dict[Axis, Span]]
    neighbours: list[Recording]
    """The recordings that the partition now has."""

    def run(self) -> None:
        frames = self.target.schemas[self.stage].frames
        assert frames is not None
        kept = {each.spans[frames.axis] for each in self.neighbours if each.has(self.stage)}
        writer = self.target.writer(layout.frame_arrays(frames, self.target.settings), kept)
        for span in sorted(
            {each[frames.axis] for each in self.vacated if frames.axis in each} - kept
        ):
            writer.erase(span)
        writer.close()


@dataclass(eq=False)
class Prune(Job):
    """Leaves in a staged file only the rows of its `owners`."""

    tier: str
    file: int
    owners: list[str]

    def run(self) -> None:
        objects, schema = self.target.objects, self.target.schemas[self.tier]
        if not self.owners:
            self.target.check_run()
            objects.tidy_away(staged_key(schema, self.file))
            return
        old = StagedRows(objects, schema, self.file)
        if not old.holds_only(self.owners):
            with staging(objects, schema, self.file, self.target.check_run) as writer:
                for recording in sorted(self.owners, key=old.span):
                    writer.copy(old, recording)
