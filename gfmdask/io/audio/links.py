"""Find the links of a chain: whole Ogg or MP3 files that were put end to end."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gfmdask.io.audio import headers
from gfmdask.io.audio.files import AudioFile
from gfmdask.io.audio.pages import MARK, Page, read_packets, read_pages

HEADER_PACKETS = {"vorbis": 3, "opus": 2, "flac": 1}
_CODECS = {b"\x01vorb": "vorbis", b"OpusH": "opus", b"\x7fFLAC": "flac"}
# The samples in an Opus frame, by the top five bits of its packet (RFC 6716, section 3.1).
_OPUS_FRAME = (480, 960, 1920, 2880) * 3 + (480, 960) * 2 + (120, 240, 480, 960) * 4


@dataclass
class OggLink:
    start: int
    end: int
    codec: str = ""
    """vorbis, opus or flac, if the link has just one stream and it is of those."""
    is_regular: bool = True
    """Whether the packets' lengths add up to the pages' times, with nothing between pages."""
    has_holes: bool = False
    is_cut: bool = False


def ogg_links(file: AudioFile) -> list[OggLink]:
    links: list[OggLink] = []
    for _, numbered in itertools.groupby(_by_link(read_pages(file)), lambda each: each[0]):
        links.append(_inspect(file, (page for _, page in numbered)))
    return links


def mp3_links(file: AudioFile) -> list[AudioFile]:
    """An encoder's tag gives the length of its file, so another file can be sought there."""
    starts, tag = [0], headers.encoder_tag(file, 0)
    while tag and tag.end < file.size:
        start = tag.end + (128 if file.at(tag.end, 3) == b"TAG" else 0)
        if tag := headers.encoder_tag(file, start):
            starts.append(start)
    if len(starts) == 1:
        return [file]
    return [file.part(start, end) for start, end in itertools.pairwise([*starts, file.size])]


def _by_link(pages: Iterable[Page]) -> Iterator[tuple[int, Page]]:
    """A link opens with the first page of each of its streams."""
    link, opening = 0, True
    for page in pages:
        link += page.is_first and not opening
        opening = page.is_first
        yield link, page


def _inspect(file: AudioFile, pages: Iterator[Page]) -> OggLink:
    first = last = next(pages)
    codec = _CODECS.get(first.body[:5], "")
    link = OggLink(first.start, first.end, codec if len(first.body) >= 19 else "")
    tally, numbers = _Tally(link.codec, first.body), {first.stream: first.number}
    for page, packets in read_packets(pages):
        if page.is_first:
            link.codec = ""
        elif page.number != numbers.get(page.stream, -2) + 1:
            # A broadcast's headers are followed by whichever page was being sent.
            link.has_holes |= last.granule > 0 or page.start != last.end
            link.is_regular = False
        if link.codec and link.is_regular:
            on_time = link.codec == "flac" or tally.agrees(page, packets)
            link.is_regular = on_time and page.start == last.end
        numbers[page.stream], last = page.number, page
    link.end = last.end
    # Live recorders never mark their last page, so only a piece of a page proves a cut.
    rest = file.at(last.end, len(MARK) + 1)
    link.is_cut = not last.is_last and rest not in (b"", MARK + b"\x02")
    return link


class _Tally:
    """Adds up the samples in a stream's packets, without decoding them."""

    def __init__(self, codec: str, header: bytes) -> None:
        self._is_opus = codec == "opus"
        self._headers_left, self._samples = HEADER_PACKETS.get(codec, 1) - 1, 0
        sizes = int.from_bytes(header[28:29])
        self._vorbis_steps = (1 << (sizes & 15)) // 2, (1 << (sizes >> 4)) // 2

    def agrees(self, page: Page, packets: list[bytes]) -> bool:
        sound = packets[self._headers_left :]
        self._headers_left = max(self._headers_left - len(packets), 0)
        if not sound:
            return True
        if not all(sound):
            return False
        lengths = list(map(_opus_samples if self._is_opus else self._vorbis_samples, sound))
        self._samples += sum(lengths)
        # Vorbis blocks overlap, and the last page of either codec leaves out the padding.
        slack = 0 if self._is_opus else self._vorbis_steps[1]
        padding = lengths[-1] if page.is_last else 0
        return 0 <= self._samples - page.granule <= slack + padding

    def _vorbis_samples(self, packet: bytes) -> int:
        """Encoders mark a long block with this bit. If one does not, the tally just fails."""
        return self._vorbis_steps[packet[0] >> 1 & 1]


def _opus_samples(packet: bytes) -> int:
    frames = (1, 2, 2, int.from_bytes(packet[1:2]) & 63)[packet[0] & 3]
    return frames * _OPUS_FRAME[packet[0] >> 3]
