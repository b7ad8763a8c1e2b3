"""The samples that were analysed, read again from the audio."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from gfmdask.errors import AudioError
from gfmdask.io import audio
from gfmdask.io.corpus.entry import Entry
from gfmdask.io.corpus.files import states
from gfmdask.io.store.reader import StoreReader
from gfmdask.settings.audio import AudioSettings


class Sound(NamedTuple):
    """Where a recording's audio is, and what the run found in it."""

    entry: Entry
    survey: audio.Survey

    @property
    def stored_at(self) -> tuple[str, int, float, str]:
        """Recordings in this order take one pass through a shard or a file that they share."""
        source = self.entry.sources[0]
        member = source.member.start if source.member else 0
        return source.path, member, self.entry.offset or 0, self.entry.id

    def check_unchanged(self) -> None:
        """Raise an AudioError if the audio is gone, or is no longer what was analysed."""
        survey = self.survey
        paths = (source.path for source in self.entry.sources)
        stamps = (state.stamp for state in states(paths).values())
        untouched = all(stamp and stamp in self.entry.stamp for stamp in stamps)
        if not untouched and audio.digest(self.entry, survey.sound_track) != survey.digest:
            raise AudioError("the file has changed since the run")
        if audio.is_outdated(self.entry, survey) and self._length_now() != survey.samples:
            raise AudioError(
                "an older gfmdask decoded the file to other times; redo it with "
                "`gfmdask run --overwrite`"
            )

    def _length_now(self) -> int:
        """In samples, by today's decoding."""
        return audio.survey(self.entry, AudioSettings()).samples

    def sample_range(self, start: float, end: float) -> tuple[int, int]:
        """The samples nearest to two times, within the recording and at least one apart."""
        rate, count = self.survey.rate, self.survey.samples
        first = min(max(round(start * rate), 0), count - 1)
        return first, min(max(round(end * rate), first + 1), count)

    def cut(self, ranges: Iterable[tuple[int, int]]) -> Iterator[np.ndarray]:
        """The samples of each range over (sample, channel).

        Within `audio.keep_open`, ranges whose starts ascend take one pass, even if they overlap.
        """
        self.check_unchanged()
        held, held_from = np.empty((0, self.survey.channels), np.float32), 0
        for first, stop in ranges:
            held = held[first - held_from :] if first >= held_from else held[:0]
            if (reached := first + len(held)) < stop:
                blocks = audio.decode_span(self.entry, self.survey, reached, stop)
                held = np.concatenate([held, *(block.copy() for block in blocks)])
            held_from = first
            yield held[: stop - first]

    def mono(self, samples: np.ndarray, channel: int = 0) -> np.ndarray:
        """One of the recording's channels, counted from 1, or for 0 the mix that was analysed."""
        return samples[:, channel - 1] if channel else audio.mix(samples, self.survey.weights)


def sounds(reader: StoreReader, ids: Iterable[str]) -> dict[str, Sound]:
    """By id. A copy of a store that was made with Zarr or xarray does not know its audio."""
    from gfmdask.io.store.ledger import load_plan  # It loads every stage's code.

    ids = list(ids)
    stores = {reader.locate(reader.places[id_])[0] for id_ in ids}
    known = {k: each for store in stores for k, each in load_plan(store.objects).recordings.items()}
    return {id_: Sound(known[id_].entry, known[id_].surveyed) for id_ in ids if id_ in known}
