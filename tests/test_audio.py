import csv
import io
import os
import re
import struct
import tracemalloc

import numpy as np
import pytest
import soundfile
import xxhash
from fsspec.implementations.memory import MemoryFileSystem
from hypothesis import given
from hypothesis import strategies as st

from gfmdask.errors import AudioError, SettingsError
from gfmdask.io.audio import decode, decode_span, digest, split_channels, survey, surveying
from gfmdask.io.audio.decoder import BLOCK
from gfmdask.io.corpus import Entry, list_corpus
from gfmdask.settings.audio import AudioSettings
from tests.media import RATE, encoded, entry_of, read, sweep, written


@pytest.fixture(params=["disk", "url"])
def place(request, tmp_path):
    """Local files reach libsndfile by descriptor, and others through Python."""

    def on_disk(content, name="take.wav"):
        (tmp_path / name).write_bytes(content)
        return list_corpus(tmp_path / name)[0]

    return on_disk if request.param == "disk" else entry_of


def test_public_formats_decode_to_their_lengths(data):
    with open(data / "formats/expected.csv") as file:
        expected = {row["file"]: row for row in csv.DictReader(file)}
    entries = {entry.long_id: entry for entry in list_corpus(data / "formats")}
    assert entries.keys() == expected.keys()
    with pytest.raises(AudioError, match="sph2pipe -p"):
        read(entries.pop("sph2pipe/123_2ulaw_shn.sph"))
    for name, entry in entries.items():
        row, (_, found) = expected[name], read(entry, 1)
        lengths = {int(row["samples"] or 236)}
        if name.endswith(".m4a"):  # Newer FFmpegs drop the codec's padding, as the container asks.
            lengths.add(int(row["form"].rpartition("the container declares ")[2]))
        assert (found.rate, found.channels) == (int(row["rate"]), int(row["channels"])), name
        assert found.samples in lengths, name
        assert bool(found.message) == ("early-eof" in name), name


def test_public_formats_have_the_right_values(data):
    def first_channel(name):
        return read(list_corpus(data / "formats" / name)[0], 1)[0]

    for name in ("sph2pipe/123_1pcbe", "sph2pipe/123_2pcle"):
        assert np.array_equal(first_channel(f"{name}_shn.sph"), first_channel(f"{name}.wav"))
    big_endian = first_channel("scipy/test-8000Hz-be-3ch-5S-24bit.wav")
    np.testing.assert_allclose(big_endian, [-1, -0.5, 0, 0.5, 1], atol=1e-6)
    for name in ("mfa/61-70968-0000.flac", "lhotse/common_voice_en_651325.mp3"):
        oracle = soundfile.read(data / "formats" / name)[0]
        np.testing.assert_allclose(first_channel(name), oracle, atol=1e-5)


