"""Decode FLAC, MP3, AAC, WebM, shorten and the sound of videos with FFmpeg, through PyAV."""

import itertools
from collections.abc import Iterator

import av
import numpy as np

from gfmdask.errors import AudioError
from gfmdask.io.audio import headers
from gfmdask.io.audio.decoder import BLOCK, cut_short
from gfmdask.io.audio.files import AudioFile

# Only formats that hold their own audio, and no protocol: a playlist can open nothing.
_OPTIONS = {
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,"
    "mpeg,mpegts,nistsphere,ogg,shn,w64,wav,wv",
    "protocol_whitelist": "none",
}
_GUESSED_LENGTHS = ("aac", "ac3", "amr", "eac3", "mpeg", "mpegts", "asf", "avi", "wav")
_UNINDEXED = ("nistsphere", "shn")
_RUN_IN_SECONDS = 0.5  # After a jump, a lossy codec needs some packets to recover.
_PADDING_SECONDS = 0.15  # Containers and codecs disagree by a few packets.


class FfmpegDecoder:
    proven: int | None = None

    def __init__(self, file: AudioFile) -> None:
        self._file = file
        self.notes: list[str] = []
        self._lost = 0
        file.seek(0)
        self._container = av.open(file, "r", container_options=_OPTIONS, metadata_errors="ignore")
        try:
            if not self._container.streams.audio:
                raise AudioError("the file has no sound track")
            self._stream = self._container.streams.audio[0]
            if self._stream.codec_context is None:
                raise AudioError("FFmpeg has no decoder for the file's codec")
            self._stream.codec_context.thread_count = 1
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
        queue, given = av.AudioFifo(), 0
        to_float = av.AudioResampler("flt")
        for frame in self._uniform():
            frame.pts = None
            queue.write(frame)
            while queue.samples >= BLOCK:
                given += BLOCK
                yield self._array(to_float, queue.read(BLOCK))
        self._file.check()
        self._take_notes(given + queue.samples)
        if queue.samples:
            yield self._array(to_float, queue.read())

    def skip_towards(self, sample: int) -> int:
        origin, unit = self._first.pts, self._stream.time_base
        seconds = sample / self.rate - _RUN_IN_SECONDS
        if seconds <= 0 or origin is None or not unit or self._container.format.name in _UNINDEXED:
            return 0
        self._container.seek(origin + int(seconds / unit), stream=self._stream)
        self._frames = self._decode()
        first = next(self._frames, None)
        if first is None or first.pts is None:
            raise AudioError(f"no audio can be found at {seconds:.3f} s")
        self._first = first
        return round((first.pts - origin) * unit * self.rate)

    def close(self) -> None:
        self._container.close()

    def _array(self, to_float: av.AudioResampler, frame: av.AudioFrame | None) -> np.ndarray:
        (packed,) = to_float.resample(frame)
        return packed.to_ndarray().reshape(-1, self.channels)

    def _decode(self) -> Iterator[av.AudioFrame]:
        """Frames, with silence for damaged packets between them, so that later times hold."""
        decode, damaged, last = self._stream.codec_context.decode, 0, None
        for packet in self._packets():
            try:
                frames = decode(packet)
            except av.FFmpegError:
                damaged += 1
                continue
            if frames:
                if damaged and last is not None:
                    self._lost += damaged * last.samples
                    yield from itertools.repeat(_silence_like(last), damaged)
                damaged, last = 0, frames[-1]
                yield from frames

    def _packets(self) -> Iterator[av.Packet | None]:
        try:
            yield from self._container.demux(self._stream)
        except (av.FFmpegError, IndexError):
            self.notes.append("the file is damaged: analysed as far as it can be read")
            yield None

    def _uniform(self) -> Iterator[av.AudioFrame]:
        """Frames in the first one's form, which files that were joined do not keep."""
        frames = itertools.chain([self._first], self._frames)
        wanted = _form(self._first)
        for form, run in itertools.groupby(frames, _form):
            if form == wanted:
                yield from run
                continue
            resampler = av.AudioResampler(self._first.format, self._first.layout, self.rate)
            for frame in run:
                frame.pts = None
                yield from resampler.resample(frame)
            yield from resampler.resample(None)

    def _take_notes(self, samples: int) -> None:
        present, promised = samples / self.rate, self._promised_seconds()
        if self._lost:
            self.notes.append(f"the file is damaged: {self._lost / self.rate:.3f} s became silence")
        exact = self._container.format.name in ("flac", "nistsphere")
        if promised and promised - present > (1e-6 if exact else _PADDING_SECONDS):
            self.notes.append(cut_short(present, promised))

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


def _form(frame: av.AudioFrame) -> tuple[int, int, str]:
    return frame.sample_rate, frame.layout.nb_channels, frame.format.name


def _silence_like(frame: av.AudioFrame) -> av.AudioFrame:
    silence = av.AudioFrame(frame.format.name, frame.layout, frame.samples)
    silence.sample_rate = frame.sample_rate
    for plane in silence.planes:
        plane.update((b"\x80" if frame.format.bytes == 1 else b"\0") * plane.buffer_size)
    return silence
