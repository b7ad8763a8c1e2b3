"""`gfmdask.browse`."""

import base64
import hashlib
import logging
import math
import os
from collections import defaultdict
from importlib import resources
from typing import Any

import numpy as np
import pyarrow as pa

from gfmdask.errors import InputError, SettingsError
from gfmdask.io import audio
from gfmdask.io.store.reader import StoreReader
from gfmdask.io.urls import Location, printable
from gfmdask.results.browse.hits import Hit, drawn_hits
from gfmdask.results.choice import Names, Period, choose_tiers
from gfmdask.results.output import new_file
from gfmdask.results.pages import templates
from gfmdask.results.query.answers import python_rows
from gfmdask.results.sound import sounds
from gfmdask.results.spans import places_of, queried_spans

MOST_HITS = 1000
MOST_SAMPLES = 60_000_000  # They make a page of 160 MB.
MOST_CONTEXT = 60  # Seconds.


def browse(
    store: Location,
    sql: str,
    out: Location,
    *,
    context: float = 0.3,
    max_frequency: float = 6000,
    tiers: Names = None,
    overwrite: bool = False,
) -> int:
    """Write one HTML page on which to see and hear each row of a query, and count those hits.

    The query gives `recording`, `start` and `end`. Each picture has `context` seconds on both
    sides, reaches `max_frequency` Hz, and shows `tiers`, or all of them.

    >>> sql = "SELECT * FROM segments WHERE tier = 'phones' LIMIT 3"
    >>> browse(getfixture("store"), sql, getfixture("tmp_path") / "hits.html")
    3
    """
    if not 0 <= context <= MOST_CONTEXT:
        raise SettingsError(f"--context must be from 0 to {MOST_CONTEXT} seconds")
    if not 100 <= max_frequency < math.inf:
        raise SettingsError("--max-frequency must be in Hz, from 100 up")
    reader = StoreReader(store)
    shown = choose_tiers(reader, tiers)
    spans = queried_spans(reader, sql, MOST_HITS)
    hits = _hits(reader, spans, context)
    script = resources.files(__package__).joinpath("page.js").read_text("utf-8")
    step = next((hertz for hertz in (200, 1000, 2000) if max_frequency <= 7 * hertz), 5000)
    with new_file(reader, out, overwrite) as file:
        drawn = _drawn(reader, hits, shown, max_frequency)
        cells = (row for batch in spans.to_batches() for row in python_rows(batch))
        page = templates(__package__).get_template("page.html.jinja")
        texts = page.generate(
            name=printable(os.path.basename(reader.url)),
            sql=printable(sql.strip()),
            count=len(hits),
            columns=spans.column_names,
            hits=(each | {"cells": row} for each, row in zip(drawn, cells, strict=True)),
            has_tracks="tracks" in reader.stages,
            top=max_frequency,
            ticks=np.arange(step, min(0.98 * max_frequency, 50_000), step).tolist(),
            script=script,
            script_hash=f"sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}",
        )
        file.writelines(text.encode() for text in texts)
    return len(hits)


def _hits(reader: StoreReader, spans: pa.Table, context: float) -> list[Hit]:
    places = places_of(reader, spans)
    duration, rate = (reader.column(name)[places] for name in ("duration", "rate"))
    start, end = (spans[name].to_numpy().clip(0, duration) for name in ("start", "end"))
    # A point has no length, so it always gets some context.
    around = np.where(end - start < 0.005, max(context, 0.025), context)
    first, last = np.maximum(start - around, 0), np.minimum(end + around, duration)
    if (samples := ((last - first) * rate).sum()) > MOST_SAMPLES:
        minutes = (last - first).sum() / 60
        raise InputError(
            f"the hits last {minutes:,.0f} minutes with their context, and a page holds "
            f"{minutes * MOST_SAMPLES / samples:,.0f} at their rate; add a LIMIT"
        )
    columns = (each.tolist() for each in (places, start, end, first, last))
    return [Hit(p, Period(a, b), Period(c, d)) for p, a, b, c, d in zip(*columns, strict=True)]


def _drawn(
    reader: StoreReader, hits: list[Hit], tiers: list[str], top: float
) -> list[dict[str, Any]]:
    """In the order of `hits`, though each recording is read once."""
    ids = reader.column("recording")
    by_id = defaultdict(list)
    for hit in sorted(set(hits), key=lambda hit: hit.view):
        by_id[ids[hit.place]].append(hit)
    known = sounds(reader, by_id)
    drawn: dict[Hit, dict[str, Any]] = {}
    with audio.keep_open():
        for id_ in sorted(by_id, key=lambda id_: known[id_].stored_at if id_ in known else ()):
            each = drawn_hits(reader.recording(id_), known.get(id_), by_id[id_], tiers, top)
            drawn.update(zip(by_id[id_], each, strict=True))
    if silent := [drawn[hit]["note"] for hit in hits if not drawn[hit]["audio"]]:
        logging.getLogger("gfmdask").warning(
            "%d hit(s) cannot be played. %s", len(silent), silent[0]
        )
    return [drawn[hit] for hit in hits]
