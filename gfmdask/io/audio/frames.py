"""From FFmpeg's small frames to large NumPy blocks, converting once a block."""

import itertools
from collections.abc import Iterable, Iterator

import av
import numpy as np

from gfmdask.io.audio.decoder import BLOCK


def as_blocks(frames: Iterable[av.AudioFrame], first: av.AudioFrame) -> Iterator[np.ndarray]:
    """Float32 over (sample, channel), with the rate and channels of `first`."""
    queue, to_float = av.AudioFifo(), av.AudioResampler("flt")

    def take(count: int) -> np.ndarray:
        (packed,) = to_float.resample(queue.read(count))
        return packed.to_ndarray().reshape(count, -1)

    for frame in _uniform(frames, first):
        frame.pts = None
        queue.write(frame)
        while queue.samples >= BLOCK:
            yield take(BLOCK)
    if queue.samples:
        yield take(queue.samples)


def silence(samples: int, like: av.AudioFrame) -> Iterator[av.AudioFrame]:
    for start in range(0, samples, BLOCK):
        frame = av.AudioFrame(like.format.name, like.layout, min(BLOCK, samples - start))
        frame.sample_rate = like.sample_rate
        if like.time_base:
            frame.time_base = like.time_base
        for plane in frame.planes:
            plane.update((b"\x80" if like.format.bytes == 1 else b"\0") * plane.buffer_size)
        yield frame


def shortened(frame: av.AudioFrame, by: int) -> av.AudioFrame:
    queue, frame.pts = av.AudioFifo(), None
    queue.write(frame)
    return queue.read(frame.samples - by) or frame


def _uniform(frames: Iterable[av.AudioFrame], first: av.AudioFrame) -> Iterator[av.AudioFrame]:
    """In the form of `first`, which files that were joined do not keep."""
    for form, run in itertools.groupby(frames, _form):
        if form == _form(first):
            yield from run
            continue
        resampler = av.AudioResampler(first.format, first.layout, first.sample_rate)
        for frame in itertools.chain(run, [None]):
            for resampled in resampler.resample(frame):
                if first.time_base:
                    resampled.time_base = first.time_base
                yield resampled


def _form(frame: av.AudioFrame) -> tuple[int, int, str]:
    return frame.sample_rate, frame.layout.nb_channels, frame.format.name
