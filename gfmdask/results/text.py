"""Lines of text from columns, a whole batch at a time."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def lines(*parts: str | pa.Array | np.ndarray) -> pa.Buffer:
    r"""A line for each row, of its parts end to end. Numbers keep every digit that they need.

    >>> lines("at ", np.array([0.1, 2]), " s").to_pybytes()
    b'at 0.1 s\nat 2 s\n'
    """
    texts = [part if isinstance(part, str) else as_text(part) for part in parts]
    joined = pc.binary_join_element_wise(*texts, "\n", "", null_handling="replace")
    size = pc.sum(pc.binary_length(joined), min_count=0).as_py()
    return joined.buffers()[2][:size] if size else pa.py_buffer(b"")


def as_text(values: pa.Array | np.ndarray) -> pa.Array:
    return (pa.array(values) if isinstance(values, np.ndarray) else values).cast(pa.string())


def csv_lines(columns: Sequence[pa.Array | np.ndarray]) -> pa.Buffer:
    """Text must have been through `csv_cells`."""
    return lines(*[part for column in columns for part in (",", column)][1:])


def csv_cells(texts: pa.Array) -> pa.Array:
    """Quoted where any spreadsheet might split them, and never taken for a formula.

    >>> csv_cells(pa.array(["plain", "=1+1", 'a "b", c'])).to_pylist()
    ['plain', "'=1+1", '"a ""b"", c"']
    """
    # Text that only looks guarded is guarded too, so that a reader can always undo it.
    formulas = pc.match_substring_regex(texts, r"^'*[=+\-@\t\r]")
    if pc.any(formulas).as_py():
        texts = pc.if_else(formulas, pc.binary_join_element_wise("'", texts, ""), texts)
    fragile = pc.match_substring_regex(texts, r'[,;"\t\r\n]|^[ #]| $')
    if not pc.any(fragile).as_py():
        return texts
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(fragile, quoted, texts)
