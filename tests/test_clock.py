"""Times are those that a player shows, in every container."""

import io
import itertools
from dataclasses import replace

import av
import numpy as np
import pytest

from gfmdask.errors import AudioError, SettingsError
from gfmdask.io.audio import is_outdated
from gfmdask.io.corpus import list_corpus
from gfmdask.settings.audio import AudioSettings
from tests.media import entry_of, muxed, onsets, read, two_tones, written

RATE = 48_000
TONES = two_tones(RATE)
VIDEOS = [
    ("mp4", "aac", "mpeg4"),
    ("mov", "alac", "mpeg4"),
    ("matroska", "libopus", "mpeg4"),
    ("matroska", "pcm_s16le", "mpeg4"),
    ("webm", "libopus", "libvpx"),
    ("mpeg", "mp2", "mpeg1video"),
    ("mpegts", "ac3", "mpeg2video"),
    ("flv", "libmp3lame", "flv"),
]


def heard(content, times=(2, 9), **settings):
    """The kinds of the caveats, once the tones are known to be on time."""
    samples, found = read(entry_of(content, "take"), **settings)
    assert onsets(samples, found.rate) == pytest.approx(times, abs=0.05)
    return [caveat.kind for caveat in found.caveats]


def without(start, end):
    return lambda time: None if start <= time < end else time


def zeroed(content, start, count):
    return content[:start] + bytes(count) + content[start + count :]


def test_public_faults(data):
    kinds = {
        "gap": ["gaps"],
        "gap-copied": ["gaps"],
        "hole": ["damaged"],
        "second-track": ["other_tracks"],
    }
    entries = list_corpus(data / "faults/clock")
    assert len(entries) == 8
    for entry in entries:
        samples, found = read(entry)
        assert onsets(samples, found.rate) == pytest.approx([2, 9], abs=0.025), entry.id
        assert found.samples / found.rate == pytest.approx(12, abs=0.025), entry.id
        assert [caveat.kind for caveat in found.caveats] == kinds.get(entry.id, []), entry.id


@pytest.mark.parametrize(("form", "codec", "video"), VIDEOS)
def test_sound_that_starts_late_and_has_a_gap(form, codec, video):
    def late(time):
        return None if time < 1.5 else without(4, 7)(time)

    piped = form == "webm"
    content = muxed(form, codec, [TONES], RATE, retime=late, video=video, piped=piped)
    assert heard(content) == ["gaps"]


@pytest.mark.parametrize(("form", "codec", "video"), [VIDEOS[0], VIDEOS[5], VIDEOS[7]])
def test_sound_that_starts_very_late_is_found_and_is_no_fault(form, codec, video):
    assert heard(muxed(form, codec, [TONES], RATE, retime=without(-1, 8), video=video), [9]) == []


@pytest.mark.parametrize(
    ("form", "codec", "piped"),
    [
        ("ogg", "libopus", False),
        ("ogg", "flac", False),
        ("webm", "libopus", True),
        ("ipod", "aac", False),
    ],
)
def test_gaps_in_sound_alone(form, codec, piped):
    def sparse(time):
        """As a call recorder sends it: in silence, one packet in twenty."""
        return None if 3 < time < 8 and round(50 * time) % 20 else time

    assert heard(muxed(form, codec, [TONES], RATE, retime=without(4, 7), piped=piped)) == ["gaps"]
    assert heard(muxed(form, codec, [TONES], RATE, retime=sparse, piped=piped)) == ["gaps"]


@pytest.mark.parametrize(
    ("form", "codec", "rate"),
    [
        ("asf", "wmav2", 22_050),
        ("avi", "libmp3lame", 44_100),
        ("matroska", "ac3", 32_000),
        ("mp4", "aac", 8000),
        ("mpeg", "mp2", 44_100),
        ("ogg", "libopus", 16_000),
        ("wv", "wavpack", 8000),
    ],
)
def test_a_whole_file_has_no_caveat(form, codec, rate):
    content = muxed(form, codec, [two_tones(rate)], rate, piped=form == "matroska")
    samples, found = read(entry_of(content, "take"))
    assert np.diff(onsets(samples, found.rate)) == pytest.approx([7], abs=0.01)
    assert found.message == ""


def test_jitter_adds_no_silence():
    jitter = itertools.cycle([0, 0.04, 0.025, 0.01, 0, 0])
    content = muxed("webm", "libopus", [TONES], RATE, retime=lambda time: time + next(jitter))
    assert heard(content) == []


def test_sound_that_runs_ahead_of_its_timestamps():
    content = muxed("webm", "libopus", [TONES], RATE, retime=lambda time: 0.99 * time)
    assert heard(content, [1.98, 8.91]) == ["timestamps"]


def test_timestamps_that_start_again():
    halves = [muxed("mpegts", "mp2", [half], RATE) for half in np.split(TONES, 2)]
    assert heard(b"".join(halves)) == []


@pytest.mark.parametrize("form", ["webm", "ogg"])
def test_a_wild_timestamp_makes_no_silence(form):
    content = muxed(form, "libopus", [TONES], RATE, retime=lambda time: time + 36_000 * (time > 5))
    assert heard(content) == ["timestamps"]


