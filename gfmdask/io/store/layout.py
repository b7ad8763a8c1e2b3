"""The arrays that follow from a stage's schema, and their blocks."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from gfmdask.analysis.features.stream import GRID
from gfmdask.analysis.framing import Grid
from gfmdask.analysis.schema import BOUNDARY_TIME, SPAN_COLUMNS, Axis, Frames, Schema, Variable
from gfmdask.analysis.spectra import frame_grid
from gfmdask.io.store.arrays import ArraySpec
from gfmdask.stages.settings import Settings

# The frames of an array, and the rows of a table, in one stored object. The format fixes both.
FRAME_BLOCK = 16_384
ROW_BLOCK = 65_536
RECORDING_ID = Variable("recording", ("recording",), "T", "1", "The recording's id")


def grid(axis: Axis, settings: Settings) -> Grid:
    return GRID if axis == "feature" else frame_grid(settings.spectrogram)


def block_frames(axis: Axis, settings: Settings) -> int:
    """Longer windows get fewer frames, so that a block's power stays under 34 MB."""
    halvings = (settings.spectrogram.window // 1024).bit_length() if axis == "frame" else 0
    return FRAME_BLOCK >> halvings


def frame_arrays(frames: Frames, settings: Settings) -> list[ArraySpec]:
    block = block_frames(frames.axis, settings)
    return _specs(frames.group, frames.variables, frames.sizes, block, frames.parts)


def table_arrays(schema: Schema) -> dict[str, list[ArraySpec]]:
    """The columns of a tier's `segments` and, if it has them, its `boundaries`."""
    if (tier := schema.tier) is None:
        return {}
    tables = {"segments": (*SPAN_COLUMNS, *tier.columns)}
    if tier.boundaries:
        tables["boundaries"] = (BOUNDARY_TIME, *tier.boundaries)
    return {
        table: _specs(
            f"{table}/{schema.key}",
            [replace(RECORDING_ID, dims=variables[0].dims), *variables],
            tier.sizes,
            ROW_BLOCK,
        )
        for table, variables in tables.items()
    }


def stage_arrays(schema: Schema, settings: Settings) -> list[ArraySpec]:
    """All of a stage's arrays outside `recordings`."""
    if schema.frames:
        return frame_arrays(schema.frames, settings)
    return [spec for specs in table_arrays(schema).values() for spec in specs]


def _specs(
    group: str, variables: Iterable[Variable], sizes: Mapping[str, int], block: int, parts: int = 1
) -> list[ArraySpec]:
    return [
        ArraySpec(group, each, tuple(sizes[dim] for dim in each.dims[1:]), block, parts)
        for each in variables
    ]
