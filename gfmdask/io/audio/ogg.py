"""Decode Ogg that has holes, gaps or inexact times, with FFmpeg's codecs.

FFmpeg's own reader gives the page after a hole the time of the page that was lost.
"""

import itertools
from collections.abc import Iterator
from typing import cast

import av
import numpy as np

from gfmdask.errors import AudioError
from gfmdask.io.audio.clock import Clock, Timed
from gfmdask.io.audio.decoder import Decoder
from gfmdask.io.audio.files import AudioFile
from gfmdask.io.audio.frames import as_blocks, shortened
from gfmdask.io.audio.links import HEADER_PACKETS
from gfmdask.io.audio.pages import Page, read_packets, read_pages

_FLAC_STREAM_INFO = slice(17, 51)


class OggDecoder(Decoder):
    def __init__(self, file: AudioFile, codec: str) -> None:
        super().__init__()
        stream = next(read_pages(file)).stream
        self._pages = read_packets(page for page in read_pages(file) if page.stream == stream)
        packets: list[bytes] = []
        for page, more in self._pages:
            packets += more
            if len(packets) >= HEADER_PACKETS[codec]:
                self._last_header = page
                break
        else:
            raise AudioError("no audio can be decoded from the file")
        self._codec = cast(av.AudioCodecContext, av.CodecContext.create(codec, "r"))
        self._codec.extradata = _setup(codec, packets)
        self._delay = int.from_bytes(packets[0][10:12], "little") if codec == "opus" else 0
        self._frames = self._decode()
        first = next(self._frames, None)
        if first is None:
            raise AudioError("no audio can be decoded from the file")
        self._first = first
        self.rate, self.channels = first.frame.sample_rate, first.frame.layout.nb_channels

    def blocks(self) -> Iterator[np.ndarray]:
        first = self._first
        clock = Clock(0 if first.after_damage else first.time or 0)
        self.damage = clock.damage
        yield from as_blocks(clock.place(itertools.chain([first], self._frames)), first.frame)
        self.caveats += clock.caveats

    def close(self) -> None:
        """The codec holds nothing but memory."""

    def _decode(self) -> Iterator[Timed]:
        last, start, hole = self._last_header, None, False
        for page, packets in self._pages:
            hole |= page.number != last.number + 1 and (start is not None or page.start != last.end)
            last = page
            if frames := self._frames_of(packets):
                hole |= None in frames
                if decoded := [frame for frame in frames if frame]:
                    yield from self._timed(decoded, page, start, hole)
                    start, hole = page.granule - self._delay, False

    def _frames_of(self, packets: list[bytes]) -> list[av.AudioFrame | None]:
        """None stands for a packet that cannot be decoded."""
        frames: list[av.AudioFrame | None] = []
        for data in filter(None, packets):
            if self._codec.name == "flac" and data[0] != 0xFF:  # Tags, and no sound.
                continue
            try:
                frames += self._codec.decode(av.Packet(data))
            except av.FFmpegError:
                frames.append(None)
        return frames

    def _timed(
        self, frames: list[av.AudioFrame], page: Page, start: int | None, hole: bool
    ) -> Iterator[Timed]:
        """A page gives only the sample at its end. `start` is that of the page before."""
        end, rate = page.granule - self._delay, frames[0].sample_rate
        length = sum(frame.samples for frame in frames)
        if hole or start is None:
            start = max(end - length, start or 0)
        if page.is_last and 0 < (padding := start + length - end) < frames[-1].samples:
            frames[-1] = shortened(frames[-1], padding)
        # Muxers close a page once it spans a gap, so a gap lies before its last packet.
        last_start = max(end, start + length) - frames[-1].samples
        for frame in frames:
            time = last_start if frame is frames[-1] and not page.is_last else start
            yield Timed(frame, time / rate, hole and frame is frames[0])
            start += frame.samples


def _setup(codec: str, headers: list[bytes]) -> bytes:
    """The headers as FFmpeg's codecs take them. For Vorbis, the first two sizes come first."""
    if codec != "vorbis":
        return headers[0][_FLAC_STREAM_INFO] if codec == "flac" else headers[0]
    sizes = (b"\xff" * (len(each) // 255) + bytes([len(each) % 255]) for each in headers[:2])
    return b"".join([b"\x02", *sizes, *headers[:3]])
