"""Runs on channels, parts and shards, and exports that lead back to the user's own audio."""

import io

import numpy as np
import pandas as pd
import pytest

import gfmdask
from benchmarks.made_up import made_up_store
from gfmdask.errors import InputError, StoreError
from gfmdask.io.store.reader import StoreReader
from gfmdask.results.sound import sounds
from tests.media import pack, unpack, written
from tests.reading import AWKWARD_IDS, command

RATE = 22_050  # A frame is not a whole number of samples at this rate.
NOISE = np.random.default_rng(0).normal(0, 0.1, (2 * RATE, 2))
CALL = written(NOISE * np.repeat([[1, 0.01], [0.01, 1]], RATE, axis=0), rate=RATE)


@pytest.fixture
def run(tmp_path, threads):
    def run(corpus, name="store.zarr", **options):
        outputs = {"spectrogram": False, "tiers": ["phones"]}
        summary = gfmdask.run(corpus, tmp_path / name, client=threads, outputs=outputs, **options)
        assert not summary.failed
        return tmp_path / name

    return run


def analysed(store):
    """The samples of each segment, by the id that exports give it."""
    reader, found = StoreReader(store), {}
    for id_, sound in sounds(reader, reader.column("recording")).items():
        samples = sound.mono(next(sound.cut([(0, sound.survey.samples)])))
        rows = reader.segments(id_, "phones", ["start", "end"])
        for number, (start, end) in enumerate(zip(*rows.values(), strict=True)):
            first, count = (int(round(each * RATE, 6) + 0.5) for each in (start, end - start))
            found[f"{id_}-phones-{number:08}"] = samples[first : first + count]
    return found


@pytest.mark.parametrize(
    ("corpus", "channels"),
    [
        ("recordings", "mix"),
        ("recordings", 2),
        ("recordings", "split"),
        ("cuts", "mix"),
        ("cuts", "split"),
    ],
)
def test_lhotse_loads_the_samples_that_were_analysed(tmp_path, run, corpus, channels):
    lhotse = pytest.importorskip("lhotse")
    unpack(tmp_path, {"call.wav": CALL, "mono.wav": written(NOISE[:, 0], rate=RATE)})
    call, mono = (lhotse.Recording.from_file(tmp_path / f"{n}.wav") for n in ("call", "mono"))
    recordings = lhotse.RecordingSet([call] if channels == 2 else [call, mono])
    recordings.to_file(tmp_path / "recordings.jsonl")
    cuts = [call.to_cut(), call.to_cut().with_channels(1), mono.to_cut()]
    cuts = [cut.truncate(offset=0.33, duration=1.2).with_id(f"c{n}") for n, cut in enumerate(cuts)]
    lhotse.CutSet(cuts).to_file(tmp_path / "cuts.jsonl")
    store = run(tmp_path / f"{corpus}.jsonl", audio={"channels": channels}, id_prefix="x/")
    gfmdask.export(store, tmp_path / "out.jsonl")
    supervisions, expected = lhotse.load_manifest(tmp_path / "out.jsonl"), analysed(store)
    assert {each.id for each in supervisions} == expected.keys()
    for each in supervisions:
        loaded = recordings[each.recording_id].load_audio(each.channel, each.start, each.duration)
        samples = expected[each.id]
        assert loaded.shape[1] - len(samples) in (0, 1)  # Both may round up, past a cut's end.
        assert np.array_equal(loaded.mean(axis=0)[: len(samples)], samples)


