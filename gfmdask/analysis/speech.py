"""The tier `speech`: the segmenter, with cuts where the frames change between its two labels."""

from collections.abc import Iterator

import numpy as np

from gfmdask.analysis.costs import Cost
from gfmdask.analysis.features import GRID, Features
from gfmdask.analysis.segmenter import Pieces, Reader, Segmenter
from gfmdask.analysis.speech_frames import CONTEXT, speech_spans
from gfmdask.analysis.voicing import COARSE_BANDS, VOICING_VARIABLES
from gfmdask.kernels.segment.curve import sums_between
from gfmdask.kernels.segment.searches import KEPT
from gfmdask.settings.speech import SpeechSettings
from gfmdask.settings.tiers import SegmenterSettings

SPEECH_FEATURES = tuple(variable.name for variable in VOICING_VARIABLES)
LABELS = np.array(["nonspeech", "speech"], np.dtypes.StringDType())
PERIOD = GRID.hop / GRID.rate
BLOCK = 30_000
MARGIN = CONTEXT + 1000  # And the longest shortest pause.
STATISTICS = SegmenterSettings(search="distbic", window=20, penalty=1, spread=0.1)


def find_speech(features: Features, settings: SpeechSettings) -> Iterator[dict[str, np.ndarray]]:
    frames = min(len(features.arrays["voicing"]), int(features.duration / PERIOD) + 1)
    segmenter = SpeechSegmenter(features, settings)

    def seconds(places: np.ndarray) -> np.ndarray:
        between_frames = np.maximum(places - 0.5, 0) * PERIOD
        return np.where(places < frames, between_frames.round(6), features.duration)

    rows = 0
    for found in segmenter.segments(segmenter.read, frames):
        start, end = seconds(found.pop("start")), seconds(found.pop("end"))
        yield {
            "start": start,
            "end": end,
            "label": LABELS[(segmenter.opens_with_speech + rows + np.arange(len(start))) % 2],
            **{name: values.astype(np.float32) for name, values in found.items()},
        }
        rows += len(start)


class SpeechSegmenter(Segmenter):
    """Its candidates are the changes of label, and it keeps them all, so the labels alternate."""

    def __init__(self, features: Features, settings: SpeechSettings) -> None:
        super().__init__(Cost("ggd", COARSE_BANDS, STATISTICS.spread), STATISTICS)
        self.block, self.opens_with_speech = BLOCK, False
        self._arrays, self._speech = features.arrays, settings

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.cost.sums(self._arrays["coarse_bands"][start:stop])

    def _candidates(self, read: Reader, start: int, stop: int, steps: int) -> Pieces:
        first = max(0, start - MARGIN)
        speech = self._labels(first, min(steps, stop + MARGIN))
        if not start:
            self.opens_with_speech = bool(speech[0])
        cuts = first + 1 + np.flatnonzero(speech[1:] != speech[:-1])
        edges = np.concatenate([[start], cuts[(start <= cuts) & (cuts < stop)], [stop]])
        first = max(0, start - self.window)
        sums = read(first, min(steps, stop + self.window))
        windows = (edges[:-1, None] - first + (-self.window, 0, self.window)).clip(0, len(sums))
        glrt = self.cost.gains(sums_between(sums, windows.ravel()))[::3]
        return Pieces(edges[:-1], glrt, np.zeros(len(glrt)), sums_between(sums, edges - first))

    def _search(self, pieces: Pieces, stop: int, last: bool) -> np.ndarray:
        return np.full(len(pieces.start), KEPT)

    def _labels(self, start: int, stop: int) -> np.ndarray:
        frames = {name: self._arrays[name][start:stop] for name in SPEECH_FEATURES}
        speech = np.zeros(stop - start, bool)
        shortest_pause = round(self._speech.shortest_pause / PERIOD)
        reached = -shortest_pause - len(speech)
        for first, last in speech_spans(frames, self._speech.sensitivity).clip(0).tolist():
            speech[min(first, reached) if first - reached < shortest_pause else first : last] = True
            reached = max(reached, last)
        return speech
