"""The arrays that each stage writes, and their blocks."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from gfmdask.analysis.features.stream import FEATURES, GRID, SIZES
from gfmdask.analysis.framing import Grid
from gfmdask.analysis.gfm.fit import GFM_VARIABLES
from gfmdask.analysis.schema import Variable
from gfmdask.analysis.spectra import POWER, frame_grid
from gfmdask.analysis.tiers.segments import BOUNDARY_VARIABLES, SEGMENT_VARIABLES, feature_count
from gfmdask.io.store.arrays import ArraySpec
from gfmdask.io.store.plan import Axis
from gfmdask.settings.model import Settings

FRAME_BLOCK = 16_384
ROW_BLOCK = 65_536
AXES: dict[str, Axis] = {"features": "feature", "spectrogram": "frame", "gfm": "frame"}
RECORDING_ID = Variable("recording", ("recording",), "T", "1", "The recording's id")


def grid(axis: Axis, settings: Settings) -> Grid:
    return GRID if axis == "feature" else frame_grid(settings.spectrogram)


def block_frames(axis: Axis, settings: Settings) -> int:
    """Longer windows get fewer frames, so that a block's power stays under 34 MB."""
    halvings = (settings.spectrogram.window // 1024).bit_length() if axis == "frame" else 0
    return FRAME_BLOCK >> halvings


def frame_arrays(stage: str, settings: Settings) -> list[ArraySpec]:
    block = block_frames(AXES[stage], settings)
    if stage == "spectrogram":
        return [ArraySpec(stage, POWER, (settings.spectrogram.window // 2 + 1,), block, parts=8)]
    if stage == "gfm":
        return _specs(stage, GFM_VARIABLES, {"component": settings.gfm.components}, block)
    return _specs(stage, FEATURES, SIZES, block)


def table_arrays(table: str, tier: str, settings: Settings) -> list[ArraySpec]:
    """The columns of `segments/<tier>` or `boundaries/<tier>`."""
    variables = SEGMENT_VARIABLES if table == "segments" else BOUNDARY_VARIABLES
    owner = replace(RECORDING_ID, dims=variables[0].dims[:1])
    sizes = {"feature": feature_count(tier, getattr(settings, tier))}
    return _specs(f"{table}/{tier}", [owner, *variables], sizes, ROW_BLOCK)


def groups(stage: str) -> list[str]:
    return [stage] if stage in AXES else [f"segments/{stage}", f"boundaries/{stage}"]


def _specs(
    group: str, variables: Iterable[Variable], sizes: Mapping[str, int], block: int
) -> list[ArraySpec]:
    return [
        ArraySpec(group, each, tuple(sizes[dim] for dim in each.dims[1:]), block)
        for each in variables
    ]