@pytest.mark.parametrize(
    ("form", "subtype"),
    [
        *((form, "PCM_16") for form in ("WAV", "RF64", "W64", "AIFF", "AU", "NIST", "CAF", "FLAC")),
        *(("WAV", each) for each in ("PCM_U8", "ULAW", "DOUBLE", "IMA_ADPCM", "GSM610")),
        ("FLAC", "PCM_24"),
        ("OGG", "VORBIS"),
        ("OGG", "OPUS"),
    ],
)
def test_blocks_equal_one_read_and_a_cut_file_says_so(place, form, subtype):
    noise = np.random.default_rng(0).normal(0, 0.02, 9 * RATE)
    content = written(sweep(9) + noise, form, subtype)
    whole, found = read(place(content))
    assert np.array_equal(whole, soundfile.read(io.BytesIO(content), len(whole) + 9, dtype="f")[0])
    assert found.message == ""
    part, found = read(place(content[: len(content) // 2]))
    assert 0.35 < len(part) / len(whole) < 0.55
    assert np.array_equal(part[:-5000], whole[: len(part) - 5000])
    assert "cut short" in found.message


@pytest.mark.parametrize("length", [0, 100, 32_000, 0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF])
@pytest.mark.parametrize(("form", "marker"), [("WAV", b"data"), ("AIFF", b"SSND"), ("AU", b".snd")])
def test_a_wrong_length_in_the_header(place, form, marker, length):
    content = bytearray(written(sweep(), form))
    offset = content.index(marker) + (8 if form == "AU" else 4)
    struct.pack_into("<I" if form == "WAV" else ">I", content, offset, length)
    samples, found = read(entry := place(content))
    assert np.array_equal(samples, sweep())
    assert found.digest == digest(entry) == xxhash.xxh3_128_hexdigest(content)
    assert ("goes on" in found.message) == (length in (100, 32_000)) == bool(found.message)


@pytest.mark.parametrize("count", [b"00100", b"00000", b"99999"])
def test_a_wrong_length_in_sphere(count):
    content = written(sweep(), "NIST").replace(b"-i 32000", b"-i " + count)
    assert np.array_equal(read(entry_of(content))[0], sweep())


@pytest.mark.parametrize("total", [0, 1000])
def test_a_wrong_length_in_flac(total):
    content = bytearray(written(sweep(), "FLAC"))
    struct.pack_into(">I", content, 22, total)
    samples, found = read(entry_of(content, "take.flac"))
    assert np.array_equal(samples, sweep())
    assert found.message == ""


@pytest.mark.parametrize(
    "tail", [b"LIST\x20\0\0\0" + b"x" * 32, b"TAG" + b"x" * 125, b"\0" * 500, b"cue \x18\0\0\0" * 4]
)
def test_what_follows_the_audio_is_not_audio(place, tail):
    samples, found = read(place(written(sweep()) + tail))
    assert np.array_equal(samples, sweep())
    assert found.message == ""


@pytest.mark.parametrize(
    ("form", "codec", "rate"),
    [
        ("wav", "pcm_s16le", RATE),
        ("flac", "flac", RATE),
        ("mp3", "libmp3lame", RATE),
        ("adts", "aac", RATE),
        ("webm", "libopus", 48_000),
    ],
)
def test_files_from_a_pipe(place, form, codec, rate):
    samples = np.concatenate([np.zeros(rate, np.float32), sweep(3, rate)])
    variable = {"abr": "1"} if form == "mp3" else {}
    content = encoded(samples, form, codec, rate, piped=True, b="32000", **variable)
    _, found = read(place(content, f"take.{form.replace('adts', 'aac')}"))
    assert 4 <= found.samples / found.rate < 4.15
    assert found.message == ""


@pytest.mark.parametrize(("form", "codec"), [("webm", "libopus"), ("mp3", "libmp3lame")])
def test_a_cut_lossy_file_says_so(form, codec):
    content = encoded(sweep(4, 48_000), form, codec, 48_000)
    assert read(entry_of(content, f"take.{form}"))[1].message == ""
    assert "cut short" in read(entry_of(content[: len(content) // 2], f"take.{form}"))[1].message


def test_variable_rate_mp3_whole_cut_and_damaged():
    content = written(sweep(20), "MP3", "MPEG_LAYER_III", bitrate_mode="VARIABLE")
    whole, found = read(entry_of(content, "take.mp3"))
    assert (found.samples, found.message) == (20 * RATE, "")
    np.testing.assert_allclose(whole[2000:-2000], sweep(20)[2000:-2000], atol=0.05)
    middle = len(content) // 2
    assert "cut short" in read(entry_of(content[:middle], "take.mp3"))[1].message
    damaged = content[:middle] + bytes(400) + content[middle + 400 :]
    samples, found = read(entry_of(damaged, "take.mp3"))
    assert len(samples) > 19 * RATE
    assert "damaged" in found.message


@pytest.mark.parametrize(("form", "rate"), [("MP3", 44_100), ("MP3", 8000), ("FLAC", 22_050)])
@pytest.mark.parametrize("gains", [(1,), (1, 0.5), (1, -1)])
def test_counting_packets_agrees_with_decoding(monkeypatch, form, rate, gains):
    content = written(np.outer(sweep(8.123, rate), gains), form, None, rate)
    monkeypatch.delattr(surveying, "_scan")
    samples, _ = read(entry_of(content, f"take.{form}"))
    np.testing.assert_allclose(samples, np.abs(gains).mean() * sweep(8.123, rate), atol=0.1)


def test_damage_in_flac_keeps_later_times():
    content = bytearray(written(sweep(20), "FLAC"))
    content[len(content) // 2 : len(content) // 2 + 5000] = bytes(5000)
    samples, found = read(entry_of(content, "take.flac"))
    assert len(samples) == 20 * RATE
    assert np.array_equal(samples[15 * RATE :], sweep(20)[15 * RATE :])
    assert "damaged" in found.message


@given(st.integers(200, 30_000))
def test_a_flipped_bit_in_flac_never_passes_unremarked(offset):
    content = bytearray(written(np.random.default_rng(0).normal(0, 0.1, 5 * RATE), "FLAC"))
    content[4 * offset] ^= 4
    assert re.search("damaged|cut short", read(entry_of(content, "take.flac"))[1].message)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n<!DOCTYPE html><html>404</html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"just some words\n" * 50, "not audio|no audio"),
        (encoded(sweep(), "mp4", "aac")[:5000], "cut short"),
        (written(np.zeros(0)), "no samples"),
        (written(sweep())[:30], "damaged"),
        (written(np.r_[sweep(), np.nan], subtype="FLOAT"), "not finite: nan at 2.000 s"),
        (written(np.r_[0, -np.inf], subtype="DOUBLE"), "not finite"),
        (written(np.r_[0, 1e20], subtype="FLOAT"), "beyond"),
        (written(sweep(), rate=50), "rate is 50 Hz"),
        (written(np.zeros((9, 129))), "limit is 128"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_fail_with_the_cause(place, content, cause):
    for name in ("take.wav", "take.mp3", "take.au"):
        entry = place(content, name)
        with pytest.raises(AudioError, match=cause):
            read(entry)


@pytest.mark.parametrize("lead", ["", "\n"])
@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile real.wav\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nreal.wav\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_never_followed(tmp_path, monkeypatch, lead, playlist):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "real.wav").write_bytes(written(sweep()))
    tag = b"ID3\4\0\0\0\0\0\0" if lead else b""  # FFmpeg looks past a tag.
    for name in ("list.wav", "list.m3u8", "list.ffconcat"):
        (tmp_path / name).write_bytes(tag + playlist.encode())
        with pytest.raises(AudioError):
            read(list_corpus([name])[0])


SAMPLES = [
    written(sweep(0.3), *each)
    for each in [("WAV",), ("AIFF",), ("AU",), ("NIST",), ("FLAC",), ("OGG", "VORBIS")]
] + [written(sweep(0.3), "MP3", "MPEG_LAYER_III"), encoded(sweep(0.3), "mp4", "aac")]


@pytest.mark.parametrize("content", SAMPLES, ids=range(len(SAMPLES)))
@given(
    changes=st.dictionaries(
        st.integers(0, 90) | st.integers(0, 900), st.integers(0, 255), max_size=4
    ),
    share=st.floats(0, 2),
)
def test_any_damage_gives_exact_audio_or_an_audio_error(content, changes, share):
    content = bytearray(content)
    for offset, value in changes.items():
        content[offset] = value
    entry = entry_of(content[: int(share * len(content))])
    try:
        found = survey(entry, AudioSettings())
    except AudioError:
        return
    samples = np.concatenate(list(decode(entry, found)))
    assert len(samples) == found.samples > 0
    assert np.isfinite(samples).all()


def test_channels_are_mixed_picked_or_split(place):
    pair = np.column_stack([sweep(), sweep()[::-1]])
    entry = place(written(pair))
    assert np.array_equal(read(entry)[0], pair.mean(axis=1))
    assert np.array_equal(read(entry, 2)[0], pair[:, 1])
    with pytest.raises(AudioError, match="no channel 3"):
        read(entry, 3)
    left, right = split_channels(entry)
    assert (left.id, right.id) == ("take-ch1", "take-ch2")
    assert np.array_equal(read(right, "split")[0], pair[:, 1])
    assert len({digest(each) for each in (entry, left, right)}) == 3
    unreadable = place(b"")
    assert split_channels(unreadable) == [unreadable]


@pytest.mark.parametrize("gains", [(1, -1), (1, -0.8), (0, 1, -1), (1, 1, -1, -1)])
def test_channels_that_cancel_are_not_silence(gains):
    samples, found = read(entry_of(written(np.outer(sweep(), gains) + 0.3, subtype="FLOAT")))
    np.testing.assert_allclose(np.diff(samples), np.abs(gains).mean() * np.diff(sweep()), atol=1e-6)
    assert "cancel" in found.message


def test_channels_cancel_in_noise_too():
    noise = 0.7 * sweep().std() * np.random.default_rng(0).normal(size=(len(sweep()), 2))
    samples, _ = read(entry_of(written(np.outer(sweep(), (1, -1)) + noise, subtype="FLOAT")))
    assert np.corrcoef(samples, sweep())[0, 1] > 0.85


def test_sox_may_state_the_form_that_the_file_has(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.outer(sweep(), (1, 0.5)), 16_000, "FLOAT")
    options = ["-r 16k -c 2 -b16 -e signed -", "--rate=16000 -c 1 - remix 2", "-r 8000 -", "-c 1 -"]
    lines = [f"{at} sox a.wav -t wav {each} |\n" for at, each in enumerate(options)]
    (tmp_path / "wav.scp").write_text("".join(lines))
    both, second, resampled, mixed = list_corpus(tmp_path)
    np.testing.assert_allclose(read(both)[0], 0.75 * sweep(), atol=1e-6)
    np.testing.assert_allclose(read(second)[0], 0.5 * sweep(), atol=1e-6)
    for entry, cause in [(resampled, "from 16000 to 8000 Hz"), (mixed, "2 channel.* into 1")]:
        with pytest.raises(AudioError, match=cause):
            read(entry)


def test_a_file_for_each_channel():
    parts = [entry_of(written(sweep(seconds)), f"{seconds}.wav") for seconds in (1, 9)]
    entry = Entry("both", (parts[0].sources[0], parts[1].sources[0]), "")
    expected = (np.pad(sweep(1), (0, 8 * RATE)) + sweep(9)) / 2
    assert np.array_equal(read(entry)[0], expected)
    other = entry_of(written(sweep(), rate=8000), "slow.wav")
    with pytest.raises(AudioError, match="differ in rate"):
        read(Entry("both", entry.sources + other.sources, ""))


@pytest.mark.parametrize("value", [0, -1, 129, 1.5, True, "left"])
def test_channels_are_counted_from_one(value):
    with pytest.raises(SettingsError, match="counted from 1"):
        AudioSettings.checked({"channels": value})


@pytest.mark.parametrize(
    ("form", "subtype"),
    [("WAV", "PCM_16"), ("WAV", "GSM610"), ("FLAC", "PCM_16"), ("OGG", "VORBIS"), ("MP3", None)],
)
def test_a_span_is_that_part_of_the_whole(form, subtype):
    entry = entry_of(written(sweep(20), form, subtype), f"take.{form}")
    whole, found = read(entry)
    for seconds in [(0, 1), (17.5, 19), (19, 25)]:
        first, stop = (int(each * found.rate) for each in seconds)
        part = np.concatenate(list(decode_span(entry, found, first, stop)))
        np.testing.assert_array_equal(part[:, 0], whole[first:stop])


def test_a_file_that_changes_or_goes(tmp_path):
    path = tmp_path / "take.wav"
    path.write_bytes(written(sweep()))
    (entry,) = list_corpus(path)
    found = survey(entry, AudioSettings())
    for seconds in (1, 3):
        path.write_bytes(written(sweep(seconds)))
        with pytest.raises(AudioError, match="changed"):
            list(decode(entry, found))
    path.unlink()
    with pytest.raises(AudioError, match="No such file"):
        read(entry)
    os.mkfifo(path)
    with pytest.raises(AudioError, match="not a regular file"):
        read(entry)


@pytest.mark.parametrize("form", ["WAV", "FLAC", "OGG"])
def test_a_lost_connection_is_not_taken_for_the_end(monkeypatch, form):
    content = written(np.random.default_rng(0).normal(0, 0.1, 20 * RATE), form, None)
    entry = entry_of(content)
    found = survey(entry, AudioSettings())

    class Dropping(io.BytesIO):
        size = 1 << 30

        def read(self, count):
            if 0.4 < self.tell() / len(content) < 0.9 and count < 50_000:
                raise RuntimeError("connection dropped")
            return super().read(count)

    monkeypatch.setattr(MemoryFileSystem, "open", lambda *_, **__: Dropping(content))
    with pytest.raises(OSError, match="connection dropped"):
        list(decode(entry, found))


@pytest.mark.parametrize("form", ["WAV", "FLAC"])
def test_the_limit_on_length(monkeypatch, form):
    monkeypatch.setattr(surveying, "MOST_HOURS", 1)
    with pytest.raises(AudioError, match="limit of 1 hours"):
        read(entry_of(written(np.zeros(360_001), form, rate=100)))


@pytest.mark.parametrize("form", ["wav", "flac"])
def test_memory_does_not_grow_with_length(tmp_path, form):
    soundfile.write(tmp_path / f"long.{form}", np.zeros((40 * BLOCK, 2), np.int16), RATE)
    (entry,) = list_corpus(tmp_path)
    tracemalloc.start()
    assert sum(map(len, decode(entry, survey(entry, AudioSettings())))) == 40 * BLOCK
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * BLOCK * 2 * 4


def test_tags_that_are_not_utf8_do_no_harm(tmp_path):
    with soundfile.SoundFile(path := tmp_path / "take.flac", "w", 16_000, 1) as file:
        file.title = "cafX"
        file.write(np.linspace(-0.5, 0.5, 4000))
    path.write_bytes(path.read_bytes().replace(b"cafX", b"caf\xe9"))
    assert read(list_corpus(path)[0])[1].samples == 4000
