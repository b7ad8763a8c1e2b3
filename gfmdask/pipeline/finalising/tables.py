"""Give a tier's rows their places in its tables, and make the jobs that write them there."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from gfmdask.io.store import layout
from gfmdask.io.store.blocks import Span, split
from gfmdask.io.store.plan import Plan, Recording, Result
from gfmdask.pipeline.jobs.job import Target
from gfmdask.pipeline.jobs.join import Join, RowRange


class TierLayout:
    """Places are proposed, then written by `jobs`, and only then put in the plan by `adopt`."""

    def __init__(self, plan: Plan, tier: str) -> None:
        self._plan, self._tier = plan, tier
        self._proposed: dict[str, Result] = {}

    def append(self, recordings: Iterable[Recording]) -> None:
        """Propose the end of the tables for those of these recordings that have no place there."""
        waiting = (
            each for each in self._holders(recordings) if self._result(each).segment_start < 0
        )
        self._propose(waiting, *self._plan.table_lengths(self._tier).values())

    def sort(self) -> None:
        """Propose the order of the frames, with no gaps, which depends on no run's history."""
        last = Span(self._plan.lengths["feature"], 0)
        holders = self._holders(self._plan.recordings.values())
        self._propose(sorted(holders, key=lambda each: each.spans.get("feature", last)), 0, 0)

    def withdraw(self) -> bool:
        """Take the rows that are to move out of the tables. Say whether there are any."""
        moving = [self._plan.recordings[name] for name in self._proposed]
        moving = [each for each in moving if self._result(each).segment_start >= 0]
        for recording in moving:
            self._plan.unjoin(recording, self._tier)
        return bool(moving)

    def jobs(self, target: Target, everything: bool = False) -> Iterator[Join]:
        """A job for each block that gets new rows, and for the last if it may hold old ones."""
        is_untidy = self._tier in self._plan.untidy
        if not (self._proposed or is_untidy or everything):
            return
        results = {
            each.id: self._result(each) for each in self._holders(self._plan.recordings.values())
        }
        results = {
            k: each for k, each in (results | self._proposed).items() if each.segment_start >= 0
        }
        for table in layout.table_arrays(self._plan.stages[self._tier]):
            spans = {name: rows_in(table, each) for name, each in results.items()}
            changed = spans.values() if everything else map(spans.__getitem__, self._proposed)
            numbers = {
                number
                for span in changed
                if span.size
                for number, _ in split(*span, layout.ROW_BLOCK)
            }
            if is_untidy and (length := max((each.stop for each in spans.values()), default=0)):
                numbers.add((length - 1) // layout.ROW_BLOCK)
            for ranges in _ranges(table, results, spans, numbers).values():
                yield Join(target, [], table, self._tier, sorted(ranges))

    def adopt(self) -> None:
        for name, result in self._proposed.items():
            self._plan.recordings[name].results[self._tier] = result

    def _propose(self, recordings: Iterable[Recording], segment: int, boundary: int) -> None:
        tier = self._plan.stages[self._tier].tier
        assert tier is not None
        for recording in recordings:
            result = self._result(recording)
            place = segment, boundary if tier.boundaries else -1
            if place != (result.segment_start, result.boundary_start):
                self._proposed[recording.id] = result._replace(
                    segment_start=place[0], boundary_start=place[1]
                )
            segment, boundary = segment + result.rows, boundary + max(result.rows - 1, 0)

    def _holders(self, recordings: Iterable[Recording]) -> Iterator[Recording]:
        return (each for each in recordings if each.has(self._tier))

    def _result(self, recording: Recording) -> Result:
        return recording.results[self._tier]


def rows_in(table: str, result: Result) -> Span:
    if table == "segments":
        return Span(result.segment_start, result.segment_start + result.rows)
    return Span(result.boundary_start, result.boundary_start + max(result.rows - 1, 0))


def _ranges(
    table: str, results: dict[str, Result], spans: dict[str, Span], numbers: set[int]
) -> dict[int, list[RowRange]]:
    """All the rows of these blocks, by block. A recording's first span has no boundary."""
    size, skipped, found = layout.ROW_BLOCK, int(table == "boundaries"), defaultdict(list)
    lowest = min(numbers, default=0) * size
    for name, span in spans.items() if numbers else ():
        for number, within in split(*span, size) if span.size and span.stop > lowest else ():
            if number in numbers:
                at, count = number * size + within.start, within.stop - within.start
                found[number].append(
                    RowRange(at, name, results[name].file, at - span.start + skipped, count)
                )
    return found