def test_many_long_gaps_are_limited_too():
    content = muxed(
        "matroska", "pcm_s16le", [np.zeros(200_000, "f")], 100, retime=lambda t: 9e3 * t
    )
    assert read(entry_of(content, "take"))[1].samples == 200_000
    tones = two_tones(8000)
    content = muxed("matroska", "pcm_s16le", [tones], 8000, retime=lambda time: 2000 * time)
    assert read(entry_of(content, "take"))[1].samples < 8000 * 3600


@pytest.mark.parametrize("size", [200, 6000])
@pytest.mark.parametrize(
    ("form", "codec"),
    [
        ("mp4", "aac"),
        ("matroska", "libopus"),
        ("mpeg", "mp2"),
        ("adts", "aac"),
        ("mp3", "libmp3lame"),
        ("ogg", "libopus"),
        ("ogg", "flac"),
    ],
)
def test_damage_keeps_its_length(form, codec, size):
    content = muxed(form, codec, [TONES], RATE, piped=form == "matroska")
    kinds = heard(zeroed(content, len(content) // 3, size))
    assert set(kinds) <= {"damaged"} or form == "mpeg"  # Its lost packets look like a gap.
    assert kinds or size == 200  # So little may spoil a packet and still leave it readable.


@pytest.mark.parametrize(("form", "subtype"), [("OGG", "VORBIS"), ("OGG", "OPUS"), ("MP3", None)])
def test_a_hole_anywhere_moves_nothing(form, subtype):
    content = written(two_tones(16_000), form, subtype, 16_000)
    whole, found = read(entry_of(content, "take"))
    expected, step = onsets(whole, found.rate), len(content) // 6
    for start in range(max(step, 4500), len(content) - 5000, step):
        samples, found = read(entry_of(zeroed(content, start, 700), "take"))
        assert [caveat.kind for caveat in found.caveats] == ["damaged"]
        assert len(samples) / found.rate == pytest.approx(12, abs=0.05)
        for onset in onsets(samples, found.rate):
            assert any(-0.05 < onset - each < 0.25 for each in expected)


@pytest.mark.parametrize(
    ("form", "subtype", "rate", "channels"),
    [
        ("OGG", "VORBIS", 22_050, 1),
        ("OGG", "VORBIS", 16_000, 2),
        ("OGG", "OPUS", 8000, 1),
        ("MP3", None, 24_000, 2),
    ],
)
def test_a_chain_is_whole(form, subtype, rate, channels):
    first = written(two_tones(16_000)[: 6 * 16_000], form, subtype, 16_000)
    second = written(np.tile(two_tones(rate)[6 * rate :, None], channels), form, subtype, rate)
    assert heard(first + second) == []
    assert heard(first + first, [2, 8]) == []
    assert read(entry_of(first + second, "take"))[1].samples == 12 * 16_000
    assert heard(first + second[: -len(second) // 12]) == ["cut_short"]


def test_joined_mp3_with_only_tags_between():
    tag = b"ID3\4\0\0\0\0\x08\0" + np.random.default_rng(0).bytes(1024)
    halves = [muxed("mp2", "mp2", [half], RATE) for half in np.split(TONES, 2)]
    assert heard(halves[0] + tag + halves[1]) == []


def test_opus_that_was_converted_from_matroska():
    target = io.BytesIO()
    with (
        av.open(io.BytesIO(muxed("webm", "libopus", [TONES], RATE))) as source,
        av.open(target, "w", format="ogg") as copy,
    ):
        stream = copy.add_stream_from_template(source.streams.audio[0])
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                copy.mux(packet)
    assert heard(target.getvalue()) == []


@pytest.mark.parametrize(("form", "codec"), [("matroska", "flac"), ("mp4", "aac")])
def test_the_default_sound_track_or_the_chosen_one(form, codec):
    content = muxed(form, codec, [TONES[RATE:], TONES], RATE, default=1)
    assert heard(content) == ["other_tracks"]
    assert heard(content, [1, 8], sound_track=1) == []
    with pytest.raises(AudioError, match="no sound track 3: the file has only 2"):
        heard(content, sound_track=3)
    with pytest.raises(AudioError, match="no sound track 2"):
        heard(written(TONES), sound_track=2)
    with pytest.raises(SettingsError, match="counted from 1"):
        AudioSettings.checked({"sound_track": 0})


def test_only_what_an_older_decoding_may_have_misread_is_outdated():
    wav, ogg = (entry_of(written(TONES[:999], form, None), f"a.{form}") for form in ("WAV", "OGG"))
    found = read(ogg)[1]
    assert not is_outdated(ogg, found)
    assert is_outdated(ogg, replace(found, version=1))
    assert not is_outdated(wav, replace(found, version=1))


def test_damage_inside_an_mp3_packet_keeps_its_length(caplog):
    caplog.set_level("WARNING")  # A local cluster of an earlier test may have silenced it.
    content = muxed("mp3", "libmp3lame", [TONES], RATE)
    with av.open(io.BytesIO(content)) as container:
        inside = [packet.pos for packet in container.demux()][250] + 4
    heard(content[:inside] + b"\xff" * 16 + content[inside + 16 :])
    assert "damaged: 0.024 s became silence" in caplog.text
