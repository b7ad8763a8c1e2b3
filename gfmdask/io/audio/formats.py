"""Choose a decoder by a file's bytes, and say what a file is when it is not audio."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import soundfile

from gfmdask.errors import AudioError
from gfmdask.io.audio.caveats import Caveat, damaged
from gfmdask.io.audio.chain import ChainDecoder
from gfmdask.io.audio.decoder import Decoder
from gfmdask.io.audio.files import AudioFile
from gfmdask.io.audio.links import OggLink, mp3_links, ogg_links
from gfmdask.io.audio.pages import MARK
from gfmdask.io.audio.sndfile import SndfileDecoder

_MP3 = re.compile(rb"ID3|\xff[\xe0-\xff]")
# libsndfile stops at the length in the header, which MP3 and FLAC files often get wrong.
_FOR_FFMPEG = re.compile(rb"fLaC|RIFF.{4}WAVEfmt .{4}[PU]\0", re.DOTALL)
_REFUSED = {
    rb"\Z": "the file is empty",
    rb"(\xef\xbb\xbf)?\s*<(?i:!doctype|html|head|body|\?xml|!--)": (
        "the file is a web page (HTML or XML), not audio; its download probably failed"
    ),
    rb"version https://git-lfs": "the file is a Git LFS pointer, not audio; run git lfs pull",
    rb"#EXTM3U|ffconcat|\[playlist\]": "the file is a playlist, not audio; it is not followed",
    rb"NIST_1A[\s -~]*?law,embedded-shorten": (
        "µ-law SPHERE compressed with shorten cannot be read; convert it with "
        "sph2pipe -p -f wav IN.sph OUT.wav"
    ),
}
_REFUSAL = re.compile(b"|".join(_REFUSED))


def open_decoder(file: AudioFile, sound_track: int | None) -> Decoder:
    """The caller closes it, and uses it within `decoding_errors`."""
    if _REFUSAL.match(file.head):
        raise AudioError(next(why for sign, why in _REFUSED.items() if re.match(sign, file.head)))
    if file.head.startswith(MARK) and (links := ogg_links(file)):
        openers = [partial(_ogg, file, link, sound_track) for link in links]
    elif _MP3.match(file.head):
        openers = [partial(_ffmpeg, link, sound_track) for link in mp3_links(file)]
    else:
        openers = [partial(_ffmpeg if _FOR_FFMPEG.match(file.head) else _any, file, sound_track)]
    decoder = openers[0]() if len(openers) == 1 else ChainDecoder(openers)
    if sound_track not in (None, decoder.sound_track):
        decoder.close()
        raise AudioError(
            f"there is no sound track {sound_track}: the file has only {decoder.sound_tracks}"
        )
    return decoder


@contextmanager
def decoding_errors(file: AudioFile) -> Iterator[None]:
    """Within this block, whatever a decoder raises becomes an AudioError."""
    try:
        yield
    except Exception as error:
        file.check()
        from_ffmpeg = type(error).__module__.startswith("av.")  # Some are OSErrors too.
        if isinstance(error, AudioError | OSError | MemoryError) and not from_ffmpeg:
            raise
        reason = getattr(error, "strerror", None) or getattr(error, "error_string", error)
        if file.head[4:8] == b"ftyp" and b"moov" not in file.head:
            reason = "an MP4 file that is cut short has lost the index at its end"
        raise AudioError(f"the file is damaged, or not audio of a known kind: {reason}") from None


def _any(file: AudioFile, sound_track: int | None) -> Decoder:
    with suppress(soundfile.LibsndfileError):
        return SndfileDecoder(file)
    return _ffmpeg(file, sound_track)


def _ffmpeg(file: AudioFile, sound_track: int | None) -> Decoder:
    from gfmdask.io.audio.ffmpeg import FfmpegDecoder  # Slow to import.

    with decoding_errors(file):
        return FfmpegDecoder(file, sound_track)


def _ogg(chain: AudioFile, link: OggLink, sound_track: int | None) -> Decoder:
    file = chain if link.end - link.start == chain.size else chain.part(link.start, link.end)
    if not link.codec:
        decoder = _ffmpeg(file, sound_track)
        if link.has_holes:
            decoder.caveats.append(damaged("some of its pages are lost"))
    elif link.is_regular:
        decoder = _any(file, sound_track)
    else:
        from gfmdask.io.audio.ogg import OggDecoder  # Slow to import.

        with decoding_errors(file):
            decoder = OggDecoder(file, link.codec)
    if link.is_cut:
        text = "the file is cut short: analysed up to its last whole page"
        decoder.caveats.append(Caveat("cut_short", text))
    return decoder
