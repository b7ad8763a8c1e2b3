"""Decode FLAC, MP3, AAC, WebM, shorten and the sound of videos with FFmpeg, through PyAV."""

import itertools
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

import av
import numpy as np

from gfmdask.errors import AudioError
from gfmdask.io.audio import containers, headers
from gfmdask.io.audio.adts import adts_packets
from gfmdask.io.audio.caveats import cut_short, damaged
from gfmdask.io.audio.clock import Clock, Timed
from gfmdask.io.audio.decoder import Decoder, Glimpse
from gfmdask.io.audio.files import AudioFile
from gfmdask.io.audio.frames import as_blocks
from gfmdask.io.audio.skimming import Irregular, Skimmer
from gfmdask.io.audio.timing import Counter, by_timestamps

_TIMESTAMPED = ("asf", "avi", "flac", "flv", "matroska", "mov", "mpeg", "mpegts", "ogg", "wv")
_RUN_IN_SECONDS = 0.5  # A jump aims this far before the sample that is wanted.
_PADDING_SECONDS = 0.15  # Containers and codecs disagree by a few packets.
_PADDING_PACKETS = 4  # The same, at rates so low that a few packets last longer.


class FfmpegDecoder(Decoder):
    def __init__(self, file: AudioFile, sound_track: int | None) -> None:
        self._file, self._wanted_track = file, sound_track
        self._start()

    def _start(self) -> None:
        super().__init__()
        self._container = containers.open_container(self._file)
        self._format = self._container.format.name.partition(",")[0]
        try:
            self._choose_stream()
            # Headers can be wrong about rate and channels; the first frame is not.
            first = self._begin()
            if first is None:
                raise AudioError("no audio can be decoded from the file")
        except BaseException:
            self.close()
            raise
        self._first = first
        self.rate, self.channels = first.frame.sample_rate, first.frame.layout.nb_channels
        self.seeks_exactly = self._format == "flac"
        self._clock = Clock(self._origin())

    def blocks(self) -> Iterator[np.ndarray]:
        self.damage = self._clock.damage
        frames = self._clock.place(itertools.chain([self._first], self._frames))
        yield from as_blocks(frames, self._first.frame)
        self.caveats += self._clock.caveats
        self._finish(self._clock.now)

    def skim(self, glimpse: Glimpse | None) -> int | None:
        if self._format not in ("mp3", "flac") or self._first.time != self._clock.origin:
            return None
        skimmer = Skimmer(self._stream, self._first.frame)
        frames = skimmer.frames(self._packets, runs=glimpse is not None)
        with suppress(Irregular):
            if glimpse:
                for block in as_blocks(frames, self._first.frame):
                    glimpse(block)
            deque(frames, maxlen=0)
            self._finish(skimmer.samples / self.rate)
            if not self.caveats:
                return skimmer.samples
        self.close()
        self._start()
        return None

    def skip_towards(self, sample: int) -> int:
        origin, tick = self._clock.origin, self._stream.time_base
        seconds = sample / self.rate - _RUN_IN_SECONDS
        if seconds <= 0 or not tick:
            return 0
        with suppress(av.FFmpegError):
            self._container.seek(int((origin + seconds) / tick), stream=self._stream)
            first = self._begin()
            if first and first.time is not None:
                position = round((first.time - origin) * self.rate)
                if 0 <= position <= sample:
                    self._first, self._clock = first, Clock(origin, position / self.rate)
                    return position
        self.close()
        self._start()
        return 0

    def close(self) -> None:
        self._container.close()

    def _choose_stream(self) -> None:
        self.sound_tracks = len(self._container.streams.audio)
        self.sound_track = containers.choose_sound_track(self._container, self._wanted_track)
        self._stream = self._container.streams.audio[self.sound_track - 1]
        if self._stream.codec_context is None:
            raise AudioError("FFmpeg has no decoder for the file's codec")
        self._stream.codec_context.thread_count = 1
        if self._stream.codec_context.name == "flac":  # Or damage would be decoded as noise.
            self._stream.codec_context.options = {"err_detect": "crccheck+explode"}

    def _begin(self) -> Timed | None:
        """Decode from where the container stands, and return the first frame."""
        self._packets = adts_packets(self._file) if self._format == "aac" else self._demux()
        if self._format in _TIMESTAMPED:
            self._frames = by_timestamps(self._packets, self._stream, self._file)
        else:
            counter = Counter(self._file, self._stream, self._all_packets)
            self._frames = counter.frames(self._packets)
        return next(self._frames, None)

    def _origin(self) -> float:
        """A player's clock starts with the first of the streams."""
        starts = containers.start_times(self._container)
        if self._format not in _TIMESTAMPED:
            return self._first.time or 0
        if self._format == "flac" or not self._first.after_damage:
            starts.pop(self._stream.index, None)  # It may lie before the codec's delay.
        return min([self._first.time or 0, *starts.values()])

    def _demux(self) -> Iterator[av.Packet | None]:
        try:
            yield from self._container.demux(self._stream)
        except av.FFmpegError:
            self.caveats.append(damaged("analysed as far as it can be read"))
            yield None
        except IndexError:  # PyAV's, after the last packet, if streams appeared on the way.
            yield None

    def _all_packets(self) -> Iterator[av.Packet]:
        with containers.open_container(self._file) as container:
            yield from container.demux(audio=0)

    def _finish(self, present: float) -> None:
        self._file.check()
        end = containers.promised_end(self._file, self._stream, self.rate)
        padding = max(
            _PADDING_SECONDS, _PADDING_PACKETS * self._stream.codec_context.frame_size / self.rate
        )
        if self._format in ("flac", "nistsphere"):
            padding = 0.5 / self.rate
        elif end is not None:
            end -= self._clock.origin
        extent = headers.declared_extent(self._file)
        if end is not None and end - present > padding:
            self.caveats.append(cut_short(present, end))
        elif extent and extent.offset + (extent.length or 0) > self._file.size:
            self.caveats.append(cut_short(present))
