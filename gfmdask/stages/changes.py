"""The tiers `phones` and `changes`, which are two settings of one segmenter."""

from dataclasses import replace

from gfmdask.analysis.schema import Tier
from gfmdask.analysis.segmenting.descriptions import BOUNDARY_COLUMNS, GGD_COLUMNS
from gfmdask.analysis.tiers.changes import change_curve, find_changes
from gfmdask.settings.tiers import ChangeSettings, PhoneSettings
from gfmdask.stages.stage import Stage

PHONES = Stage(
    name="phones",
    version=1,
    reads=lambda settings: ("bands" if settings.features == "bands" else "mel",),
    settings=PhoneSettings,
    tier=lambda settings: Tier(
        GGD_COLUMNS, {"feature": settings.count}, BOUNDARY_COLUMNS, labelled=False
    ),
    compute=find_changes,
    rows_a_second=12,
    curve=change_curve,
)
CHANGES = replace(
    PHONES, name="changes", settings=ChangeSettings, core_seconds=0.5, rows_a_second=0.2
)
