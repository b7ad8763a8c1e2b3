"""The README's picture: what a default run finds where one reader of LibriSpeech follows another.

python jobs/readme_picture.py FOLDER PICTURE.png

FOLDER is the set `voices` of the public data (docs/benchmarks.md). The audio is from LibriSpeech
(Panayotov et al., 2015), under CC BY 4.0.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

import gfmdask

UTTERANCES = ("103-1240-0000", "1034-121119-0000")
SECONDS_EACH_SIDE = 2.2


def main(folder: str, picture: str) -> None:
    (first, rate), (second, _) = (
        soundfile.read(next(Path(folder).rglob(f"{name}.*"))) for name in UTTERANCES
    )
    join = len(first) / rate
    with tempfile.TemporaryDirectory() as scratch:
        audio, store = Path(scratch, "Two readers.wav"), Path(scratch, "readers.zarr")
        soundfile.write(audio, np.concatenate([first, second]), rate)
        gfmdask.run(audio, store, workers=1)
        gfmdask.plot_recording(
            store,
            audio.stem,
            picture,
            start=join - SECONDS_EACH_SIDE,
            end=join + SECONDS_EACH_SIDE,
            tiers=["phones", "syllables", "speech", "speakers"],
            wideband=True,
            max_frequency=5000,
            overwrite=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
