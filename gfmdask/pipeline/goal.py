"""What a run is to compute, and with which settings, given what the store holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gfmdask.errors import StoreError
from gfmdask.io.store.plan import Plan
from gfmdask.io.store.writer import StoreWriter
from gfmdask.pipeline.placement import lay_out_again
from gfmdask.settings.model import FROM_AUDIO, STAGES, Outputs, Settings


@dataclass(frozen=True)
class Goal:
    settings: Settings
    stages: list[str]
    discarded: list[str]
    """Stages whose present results must go."""
    added: list[str]
    """Stages to compute for every recording, old or new."""

    @property
    def needs_all_audio(self) -> bool:
        return not FROM_AUDIO.isdisjoint(self.added)

    def apply(self, plan: Plan) -> None:
        plan.settings, plan.stages, plan.discarded = self.settings, self.stages, self.discarded
        if "spectrogram" in self.added:
            lay_out_again(plan, "frame")
        if self.added:
            plan.withhold()
        for recording in plan.recordings.values():
            for stage in self.discarded:
                recording.rows.pop(stage, None)


def decide(
    store: StoreWriter, changes: Mapping[str, Any], outputs: Outputs, overwrite: bool
) -> Goal:
    plan = store.plan
    settings = plan.settings.updated(changes)
    # A stage that was planned but has no results yet can be changed or dropped freely.
    begun = [stage for stage in plan.stages if store.records(stage).done()]
    stages = _stages(plan.stages, begun, outputs)
    conflicts = {
        stage: _differences(plan.settings, settings, STAGES[stage])
        if stage in stages
        else ["it has a spectrogram, and this run is to keep none"]
        for stage in plan.stages
    }
    discarded = [stage for stage in plan.stages if conflicts[stage]]
    if not overwrite and (lost := [stage for stage in discarded if stage in begun]):
        reasons = dict.fromkeys(reason for stage in lost for reason in conflicts[stage])
        raise StoreError(
            f"the settings conflict with the store's: {'; '.join(reasons)}. "
            f"With --overwrite, these would be replaced: {', '.join(lost)}."
        )
    added = [stage for stage in stages if stage in discarded or stage not in plan.stages]
    return Goal(settings, stages, discarded, added)


def _stages(planned: list[str], begun: list[str], outputs: Outputs) -> list[str]:
    spectrogram = outputs.spectrogram
    if spectrogram is None:
        spectrogram = bool(outputs.gfm) or "spectrogram" in planned or not planned
    wanted = {"features", *begun, *outputs.tiers}
    if not spectrogram:
        wanted -= {"spectrogram", "gfm"}
    else:
        wanted |= {"spectrogram"} if outputs.gfm is False else {"spectrogram", "gfm"}
    return [stage for stage in STAGES if stage in wanted]


def _differences(old: Settings, new: Settings, sections: tuple[str, ...]) -> list[str]:
    return [
        f"{section}.{key} is {value!r} there and {wanted!r} here"
        for section in sections
        for key, value in getattr(old, section)
        if (wanted := getattr(getattr(new, section), key)) != value
    ]
