"""The text that lists of utterances give for each row."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gfmdask.results.rows import Rows
from gfmdask.results.text import as_text

SPEAKER_TIERS = ("speakers", "utterances")
"""Their labels name speakers, who are numbered afresh in each recording."""


def each_text(texts: np.ndarray, change: Callable[[str], str]) -> pa.Array:
    """The texts, changed. Each different one is changed once."""
    coded = pa.array(texts, pa.string()).dictionary_encode()
    return pa.array(map(change, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)


def numbers(rows: Rows) -> pa.Array:
    """Each row's number in its recording and tier, so padded that it sorts as text."""
    return pc.utf8_lpad(as_text(rows.number), 8, "0")


def names_speaker(rows: Rows) -> np.ndarray:
    return np.isin(rows.stages, SPEAKER_TIERS)[rows.stage] & (rows["label"] != "")


def transcripts(rows: Rows) -> np.ndarray:
    """The labels that are not gfmdask's own names for kinds of sound and for speakers."""
    schemas = map(rows.reader.schemas.get, rows.stages)
    is_own = np.array([each is not None and each.origin == "built-in" for each in schemas])
    return np.where(is_own[rows.stage], "", rows["label"])
