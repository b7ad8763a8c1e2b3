"""Count the samples of an MP3 or FLAC stream from its packets, decoding only a few."""

import itertools
from collections.abc import Iterable, Iterator

import av

# Packets that are decoded: those at the start, then a run in every period, then the last.
_OPENING, _RUN, _PERIOD = 8, 6, 64
_SHORT = 200  # Runs start only after this many, lest they miss the one sound in a short clip.


class Irregular(Exception):
    """The packets do not prove the count."""


class Skimmer:
    def __init__(self, stream: av.AudioStream, first: av.AudioFrame) -> None:
        """`first` is the only frame that has been decoded so far."""
        self._codec, self._first = stream.codec_context, first
        assert stream.time_base is not None
        self._samples_per_tick = float(stream.time_base * first.sample_rate)
        self.samples = first.samples

    def frames(self, packets: Iterable[av.Packet | None], *, runs: bool) -> Iterator[av.AudioFrame]:
        """Count all the packets, and give the frames of some; with `runs`, from all over."""
        whole = (packet for packet in packets if packet is not None and packet.size)
        is_mp3, sign, due, jumped = self._codec.name != "flac", None, None, False
        yield self._first
        for index, (packet, following) in enumerate(
            itertools.pairwise(itertools.chain(whole, [None]))
        ):
            assert packet is not None
            sign = sign or _signature(packet, is_mp3)
            if _signature(packet, is_mp3) != sign or due not in (None, packet.pts):
                raise Irregular
            if packet.pts is None or not packet.duration:
                raise Irregular
            due = packet.pts + packet.duration
            in_run = runs and (index < _SHORT or index % _PERIOD < _RUN)
            wanted = index < _OPENING or in_run or following is None
            if wanted or packet.has_sidedata("skip_samples"):
                yield from self._decoded(packet, jumped)
                jumped = False
            else:
                self.samples += round(packet.duration * self._samples_per_tick)
                jumped = True

    def _decoded(self, packet: av.Packet, jumped: bool) -> list[av.AudioFrame]:
        if jumped:
            self._codec.flush_buffers()
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            raise Irregular from None
        self.samples += sum(frame.samples for frame in frames)
        return frames


def _signature(packet: av.Packet, is_mp3: bool) -> tuple[int, ...]:
    """The bits of a packet's header that mark it as one, and give its rate and channels."""
    if packet.size < 4:
        raise Irregular
    header = memoryview(packet)
    if is_mp3:
        return header[0], header[1] & 0xFE, header[2] & 0x0C, header[3] >> 6 == 3
    return header[0], header[1], header[2] & 0x0F
