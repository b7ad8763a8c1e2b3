"""Fill in the template."""

import base64
import io
import os
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from gfmdask import __version__
from gfmdask.io.store.reader import StoreReader
from gfmdask.io.store.stored_recording import StoredRecording
from gfmdask.io.urls import Location, printable
from gfmdask.results.choice import Period, by_id, choose_recordings
from gfmdask.results.output import new_file
from gfmdask.results.pages import templates
from gfmdask.results.plots.figures import frame_figure, recording_figure
from gfmdask.results.plots.style import save
from gfmdask.results.report import statistics
from gfmdask.results.report.charts import chart
from gfmdask.results.report.quality import recordings_quality
from gfmdask.results.report.talk import talk_times

WORST_LISTED, WORST_DRAWN = 10, 2
SAMPLE_SECONDS = 8.0
MOST_CAUSES, MOST_IDS = 200, 50


class Picture(NamedTuple):
    recording: str
    source: str


def write_report(
    store: Location, out: Location, *, samples: int = 3, overwrite: bool = False
) -> None:
    """Write one HTML page, which loads nothing: totals, distributions, failures, the worst fits
    and pictures of `samples` recordings.

    >>> out = getfixture("tmp_path") / "report.html"
    >>> write_report(getfixture("store"), out, samples=0)
    >>> "The worst fits" in out.read_text("utf-8")
    True
    """
    reader = StoreReader(store)
    pages = templates(__package__)
    pages.filters |= {"commas": "{:,}".format, "figure": _figure, "span": _span}
    with new_file(reader, out, overwrite) as file:
        file.write(pages.get_template("page.html.jinja").render(_facts(reader, samples)).encode())


def _facts(reader: StoreReader, samples: int) -> dict[str, Any]:
    places, status = choose_recordings(reader), reader.column("status")
    lengths = statistics.Distribution("Recordings", "s", 1e-4, 1e6, "log")
    lengths.add(reader.column("duration")[places])
    tiers = {tier: statistics.segment_lengths(reader, places, tier) for tier in reader.tiers}
    fits = statistics.fits(reader, places, WORST_LISTED) if "gfm" in reader.stages else None
    talk = talk_times(reader, places, MOST_IDS) if reader.has_built_in("speakers") else None
    quality = recordings_quality(reader, places) if reader.has_built_in("quality") else None
    distributions = [lengths, *tiers.values()]
    distributions += [each for part in (talk, quality, fits) if part for each in part.distributions]
    return {
        "name": printable(os.path.basename(reader.url)),
        "version": __version__,
        "stages": reader.stages,
        "settings": reader.all_settings,
        "statuses": Counter(status),
        "seconds": lengths.total,
        "speech": tiers["speech"].total if "speech" in tiers else None,
        "segments": {tier: int(reader.extent(tier, places)[1].sum()) for tier in tiers},
        "rates": Counter(reader.column("rate")[places].tolist()).most_common(8),
        "charts": [chart(each) for each in distributions if each.count],
        "failures": _by_message(reader, status == "failed"),
        "caveats": _by_message(reader, (status == "ok") & (reader.column("message") != "")),
        "talk": talk if talk and talk.recordings else None,
        "quality": quality,
        "most_causes": MOST_CAUSES,
        "most_ids": MOST_IDS,
        "fits": fits if fits and fits.worst else None,
        "worst_frames": [
            _picture(fit.recording, frame_figure(reader.recording(fit.recording), fit.worst_time))
            for fit in (fits.worst[:WORST_DRAWN] if fits else ())
        ],
        "samples": [
            _sample(StoredRecording(reader, place)) for place in _spread(reader, places, samples)
        ],
    }


def _by_message(reader: StoreReader, chosen: np.ndarray) -> list[tuple[str, list[str]]]:
    """Each message with its ids, the commonest first."""
    groups = defaultdict(list)
    for place in by_id(reader, np.flatnonzero(chosen)):
        groups[reader.column("message")[place]].append(reader.column("recording")[place])
    return sorted(groups.items(), key=lambda group: -len(group[1]))


def _spread(reader: StoreReader, places: np.ndarray, count: int) -> list[int]:
    """Evenly through the ids, and so through the corpus's folders."""
    count = min(count, len(places)) if reader.tiers or "spectrogram" in reader.stages else 0
    return [int(places[(2 * index + 1) * len(places) // (2 * count)]) for index in range(count)]


def _sample(row: StoredRecording) -> Picture:
    start = float(max(0, row["duration"] - SAMPLE_SECONDS) // 2)
    period = Period(start, min(start + SAMPLE_SECONDS, row["duration"]))
    return _picture(row["recording"], recording_figure(row, period, row.reader.tiers))


def _picture(recording: str, figure: Figure) -> Picture:
    save(figure, file := io.BytesIO(), "png")
    return Picture(recording, f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}")


def _figure(value: float) -> str:
    """
    >>> _figure(0.012345), _figure(2.5), _figure(12345.6)
    ('0.0123', '2.5', '12,346')
    """
    return f"{value:.3g}" if abs(value) < 100 else f"{value:,.0f}"


def _span(seconds: float) -> str:
    """
    >>> _span(12.34), _span(600), _span(36_000_000)
    ('12.3 s', '10 min', '10,000 h')
    """
    size, unit = (1, "s") if seconds < 120 else (60, "min") if seconds < 7200 else (3600, "h")
    return f"{_figure(seconds / size)} {unit}"
