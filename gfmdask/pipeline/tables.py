"""Lay out a tier's tables, and make the jobs that write the rows that have moved."""

from collections import defaultdict
from collections.abc import Iterator

from gfmdask.io.store import layout
from gfmdask.io.store.blocks import split
from gfmdask.io.store.plan import Rows
from gfmdask.io.store.publish import table_lengths
from gfmdask.io.store.writer import StoreWriter
from gfmdask.pipeline.jobs.job import Target
from gfmdask.pipeline.jobs.join import Join, Stretch


class TableLayout:
    """The rows of every recording that has a place, in the order of their frames."""

    def __init__(self, store: StoreWriter, tier: str) -> None:
        self._plan, self._tier = store.plan, tier
        self._target = Target.of(store)
        self._staged: list[Stretch] = []
        self._rows: dict[str, Rows] = {}
        records, row = store.records(tier), 0
        for number, recordings in store.plan.partitions().items():
            placed, start = {each.id for each in recordings}, 0
            for name, count in records.read(str(number)).items():
                if name in placed:  # Others were redone in a later partition.
                    self._staged.append(Stretch(name, number, start, start + count))
                    self._rows[name] = Rows(row, row - len(self._rows), count)
                    row += count
                start += count

    def withdraw(self) -> int:
        """Hide the first recording whose rows are to move, and all after it. Say how many."""
        moving, hidden = False, 0
        for name, rows in self._rows.items():
            recording = self._plan.recordings[name]
            moving = moving or recording.rows.get(self._tier) != rows
            if moving:
                hidden += recording.rows.pop(self._tier, None) is not None
                recording.status = "pending"
        return hidden

    def jobs(self) -> Iterator[Join]:
        if all(self._tier in self._plan.recordings[name].rows for name in self._rows):
            return
        for table, kept in table_lengths(self._plan, self._tier).items():
            pieces = self._pieces(skipped=int(table == "boundaries"), kept=kept)
            for first_row, stretches in pieces.items():
                yield Join(self._target, [], table, self._tier, first_row, stretches)

    def adopt(self) -> None:
        for name, rows in self._rows.items():
            self._plan.recordings[name].rows[self._tier] = rows

    def _pieces(self, skipped: int, kept: int) -> dict[int, list[Stretch]]:
        """By block, all rows from that of row `kept` on, less each recording's first `skipped`."""
        pieces, size, row = defaultdict(list), layout.ROW_BLOCK, 0
        first_row = kept - kept % size
        for stretch in self._staged:
            count = stretch.stop - stretch.start - skipped
            if count and row + count > first_row:
                for number, within in split(max(row, first_row), row + count, size):
                    shift = stretch.start + skipped + number * size - row
                    piece = stretch._replace(start=within.start + shift, stop=within.stop + shift)
                    pieces[number * size].append(piece)
            row += count
        return pieces
