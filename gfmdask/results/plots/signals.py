"""The waveform and the spectra that a picture shows."""

import math
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from gfmdask.errors import AudioError, InputError
from gfmdask.io.store.blocks import read_rows
from gfmdask.io.store.stored_recording import StoredRecording
from gfmdask.results.choice import Period, frame_hop, frame_times
from gfmdask.results.plots.pooling import covering, pooled

if TYPE_CHECKING:
    from gfmdask.results.sound import Sound

RANGE_DB, WIDEBAND_RANGE_DB = 70, 55
WIDEBAND_SIGMA = 0.00102
"""In seconds. The bandwidth is then 260 Hz, as with Praat's Gaussian window of 5 ms."""
WIDEBAND_HOP, WIDEBAND_BIN, WIDEBAND_TOP = 0.0005, 40, 8000
"""The step in seconds, the most Hz between two bins, and the highest frequency by default."""


class Band(NamedTuple):
    """The frequencies to draw, in Hz."""

    low: float = 0.0
    high: float = math.inf

    @classmethod
    def of(cls, low: float | None, high: float | None) -> Self:
        band = cls(0.0 if low is None else low, math.inf if high is None else high)
        if not 0 <= band.low < band.high:
            raise InputError(
                f"the frequency range must have 0 ≤ min < max, not {band.low} to {band.high} Hz"
            )
        return band

    def under(self, top: float) -> Self:
        if self.low >= top:
            raise InputError(f"there is nothing above {self.low:g} Hz: the spectra end at {top:g}")
        return self._replace(high=min(self.high, top))

    def bins(self, hertz: np.ndarray) -> slice:
        """Those that cover the band."""
        return slice(int(self.low / hertz[1]), min(math.ceil(self.high / hertz[1]) + 1, len(hertz)))


class Spectrogram(NamedTuple):
    power: np.ndarray
    """Over (column, frequency)."""
    edges: Period
    frequency: np.ndarray
    band: Band
    range_db: float


class Frame(NamedTuple):
    time: float
    frequency: np.ndarray
    power: np.ndarray
    band: Band
    mixture: np.ndarray
    """Weight, centre and precision over (3, component); no component if there is no GFM."""
    error_db: float


def stored_spectrogram(recording: StoredRecording, period: Period, band: Band) -> Spectrogram:
    power, hertz = recording.rows("spectrogram", "power"), _frequencies(recording)
    frames, edges = covering(period, frame_hop(recording.reader, "spectrogram"), len(power))
    band = band.under(hertz[-1])
    bins = band.bins(hertz)
    image = pooled(lambda start, stop: power[start:stop][:, bins], frames, len(hertz))
    return Spectrogram(image, edges, hertz[bins], band, RANGE_DB)


def wideband_spectrogram(sound: "Sound", period: Period, band: Band) -> Spectrogram:
    """From the audio, with a window short enough to show each pulse, and 6 dB more per octave."""
    rate = sound.survey.rate
    hop, reach = max(1, round(WIDEBAND_HOP * rate)), math.ceil(4 * WIDEBAND_SIGMA * rate)
    window = np.exp(-0.5 * (np.arange(-reach, reach + 1) / (WIDEBAND_SIGMA * rate)) ** 2)
    size = 2 ** math.ceil(math.log2(rate / WIDEBAND_BIN))
    hertz = np.fft.rfftfreq(size, 1 / rate)
    if band.high == math.inf and band.low < WIDEBAND_TOP:
        band = band.under(WIDEBAND_TOP)
    band = band.under(rate / 2)
    bins = band.bins(hertz)

    def read(start: int, stop: int) -> np.ndarray:
        samples = _samples(sound, start * hop - reach - 1, (stop - 1) * hop + reach + 1)
        # The slope is scaled so that a tone of 1 kHz keeps its level.
        slope = np.diff(samples) * rate / (2 * math.pi * 1000)
        frames = np.lib.stride_tricks.sliding_window_view(slope, len(window))[::hop]
        return np.abs(np.fft.rfft(frames * window / window.sum(), size)[:, bins]) ** 2

    frames, edges = covering(period, hop / rate, sound.survey.samples // hop + 1)
    return Spectrogram(pooled(read, frames, 2 * size), edges, hertz[bins], band, WIDEBAND_RANGE_DB)


def frame(recording: StoredRecording, time: float, band: Band) -> Frame:
    """The one that is nearest to a time."""
    reader, duration = recording.reader, recording["duration"]
    reader.check_stage("spectrogram")
    if not 0 <= time <= duration:
        raise InputError(f"there is no frame at {time:g} s: the audio lasts {duration:g} s")
    count = len(recording.rows("spectrogram", "power"))
    number = min(round(time / frame_hop(reader, "spectrogram")), count - 1)

    def read(stage: str, variable: str) -> np.ndarray:
        return recording.rows(stage, variable)[number : number + 1][0]

    mixture, error = np.empty((3, 0)), np.nan
    if recording.has("gfm"):
        mixture = np.array([read("gfm", name) for name in ("weight", "center", "precision")])
        mixture, error = mixture[:, ~np.isnan(mixture[0])], float(read("gfm", "error_db"))
    hertz = _frequencies(recording)
    band, centre = band.under(hertz[-1]), frame_times(reader, "spectrogram", np.array(number))
    bins = band.bins(hertz)
    return Frame(
        float(centre), hertz[bins], read("spectrogram", "power")[bins], band, mixture, error
    )


def unchanged_sound(recording: StoredRecording) -> "Sound":
    """Raises an error if the audio is no longer as it was in the run."""
    from gfmdask.results.sound import Sound

    if (planned := recording.planned()) is None:
        raise AudioError("this copy of the store does not know its audio")
    sound = Sound(planned.entry, planned.surveyed)
    sound.check_unchanged()
    return sound


def waveform(sound: "Sound", period: Period) -> np.ndarray:
    """The lowest and highest sample over (column, 2)."""

    def read(start: int, stop: int) -> np.ndarray:
        return _samples(sound, start, stop)[:, None] * np.array([-1, 1], np.float32)

    return pooled(read, range(*sound.sample_range(*period))) * [-1, 1]


def _samples(sound: "Sound", first: int, stop: int) -> np.ndarray:
    """Mixed as in the run, with zeros beyond the recording's ends."""
    from gfmdask.io.audio import decode_span

    start, end = max(first, 0), min(stop, sound.survey.samples)
    blocks = decode_span(sound.entry, sound.survey, start, end)
    samples = np.concatenate([sound.mono(block).copy() for block in blocks])
    return np.pad(samples, (start - first, stop - end))


def _frequencies(recording: StoredRecording) -> np.ndarray:
    """Those of the bins that the audio's own rate reaches."""
    store, _ = recording.reader.locate(recording.place)
    hertz = read_rows(store.array("spectrogram/frequency"), 0, None)
    return hertz[: max(2, np.count_nonzero(hertz <= recording["rate"] / 2))]
