"""Decode FFmpeg's packets, and say when each frame is due."""

import functools
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator

import av

from gfmdask.io.audio import headers
from gfmdask.io.audio.clock import JITTER, Timed
from gfmdask.io.audio.files import AudioFile
from gfmdask.io.audio.matroska import is_broken_between

Packets = Iterable[av.Packet | None]

_RECENT_PACKETS = 16  # Their mean size says how many packets a run of damaged bytes has replaced.


def by_timestamps(packets: Packets, stream: av.AudioStream, file: AudioFile) -> Iterator[Timed]:
    """For a container that times its packets."""
    decode, tick = stream.codec_context.decode, float(stream.time_base or 0)
    kind = stream.container.format.name
    has_no_gaps, is_matroska = kind == "flac", kind.startswith("matroska")
    failed, last_stamp, last_packet, due = False, None, None, math.inf
    for packet in packets:
        try:
            frames = decode(packet)
        except av.FFmpegError:
            failed = True
            continue
        for frame in frames:
            # The frames of one packet may all have its timestamp.
            stamp = frame.pts
            time = None if stamp is None or stamp == last_stamp else stamp * tick
            if is_matroska and time is not None:
                if time - due > JITTER and last_packet and packet:
                    failed |= is_broken_between(file, last_packet, packet)
                due = time + frame.samples / frame.sample_rate
            yield Timed(frame, time, failed or has_no_gaps)
            failed, last_stamp, last_packet = failed and time is None, stamp, packet


class Counter:
    """Times a bare stream, such as MP3, by counting its frames and those that damage took."""

    def __init__(
        self, file: AudioFile, stream: av.AudioStream, all_packets: Callable[[], Packets]
    ) -> None:
        """`all_packets` reads the file anew, without disturbing the reading under way."""
        self._file, self._stream, self._all_packets = file, stream, all_packets
        self._format = stream.container.format.name
        self._sizes = deque[int](maxlen=_RECENT_PACKETS)

    def frames(self, packets: Packets) -> Iterator[Timed]:
        time, length = None, 0.0
        failed = junk = tags = 0
        for packet in packets:
            if packet is not None and packet.size:
                if self._format in ("mp3", "aac") and not _is_frame(packet):
                    junk, tags = junk + packet.size, tags + headers.tags_length(bytes(packet))
                    continue
                self._sizes.append(packet.size)
            try:
                frames = self._stream.codec_context.decode(packet)
            except av.FFmpegError:
                failed += 1
                continue
            for frame in frames:
                if time is None:
                    time = frame.time or 0.0
                elif failed or junk > tags:
                    time += length * (failed + self._packets_in(max(junk - tags, 0)))
                yield Timed(frame, time, bool(length and (failed or junk) and not tags))
                failed = junk = tags = 0
                length = frame.samples / frame.sample_rate
                time += length

    def _packets_in(self, junk: int) -> int:
        if not junk or not self._sizes:
            return 0
        return round(junk * (self._lost_per_byte or len(self._sizes) / sum(self._sizes)))

    @functools.cached_property
    def _lost_per_byte(self) -> float | None:
        """An MP3's tag counts its packets, which shows how many the damage took in all."""
        tag = headers.encoder_tag(self._file, 0) if self._format == "mp3" else None
        if tag is None or not 0 <= self._file.size - tag.end <= 128:
            return None
        lost, junk = tag.packets, 0
        for packet in self._all_packets():
            if packet is not None and _is_frame(packet):
                lost -= 1
            elif packet is not None:
                junk += packet.size
        return lost / junk if lost > 0 and junk else None


def _is_frame(packet: av.Packet) -> bool:
    """Bytes of an MP3 or AAC stream that are no frame come at the start of a packet."""
    return packet.size > 1 and (head := memoryview(packet))[0] == 0xFF and head[1] >= 0xE0
