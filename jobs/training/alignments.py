"""Model-labelled phones for English speech, from PocketSphinx and the model that it ships with."""

from collections.abc import Iterable

import numpy as np

from jobs.training.sources import RATE, Clip

Phones = list[tuple[str, int, int]]
"""Each one's ARPAbet name, first frame and number of frames."""


def align(clips: Iterable[Clip]) -> list[Phones]:
    """Recognise the words, and then place their phones. A wrong word mostly has as many vowels."""
    from pocketsphinx import Decoder

    quick = {"fwdflat": False, "bestpath": False, "maxhmmpf": 2000, "maxwpf": 8, "topn": 2}
    decoder, aligned = Decoder(samprate=RATE, loglevel="FATAL", **quick), []

    def decode(samples: np.ndarray) -> None:
        decoder.start_utt()
        decoder.process_raw((samples.clip(-1, 1) * 32767).astype("<i2").tobytes(), full_utt=True)
        decoder.end_utt()

    for clip in clips:
        decoder.activate_search()
        decode(clip.samples)
        try:
            decoder.set_alignment()
            decode(clip.samples)
        except RuntimeError:  # No path through the words' phones fits.
            aligned.append([])
        else:
            phones = decoder.get_alignment().phones()
            aligned.append([(phone.name, phone.start, phone.duration) for phone in phones])
    return aligned
