"""Read what the page shows of one recording's hits."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import soxr

from gfmdask.analysis.tracks.means import FORMANT_NAMES
from gfmdask.errors import GfmdaskError
from gfmdask.io.references import Labels, stored_labels
from gfmdask.io.store.stored_recording import StoredRecording
from gfmdask.results.browse import drawing
from gfmdask.results.choice import Period, frame_hop, frame_times
from gfmdask.results.sound import Sound

PLAYABLE = (8000, 96_000)  # Hz. Every browser plays these rates.


class Hit(NamedTuple):
    place: int
    span: Period
    view: Period
    """The span with its context."""


def drawn_hits(
    recording: StoredRecording, sound: Sound | None, hits: list[Hit], tiers: list[str], top: float
) -> Iterator[dict[str, Any]]:
    """What the template needs for each of `hits`, which are in order of time."""
    labels = [stored_labels(recording, tier) for tier in tiers if recording.has(tier)]
    samples, note = _samples(sound, hits)
    for hit, heard in zip(hits, samples, strict=True):
        left, right = drawing.place(np.array(hit.span), hit.view).tolist()
        drawn = {"view": hit.view, "left": left, "right": right, "audio": "", "note": note}
        if sound is None or heard is None:
            spectra = _stored_spectra(recording, hit.view)
        else:
            spectra = drawing.wideband(heard, sound.survey.rate, hit.view)
            drawn |= _playable(sound, hit, heard)
        drawn["picture"] = drawing.picture(spectra, hit.view, top) if spectra else ""
        shown = (_overlapping(each, hit.view) for each in labels)
        drawn["strips"] = [strip for each in shown for strip in drawing.strips(each, hit.view)]
        yield drawn | _tracks(recording, hit.view, top)


def _samples(sound: Sound | None, hits: list[Hit]) -> tuple[list[np.ndarray | None], str]:
    """Those of each view, or why there are none."""
    reason = "this copy of the store does not say where the audio is"
    if sound is not None:
        try:
            cuts = sound.cut(sound.sample_range(*hit.view) for hit in hits)
            return [sound.mono(each) for each in cuts], ""
        except (GfmdaskError, OSError) as error:
            reason = str(error)
    return [None] * len(hits), f"No audio: {reason}."


def _playable(sound: Sound, hit: Hit, samples: np.ndarray) -> dict[str, Any]:
    """The view's sound, and the hit's place in it. A point is played with its context."""
    origin, own = sound.sample_range(*hit.view)[0], sound.survey.rate
    edges = np.array(sound.sample_range(*hit.span if hit.span.start < hit.span.end else hit.view))
    rate = int(np.clip(own, *PLAYABLE))
    if rate != own:
        samples = np.pad(soxr.resample(samples, own, rate), (0, 1))
    first = min(round((edges[0] - origin) * rate / own), len(samples) - 1)
    stop = np.clip(round((edges[1] - origin) * rate / own), first + 1, len(samples))
    return {"audio": drawing.sound(samples, rate), "first": first, "stop": stop}


def _stored_spectra(recording: StoredRecording, view: Period) -> drawing.Spectra | None:
    """The store's own spectrogram, at most one frame for each column of the picture."""
    reader = recording.reader
    if "spectrogram" not in reader.schemas or not recording.has("spectrogram"):
        return None
    origin, count = reader.extent("spectrogram", np.array([recording.place]))[:, 0]
    times = np.linspace(*view, drawing.WIDTH)
    frames = np.unique((times / frame_hop(reader, "spectrogram")).round().clip(0, count - 1))
    power = reader.cache("spectrogram", "power").take(origin + frames.astype(int))
    hertz = np.linspace(0, reader.spectrogram.rate / 2, power.shape[1])
    return drawing.Spectra(power, frame_times(reader, "spectrogram", frames), hertz)


def _overlapping(labels: Labels, view: Period) -> Labels:
    start, end = labels.spans.T
    shown = np.flatnonzero((end >= view.start) & (start <= view.end)).tolist()
    return Labels(labels.name, labels.spans[shown], [labels.labels[index] for index in shown])


def _tracks(recording: StoredRecording, view: Period, top: float) -> dict[str, Any]:
    reader = recording.reader
    if "tracks" not in reader.schemas or not recording.has("tracks"):
        return {"f0": "", "formants": ""}
    frames = view.frames(frame_hop(reader, "tracks"), len(recording.rows("tracks", "f0")))
    times = frame_times(reader, "tracks", np.array(frames))
    f0, *formants = (
        recording.rows("tracks", name)[frames.start : frames.stop]
        for name in ("f0", *FORMANT_NAMES)
    )
    f0_top = drawing.f0_top(f0)
    return {
        "f0": drawing.path(times, f0, view, f0_top, joined=True),
        "f0_top": f0_top,
        "formants": "".join(
            drawing.path(times, each, view, top, joined=False) for each in formants
        ),
    }
