"""Choose a decoder by a file's bytes, and say what a file is when it is not audio."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import soundfile

from gfmdask.errors import AudioError
from gfmdask.io.audio import headers
from gfmdask.io.audio.decoder import Decoder
from gfmdask.io.audio.files import AudioFile
from gfmdask.io.audio.sndfile import SndfileDecoder

# libsndfile stops at the length in the header, which MP3 and FLAC files often get wrong.
_FOR_FFMPEG = re.compile(rb"ID3|fLaC|\xff[\xe0-\xff]|RIFF.{4}WAVEfmt .{4}[PU]\0", re.DOTALL)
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


@contextmanager
def open_decoder(file: AudioFile) -> Iterator[Decoder]:
    """Within this block, whatever a decoder raises becomes an AudioError."""
    try:
        with closing(_decoder(file)) as decoder:
            yield decoder
    except Exception as error:
        file.check()
        from_ffmpeg = type(error).__module__.startswith("av.")  # Some are OSErrors too.
        if isinstance(error, AudioError | OSError | MemoryError) and not from_ffmpeg:
            raise
        reason = getattr(error, "strerror", None) or getattr(error, "error_string", error)
        if file.head[4:8] == b"ftyp" and b"moov" not in file.head:
            reason = "an MP4 file that is cut short has lost the index at its end"
        raise AudioError(f"the file is damaged, or not audio of a known kind: {reason}") from None


def _decoder(file: AudioFile) -> Decoder:
    if _REFUSAL.match(file.head):
        raise AudioError(next(why for sign, why in _REFUSED.items() if re.match(sign, file.head)))
    chained = file.head.startswith(b"OggS") and headers.ogg_ending(file) == "chained"
    if not chained and not _FOR_FFMPEG.match(file.head):
        with suppress(soundfile.LibsndfileError):
            return SndfileDecoder(file)
    from gfmdask.io.audio.ffmpeg import FfmpegDecoder  # Slow to import.

    return FfmpegDecoder(file)
