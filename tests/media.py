"""Audio files and shards that the tests make, and read back."""

import io
import tarfile
import zipfile
from fractions import Fraction

import av
import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile

from gfmdask.io.audio import decode, survey
from gfmdask.io.audio.decoder import BLOCK
from gfmdask.io.corpus import Entry, Source
from gfmdask.settings.audio import AudioSettings

RATE = 16_000


def sweep(seconds=2.0, rate=RATE):
    time = np.arange(int(seconds * rate)) / rate
    tone = 0.4 * np.sin(2 * np.pi * (200 + 300 * time / seconds) * time)
    return (np.round(tone * 32768) / 32768).astype(np.float32)


def written(samples, form="WAV", subtype="PCM_16", rate=RATE, **options):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, subtype, format=form, **options)
    return buffer.getvalue()


class Pipe:
    """What an encoder cannot seek in, so that it never learns the length."""

    def __init__(self):
        self.buffer = io.BytesIO()
        self.write = self.buffer.write


def encoded(samples, form, codec, rate=RATE, piped=False, **options):
    target = Pipe() if piped else io.BytesIO()
    with av.open(target, "w", format=form) as container:
        stream = container.add_stream(codec, rate, options, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return (target.buffer if piped else target).getvalue()


def entry_of(content, name="take.wav"):
    fsspec.filesystem("memory").pipe_file(f"/audio/{name}", bytes(content))
    return Entry("take", (Source(f"memory://audio/{name}"),), "")


def read(entry, channels="mix", **settings):
    found = survey(entry, AudioSettings(channels=channels, **settings))
    pieces = list(decode(entry, found))
    assert all(piece.dtype == np.float32 and len(piece) <= BLOCK for piece in pieces)
    assert sum(map(len, pieces)) == found.samples
    return np.concatenate(pieces), found


def two_tones(rate):
    """Twelve seconds of faint noise, with half a second of 1 kHz at 2 s and at 9 s."""
    time = np.arange(12 * rate) / rate
    sounding = (abs(time - 2.25) < 0.25) | (abs(time - 9.25) < 0.25)
    noise = np.random.default_rng(0).normal(0, 0.002, len(time))
    return (0.5 * np.sin(2 * np.pi * 1000 * time) * sounding + noise).astype(np.float32)


def onsets(samples, rate):
    """When each tone starts. The clicks that damage can leave are too short to count."""
    step = rate // 200
    loud = np.abs(samples[: len(samples) // step * step]).reshape(-1, step).max(axis=1) > 0.2
    edges = np.flatnonzero(np.diff(loud, prepend=False, append=False)).reshape(-1, 2)
    return [start * step / rate for start, stop in edges if stop - start > 60]


def muxed(form, codec, tracks, rate, *, retime=None, video=None, default=None, piped=False):
    """`retime` gives each packet's time from its true one, or None to leave the packet out."""
    target = Pipe() if piped else io.BytesIO()
    with av.open(target, "w", format=form) as container:
        packets = []
        picture = video and container.add_stream(video, 25, width=32, height=32)
        options = {"b": "64000", "compression_level": "0"}
        streams = [container.add_stream(codec, rate, options, layout="mono") for _ in tracks]
        if default is not None:
            streams[default].disposition = av.stream.Disposition.default.value
        container.start_encoding()
        for number in range(300 if picture else 0):
            frame = av.VideoFrame(32, 32)
            frame.pts = number
            for plane in frame.planes:
                plane.update(bytes(plane.buffer_size))
            packets += picture.encode(frame)
        packets += picture.encode(None) if picture else []
        for stream, samples in zip(streams, tracks, strict=True):
            for packet in _packets(stream, samples, rate):
                true = float(packet.pts * packet.time_base) if packet.size else None
                if true is not None and (time := retime(true) if retime else true) is not None:
                    packet.pts = packet.dts = round(time / packet.time_base)
                    packets.append(packet)
        container.mux(sorted(packets, key=lambda each: each.dts * each.time_base))
    return (target.buffer if piped else target).getvalue()


def _packets(stream, samples, rate):
    for start in range(0, len(samples), 4096):
        frame = av.AudioFrame.from_ndarray(samples[None, start : start + 4096], "flt", "mono")
        frame.sample_rate, frame.pts, frame.time_base = rate, start, Fraction(1, rate)
        yield from stream.encode(frame)
    yield from stream.encode(None)


def pack(path, files):
    """A shard of the kind that the name says, from contents by name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        audio = [{"bytes": content, "path": name} for name, content in files.items()]
        pq.write_table(pa.table({"audio": audio}), path, row_group_size=3)
    elif path.suffix == ".zip":
        method = zipfile.ZIP_STORED if "stored" in path.name else zipfile.ZIP_DEFLATED
        with zipfile.ZipFile(path, "w", method) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    else:
        with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w") as archive:
            for name, content in files.items():
                info = tarfile.TarInfo(name)
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
    return path


def unpack(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder
