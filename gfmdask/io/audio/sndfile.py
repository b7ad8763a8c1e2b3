"""Decode WAV, AIFF, AU, SPHERE, Vorbis, Opus and their kin with libsndfile."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import soundfile

from gfmdask.io.audio import headers
from gfmdask.io.audio.caveats import Caveat, cut_short
from gfmdask.io.audio.decoder import BLOCK, Decoder, Glimpse
from gfmdask.io.audio.files import AudioFile

_INTEGER_BYTES = {
    "PCM_S8": 1, "PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4,
}  # fmt: skip
_SAMPLE_BYTES = _INTEGER_BYTES | {"FLOAT": 4, "DOUBLE": 8}
_SYSTEM_ERROR = 2


class _Forward(soundfile.SoundFile):
    def seekable(self) -> bool:
        return False  # Otherwise soundfile seeks around every read, which upsets lossy codecs.


class SndfileDecoder(Decoder):
    """Raises soundfile.LibsndfileError for a file that is not in one of its formats."""

    def __init__(self, file: AudioFile) -> None:
        super().__init__()
        self._file = file
        extent = headers.declared_extent(file)
        # Asked now, since libsndfile will share its position in the file with us.
        self._goes_on = extent is not None and (
            extent.length is None or headers.audio_follows(file, extent)
        )
        self._sound = self._open()
        self.rate, self.channels = self._sound.samplerate, self._sound.channels
        self._samples = self._sound.frames
        if extent is not None:
            self._mend(extent, self._sound.subtype)
        elif promised := headers.sphere_samples(file):
            self._note_if_short(promised)
        self.seeks_exactly = self._sound.subtype in _SAMPLE_BYTES

    def blocks(self) -> Iterator[np.ndarray]:
        given = 0
        while given < self._samples:
            block = self._read(min(BLOCK, self._samples - given))
            given += len(block)
            if len(block):
                yield block
            if len(block) < BLOCK:
                break

    def skim(self, glimpse: Glimpse | None) -> int | None:
        # Floats may not be finite. And to decode integers costs little more than to read them.
        return self._samples if self._sound.subtype in _INTEGER_BYTES and not glimpse else None

    def skip_towards(self, sample: int) -> int:
        if not soundfile.SoundFile.seekable(self._sound):
            return 0
        position = self._sound.seek(min(sample, self._samples))
        self._samples -= position
        return position

    def close(self) -> None:
        self._sound.close()

    def _open(self, **layout: Any) -> _Forward:
        file = self._file
        if file.descriptor is None:
            return _Forward(file.part(0), **layout)
        os.lseek(file.descriptor, 0, os.SEEK_SET)
        return _Forward(os.dup(file.descriptor))  # It closes what it fails to open.

    def _read(self, count: int) -> np.ndarray:
        try:
            return self._sound.read(out=np.empty((count, self.channels), np.float32))
        except soundfile.LibsndfileError as error:
            if error.code == _SYSTEM_ERROR:
                raise OSError(error.error_string) from None
            raise
        finally:
            self._file.check()

    def _mend(self, extent: headers.Extent, subtype: str) -> None:
        """Go by the file where the header's length is wrong."""
        present = self._file.size - extent.offset
        if extent.length == present:
            return
        if extent.length is not None and extent.length > present:
            self._note_if_short(round(self._samples * extent.length / max(present, 1)))
        elif subtype in _SAMPLE_BYTES:
            self._read_to_end(extent, subtype, present // (_SAMPLE_BYTES[subtype] * self.channels))

    def _read_to_end(self, extent: headers.Extent, subtype: str, samples: int) -> None:
        if not self._goes_on or samples <= self._samples:
            return
        if extent.length:
            text = (
                f"the header gives {self._samples / self.rate:.3f} s, but the file goes on: "
                f"analysed all {samples / self.rate:.3f} s"
            )
            self.caveats.append(Caveat("wrong_length", text))
        endian = extent.order if self._sound.endian == "FILE" else self._sound.endian
        self._sound.close()
        self._file, self._samples = self._file.part(extent.offset), samples
        self._sound = self._open(
            format="RAW",
            subtype=subtype,
            endian=endian,
            samplerate=self.rate,
            channels=self.channels,
        )

    def _note_if_short(self, promised: int) -> None:
        if promised > self._samples:
            self.caveats.append(cut_short(self._samples / self.rate, promised / self.rate))
