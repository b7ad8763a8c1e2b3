"""Tables on a terminal. Rich's own take 0.7 s for a thousand rows, 75 times as long as these."""

from collections.abc import Iterable, Sequence

import click
from rich.cells import cell_len

from gfmdask.cli.display import plain


def echo_table(rows: Iterable[Sequence[str]], numeric: Sequence[bool], ruled: bool = False) -> None:
    """The first row is the header. The columns that are `numeric` are aligned to the right."""
    columns = []
    for texts, is_numeric in zip(zip(*rows, strict=True), numeric, strict=True):
        cells = [plain(text).replace("\n", r"\n") for text in texts]
        width, justify = max(map(cell_len, cells)), str.rjust if is_numeric else str.ljust
        if ruled:
            cells.insert(1, "-" * width)
        columns.append([justify(cell, width + len(cell) - cell_len(cell)) for cell in cells])
    click.echo("\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True)))
