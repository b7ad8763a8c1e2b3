"""One recording of an open store."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gfmdask.errors import InputError
from gfmdask.io.store import shards
from gfmdask.io.store.blocks import Window

if TYPE_CHECKING:
    from gfmdask.io.store.plan import Recording
    from gfmdask.io.store.reader import StoreReader
    from gfmdask.stages.stage import Inputs


@dataclass(frozen=True)
class StoredRecording:
    """Its columns of `recordings`, by name, and its results. Only what is asked for is read."""

    reader: "StoreReader"
    place: int

    def __getitem__(self, name: str) -> Any:
        store, row = self.reader.locate(self.place)
        if f"recordings/{name}" in store.nodes:
            return store.column(name).item(row)
        return self.reader.column(name).item(self.place)

    def has(self, stage: str) -> bool:
        store, row = self.reader.locate(self.place)
        return bool(store.versions(stage)[row] > 0)

    def check_has(self, stage: str) -> None:
        if not self.has(stage):
            reason = self["message"] if self["status"] == "failed" else "no run has computed it yet"
            raise InputError(f"{self['recording']!r} has no {stage}: {reason}")

    def rows(self, stage: str, variable: str) -> Window:
        """Its frames or rows of one of a stage's variables, read as they are sliced."""
        self.check_has(stage)
        store, row = self.reader.locate(self.place)
        start, count = (int(each[row]) for each in store.extent(stage))
        start += shards.ROWS_A_STORE * self.reader.stores.index(store)
        return Window(self.reader.cache(stage, variable), start, count)

    def inputs(self, stage: str) -> "Inputs":
        """What a built-in stage reads, with the store's settings, so that it can be tried again."""
        from gfmdask.stages.registry import STAGES
        from gfmdask.stages.stage import Inputs, stages_read

        sections = dict(self.reader.settings)
        arrays, tiers, measures = dict[str, Any](), {}, dict[str, Any]()
        for name in stages_read(STAGES[stage].schema(sections.get(stage))):
            if (schema := self.reader.schemas.get(name)) is None:
                raise InputError(
                    f"{self.reader.url} does not hold what {stage} reads ({name}); add it with "
                    f"`gfmdask run --features --tiers {stage}`"
                )
            measures |= {each.name: self[each.name] for each in schema.measures}
            if schema.frames:
                arrays |= {
                    each.name: self.rows(name, each.name) for each in schema.frames.variables
                }
            if schema.tier:
                tiers[name] = {each: self.rows(name, each)[:] for each in schema.tier.flat_columns}
        facts = self["duration"], self["rate"]
        return Inputs(arrays, *facts, tiers, measures, sections, self["recording"])

    def planned(self) -> "Recording | None":
        """Its source and survey, by which its audio is read. A copy by xarray has no plan."""
        from gfmdask.io.store.ledger import load_plan

        store, _ = self.reader.locate(self.place)
        return load_plan(store.objects, self["recording"]).recordings.get(self["recording"])
