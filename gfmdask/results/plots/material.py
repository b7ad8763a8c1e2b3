"""What a picture shows. Long stretches are read in pieces and pooled to the picture's width."""

import itertools
import logging
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gfmdask.errors import GfmdaskError, InputError
from gfmdask.io.store.blocks import read_rows
from gfmdask.io.store.reader import StoredRecording
from gfmdask.io.urls import Location
from gfmdask.results.choice import Period, frame_hop, frame_times
from gfmdask.results.rows import Extents

COLUMNS = 2400
PIECE_VALUES = 1 << 22
CURVE_PIECE_SECONDS = 600


class Strip(NamedTuple):
    """A tier, of the store or of a reference."""

    name: str
    spans: np.ndarray
    labels: list[str]
    is_reference: bool = False


class Spectrogram(NamedTuple):
    power: np.ndarray
    """Over (column, frequency)."""
    edges: Period
    frequency: np.ndarray


class Frame(NamedTuple):
    time: float
    frequency: np.ndarray
    power: np.ndarray
    mixture: np.ndarray
    """Weight, centre and precision over (3, component); no component if there is no GFM."""
    error_db: float


def pooled(read: Callable[[int, int], np.ndarray], rows: range, row_size: int = 1) -> np.ndarray:
    """The greatest of each run of rows, in at most COLUMNS runs of nearly equal length.

    >>> pooled(lambda start, stop: np.arange(start, stop), range(4800))[:3]
    array([1, 3, 5])
    """
    edges = np.linspace(rows.start, rows.stop, min(len(rows), COLUMNS) + 1).round().astype(int)
    runs = max(1, PIECE_VALUES // (row_size * int(edges[1] - edges[0])))
    pieces = (edges[first : first + runs + 1] for first in range(0, len(edges) - 1, runs))
    return np.concatenate(
        [np.maximum.reduceat(read(each[0], each[-1]), each[:-1] - each[0]) for each in pieces]
    )


def spectrogram(row: StoredRecording, period: Period) -> Spectrogram:
    power = row.rows("spectrogram", "power")
    hop, count = frame_hop(row.reader, "spectrogram"), len(power)
    frames = range(min(int(period.start / hop), count - 1), min(int(period.end / hop) + 2, count))
    bins = len(hertz := frequencies(row))
    image = pooled(lambda start, stop: power[start:stop][:, :bins], frames, bins)
    return Spectrogram(image, Period((frames.start - 0.5) * hop, (frames.stop - 0.5) * hop), hertz)


def frequencies(row: StoredRecording) -> np.ndarray:
    """Those of the bins that the audio's own rate reaches."""
    hertz = read_rows(row.reader.locate(row.place)[0].array("spectrogram/frequency"), 0, None)
    return hertz[: max(2, np.count_nonzero(hertz <= row["rate"] / 2))]


def frame(row: StoredRecording, time: float) -> Frame:
    """The one that is nearest to a time."""
    reader = row.reader
    reader.check_stage("spectrogram")
    if not 0 <= time <= row["duration"]:
        raise InputError(f"there is no frame at {time:g} s: the audio lasts {row['duration']:g} s")
    number = min(round(time / frame_hop(reader, "spectrogram")), row["frame_count"] - 1)

    def read(stage: str, variable: str) -> np.ndarray:
        return row.rows(stage, variable)[number : number + 1][0]

    mixture, error = np.empty((3, 0)), np.nan
    if row.has("gfm"):
        mixture = np.array([read("gfm", name) for name in ("weight", "center", "precision")])
        mixture, error = mixture[:, ~np.isnan(mixture[0])], float(read("gfm", "error_db"))
    hertz, centre = frequencies(row), float(frame_times(reader, "spectrogram", np.array(number)))
    return Frame(centre, hertz, read("spectrogram", "power")[: len(hertz)], mixture, error)


def waveform(row: StoredRecording, period: Period) -> np.ndarray | None:
    """The lowest and highest sample over (column, 2), if the audio is still as it was."""
    from gfmdask.io import audio
    from gfmdask.io.corpus.files import states

    if (recording := row.planned()) is None:
        return None
    entry, survey, rate = recording.entry, recording.surveyed, row["rate"]
    first = min(int(period.start * rate), survey.samples - 1)
    wanted = range(first, max(first + 1, round(period.end * rate)))

    def read(start: int, stop: int) -> np.ndarray:
        samples, _ = audio.excerpt(entry, row.reader.settings.audio, start / rate, stop / rate)
        samples = np.pad(samples, (0, stop - start - len(samples)))
        return np.column_stack([-samples, samples])

    try:
        stamps = (each.stamp for each in states(each.path for each in entry.sources).values())
        untouched = all(stamp and stamp in entry.stamp for stamp in stamps)
        if untouched or audio.digest(entry) == survey.digest:
            return pooled(read, wanted) * [-1, 1]
        reason = "the file has changed since the run"
    except (GfmdaskError, OSError) as error:
        reason = str(error)
    logging.getLogger("gfmdask").warning("No waveform from %r: %s.", row["path"], reason)
    return None


def glrt(row: StoredRecording, tier: str, period: Period) -> tuple[np.ndarray, np.ndarray] | None:
    """Times, and the tier's curve at them."""
    from gfmdask.stages.registry import STAGES

    schema = row.reader.schemas[tier]
    stage = STAGES.get(tier) if schema.origin == "built-in" else None
    if stage is None or stage.curve is None or not all(map(row.has, schema.reads)):
        return None
    features, settings = row.inputs(tier), getattr(row.reader.settings, tier)
    edges = [*np.arange(*period, CURVE_PIECE_SECONDS), period.end]
    parts = []
    for start, end in itertools.pairwise(edges):
        curve = stage.curve(features, settings, start, end)
        step = -(-len(curve[0]) * (len(edges) - 1) // (4 * COLUMNS)) or 1
        runs = np.arange(0, len(curve[0]), step)
        parts.append([curve[0][runs], np.maximum.reduceat(curve[1], runs)])
    times, values = np.concatenate(parts, axis=1)
    return times, values


def tier_strip(row: StoredRecording, tier: str, period: Period) -> Strip:
    batches = list(
        Extents.of(row.reader, [tier], np.array([row.place])).batches(PIECE_VALUES, period)
    )
    parts = (np.column_stack([rows["start"], rows["end"]]) for rows in batches)
    spans = np.concatenate([np.empty((0, 2)), *parts])
    return Strip(tier, spans, [label for rows in batches for label in rows["label"]])


def reference_strips(row: StoredRecording, location: Location, period: Period) -> list[Strip]:
    from gfmdask.io.references import read_reference

    recording = row["recording"]
    reference = read_reference(location, row.reader.recordings)
    strips = []
    for name, tracks in reference.tiers.items():
        if track := tracks.get(recording):
            shown = (track.spans[:, 1] >= period.start) & (track.spans[:, 0] <= period.end)
            labels = list(itertools.compress(track.labels, shown))
            strips.append(Strip(name, track.spans[shown], labels, is_reference=True))
    if not strips:
        reason = reference.skipped.get(recording, "it has no labels for it")
        raise InputError(f"the reference cannot be drawn for {recording!r}: {reason}")
    return strips
