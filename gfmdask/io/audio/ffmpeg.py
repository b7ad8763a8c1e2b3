"""Decode FLAC, MP3, AAC, WebM, shorten and the sound of videos with FFmpeg, through PyAV."""

import itertools
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import av
import numpy as np

from gfmdask.errors import AudioError
from gfmdask.io.audio import headers
from gfmdask.io.audio.caveats import Caveat, cut_short, damaged
from gfmdask.io.audio.decoder import Glimpse
from gfmdask.io.audio.files import AudioFile
from gfmdask.io.audio.frames import as_blocks, silence
from gfmdask.io.audio.skimming import Irregular, Skimmer

# Only formats that hold their own audio, and no protocol: a playlist can open nothing.
_OPTIONS = {
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,"
    "mpeg,mpegts,nistsphere,ogg,shn,w64,wav,wv",
    "protocol_whitelist": "none",
}
# Before version 19, PyAV refuses a file whose tags are not UTF-8.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__ < "19" else {}
_GUESSED_LENGTHS = ("aac", "ac3", "amr", "eac3", "mpeg", "mpegts", "asf", "avi", "wav")
_UNINDEXED = ("nistsphere", "shn")
_RUN_IN_SECONDS = 0.5  # After a jump, a lossy codec needs some packets to recover.
_LONGEST_GAP_SECONDS = 600
_PADDING_SECONDS = 0.15  # Containers and codecs disagree by a few packets.


class FfmpegDecoder:
    def __init__(self, file: AudioFile) -> None:
        self._file = file
        self._start()

    def _start(self) -> None:
        self.caveats: list[Caveat] = []
        self._lost, self._damaged, file = 0, False, self._file
        file.seek(0)
        self._container = av.open(file, "r", container_options=_OPTIONS, **_ANY_TAGS)
        try:
            if not self._container.streams.audio:
                raise AudioError("the file has no sound track")
            self._stream = self._container.streams.audio[0]
            if self._stream.codec_context is None:
                raise AudioError("FFmpeg has no decoder for the file's codec")
            self._stream.codec_context.thread_count = 1
            if self._container.format.name == "flac":  # Or damage would be decoded as noise.
                self._stream.codec_context.options = {"err_detect": "crccheck+explode"}
            self._packets = self._demux()
            self._frames = self._decode()
            # Headers can be wrong about rate and channels; the first frame is not.
            first = next(self._frames, None)
            if first is None:
                raise AudioError("no audio can be decoded from the file")
        except BaseException:
            self.close()
            raise
        self._first = first
        self.rate, self.channels = first.sample_rate, first.layout.nb_channels

    def blocks(self) -> Iterator[np.ndarray]:
        given = 0
        for block in as_blocks(itertools.chain([self._first], self._frames), self._first):
            given += len(block)
            yield block
        self._finish(given)

    def skim(self, glimpse: Glimpse | None) -> int | None:
        if self._container.format.name not in ("mp3", "flac"):
            return None
        skimmer = Skimmer(self._stream, self._first)
        frames = skimmer.frames(self._packets, runs=glimpse is not None)
        with suppress(Irregular):
            if glimpse:
                for block in as_blocks(frames, self._first):
                    glimpse(block)
            deque(frames, maxlen=0)
            self._finish(skimmer.samples)
            if not self.caveats:
                return skimmer.samples
        self.close()
        self._start()
        return None

    def skip_towards(self, sample: int) -> int:
        origin, unit = self._first.pts, self._stream.time_base
        seconds = sample / self.rate - _RUN_IN_SECONDS
        if seconds <= 0 or origin is None or not unit or self._container.format.name in _UNINDEXED:
            return 0
        self._container.seek(origin + int(seconds / unit), stream=self._stream)
        self._packets = self._demux()
        self._frames = self._decode()
        first = next(self._frames, None)
        if first is None or first.pts is None:
            raise AudioError(f"no audio can be found at {seconds:.3f} s")
        self._first = first
        return round((first.pts - origin) * unit * self.rate)

    def close(self) -> None:
        self._container.close()

    def _decode(self) -> Iterator[av.AudioFrame]:
        """Frames, with silence for what is damaged between them, so that later times hold."""
        decode, failed, size, due = self._stream.codec_context.decode, 0, 0, 0
        numbered = self._container.format.name == "flac"  # Each frame gives its first sample.
        for packet in self._packets:
            try:
                frames = decode(packet)
            except av.FFmpegError:
                failed += 1
                continue
            for frame in frames:
                if numbered:
                    # A stream that was taken from a longer one does not start at 0.
                    lost = frame.pts - due if frame.pts is not None and (due or failed) else 0
                    due = (frame.pts or due) + frame.samples
                    self._damaged |= frame.pts is None
                else:
                    lost = failed * size
                if 0 < lost < _LONGEST_GAP_SECONDS * frame.sample_rate:
                    self._lost += lost
                    yield from silence(lost, frame)
                failed, size = 0, frame.samples
                yield frame

    def _demux(self) -> Iterator[av.Packet | None]:
        try:
            yield from self._container.demux(self._stream)
        except (av.FFmpegError, IndexError):
            self.caveats.append(damaged("analysed as far as it can be read"))
            yield None

    def _finish(self, samples: int) -> None:
        self._file.check()
        present, promised = samples / self.rate, self._promised_seconds()
        if self._lost:
            self.caveats.append(damaged(f"{self._lost / self.rate:.3f} s became silence"))
        extent = headers.declared_extent(self._file)
        exact = self._container.format.name in ("flac", "nistsphere")
        if promised and promised - present > (1e-6 if exact else _PADDING_SECONDS):
            missing = damaged(f"{promised - present:.3f} s are missing from it")
            self.caveats.append(missing if self._damaged else cut_short(present, promised))
        elif extent and extent.offset + (extent.length or 0) > self._file.size:
            self.caveats.append(cut_short(present))

    def _promised_seconds(self) -> float | None:
        stream, kind = self._stream, self._container.format.name
        if samples := headers.sphere_samples(self._file):
            return samples / self.rate
        # An MP3 gives its length only in the tag that also gives the encoder's delay.
        if kind in _GUESSED_LENGTHS or (kind == "mp3" and not stream.start_time):
            return None
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        if self._container.duration and len(self._container.streams) == 1:
            return (self._container.duration - (self._container.start_time or 0)) / av.time_base
        return None
