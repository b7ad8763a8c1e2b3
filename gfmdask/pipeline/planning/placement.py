"""Give recordings their frames. The layout depends on their order and lengths alone."""

from collections.abc import Iterable, Iterator

from gfmdask.analysis.schema import Axis
from gfmdask.io.store import layout
from gfmdask.io.store.blocks import Span
from gfmdask.io.store.plan import Plan, Recording

PARTITION_FRAMES = 4 * layout.FRAME_BLOCK  # Eleven minutes of audio: a task of a second or two.


def place(plan: Plan) -> None:
    """Append the surveyed recordings that have no place yet, in new partitions."""
    waiting = (each for each in plan.pending() if each.survey and each.partition is None)
    for partition in _partitions(plan, waiting):
        for recording in partition:
            recording.partition = plan.partition_count
        plan.partition_count += 1
        for axis in plan.lengths:
            _append(plan, partition, axis)


def lay_out_again(plan: Plan, axis: Axis) -> None:
    """Start an axis afresh, for settings that give other frames."""
    plan.lengths[axis] = 0
    plan.vacated = [
        (number, {k: v for k, v in spans.items() if k != axis}) for number, spans in plan.vacated
    ]
    for partition in plan.partitions().values():
        _append(plan, partition, axis)


def _partitions(plan: Plan, recordings: Iterable[Recording]) -> Iterator[list[Recording]]:
    grid = layout.grid("feature", plan.settings)
    partition: list[Recording] = []
    filled = 0
    for recording in recordings:
        frames = grid.count(recording.surveyed.samples, recording.surveyed.rate)
        if partition and filled + frames > PARTITION_FRAMES:
            yield partition
            partition, filled = [], 0
        partition.append(recording)
        filled += frames
    if partition:
        yield partition


def _append(plan: Plan, partition: list[Recording], axis: Axis) -> None:
    """A partition starts on a block's edge, so no two tasks write one object."""
    grid, block = layout.grid(axis, plan.settings), layout.block_frames(axis, plan.settings)
    stop = -(-plan.lengths[axis] // block) * block
    for recording in partition:
        start, stop = stop, stop + grid.count(recording.surveyed.samples, recording.surveyed.rate)
        recording.spans[axis] = Span(start, stop)
    plan.lengths[axis] = stop
