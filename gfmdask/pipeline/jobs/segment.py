"""Find one tier's segments in a partition's stored features."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from gfmdask.analysis.features.stream import Features
from gfmdask.analysis.tiers.segments import find_segments
from gfmdask.io.store import layout
from gfmdask.io.store.blocks import BlockCache, Window
from gfmdask.io.store.staging import Columns, RowStager
from gfmdask.pipeline.jobs.job import Job


@dataclass(eq=False)
class Segment(Job):
    partition: int
    tier: str

    @property
    def name(self) -> str:
        return f"segment_{self.tier}"

    def run(self) -> None:
        records = self.target.records(self.tier)
        stager = RowStager(self.target.objects, records, self.partition, self.target.check_run)
        counts: Counter[str] = Counter()
        for recording, rows in self._find():
            stager.add(rows)
            counts[recording] += len(rows["start"])
        stager.flush()
        records.write(str(self.partition), counts)

    def rehearse(self) -> None:
        for _ in self._find():
            pass

    def _find(self) -> Iterator[tuple[str, Columns]]:
        store, settings = self.target.objects.zarr(), self.target.settings
        specs = layout.frame_arrays("features", settings)
        caches = {spec.name: BlockCache(spec.open(store)) for spec in specs}
        for recording in self.recordings:
            span = recording.spans["feature"]
            arrays = {name: Window(cache, span.start, span.size) for name, cache in caches.items()}
            features = Features(arrays, recording.duration, recording.surveyed.rate)
            for rows in find_segments(features, self.tier, getattr(settings, self.tier)):
                yield recording.id, rows