def test_parts_and_channels_in_rttm_csv_and_kaldi(tmp_path, run):
    unpack(tmp_path, {"a call.wav": CALL, "a.csv": b"path,start,end\na call.wav,0.5,1.5\n"})
    store = run(tmp_path / "a.csv", audio={"channels": 2})
    row = gfmdask.open(store).recordings.iloc[0]
    assert (row.source_id, row.source_channel, row.source_offset) == ("a call", 2, 0.5)
    assert command("export", store, "-", "--format", "rttm").stdout.startswith(
        "SPEAKER a%20call 2 0.5 "
    )
    table = pd.read_csv(io.StringIO(command("export", store, "-", "--format", "csv").stdout))
    assert table.loc[0, ["start", "source_channel", "source_offset"]].tolist() == [0, 2, 0.5]
    gfmdask.export(store, tmp_path / "data", format="kaldi")
    assert (tmp_path / "data/segments").read_text().split()[1:3] == ["a%20call-ch2", "0.5"]
    expected = f"a%20call-ch2 sox '{tmp_path}/a call.wav' -t wav -b 16 - remix 2 |\n"
    assert (tmp_path / "data/wav.scp").read_text() == expected
    (tmp_path / "a.csv").write_text("id,path,start,end\nx,a call.wav,0,1\n")
    run(tmp_path / "a.csv", "moved.zarr")
    (tmp_path / "a.csv").write_text("id,path,start,end\nx,a call.wav,0,2\n")
    assert gfmdask.open(run(tmp_path / "a.csv", "moved.zarr")).recordings.duration["x"] == 2


def test_a_kaldi_folder_passes_kaldis_rules(tmp_path):
    ids = [*AWKWARD_IDS, "take", "take-2", "take+", "take-speech", "take-speech-0", "take-phones-1"]
    store = made_up_store(tmp_path / "store", list(dict.fromkeys(ids)), {"phones": 3, "speech": 4})
    gfmdask.export(store, tmp_path / "data", format="kaldi", tiers=["phones", "speech"])
    files = {each.name: each.read_bytes().splitlines() for each in (tmp_path / "data").iterdir()}
    keys = {name: [line.split()[0] for line in lines] for name, lines in files.items()}
    for name, lines in files.items():
        assert (lines, keys[name]) == (sorted(lines), sorted(set(keys[name])))
    assert keys["segments"] == keys["utt2spk"] == keys["text"]
    assert keys["wav.scp"] == sorted({line.split()[1] for line in files["segments"]})
    assert files["utt2spk"] == sorted(files["utt2spk"], key=lambda line: (line.split()[1], line))
    spoken = (line.split() for line in files["spk2utt"])
    assert [b"%s %s" % (each, who) for who, *said in spoken for each in said] == files["utt2spk"]


def test_a_users_wav_scp_is_kept(tmp_path):
    store = made_up_store(tmp_path / "store", ["a"], {"speech": 4})
    unpack(tmp_path, {"theirs/wav.scp": b"a mine.wav\n", "other/wav.scp": b"b mine.wav\n"})
    gfmdask.export(store, tmp_path / "theirs", format="kaldi")
    assert (tmp_path / "theirs/wav.scp").read_text() == "a mine.wav\n"
    with pytest.raises(InputError, match="lacks the recording a"):
        gfmdask.export(store, tmp_path / "other", format="kaldi")
    assert [each.name for each in (tmp_path / "other").iterdir()] == ["wav.scp"]


def test_shards_give_the_segments_of_loose_files(tmp_path, run):
    clips = {f"s/{n}.wav": written(NOISE[n * 5000 :, n % 2], rate=RATE) for n in range(4)}
    corpora = [pack(tmp_path / f"a.{kind}", clips) for kind in ("tar", "zip", "parquet")]
    stores = [run(each, f"{each.name}.zarr") for each in (unpack(tmp_path / "a", clips), *corpora)]
    assert len({command("export", each, "-", "--format", "csv").stdout for each in stores}) == 1
    with pytest.raises(InputError, match="Export clips"):
        gfmdask.export(stores[-1], tmp_path / "data", format="kaldi")


def test_a_prefix_lets_two_corpora_share_a_store(tmp_path, run):
    name = "cafe\u0301.wav"
    unpack(tmp_path, {f"day1/{name}": CALL, f"day3/{name}": written(NOISE, rate=RATE)})
    run(tmp_path / "day1")
    with pytest.raises(StoreError, match="--id-prefix"):
        run(tmp_path / "day3")
    store = gfmdask.open(run(tmp_path / "day3", id_prefix="day3/"))
    assert list(store) == ["caf\xe9", "day3/caf\xe9"]
    assert "day3/cafe\u0301" in store
    assert set(store.segments("cafe\u0301").recording) == {"caf\xe9"}
