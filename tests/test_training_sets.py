"""The exports nemo, lhotse-cuts and webdataset, as their own readers load them."""

import io
import json
import tarfile

import numpy as np
import pytest
import soundfile

import gfmdask
from gfmdask.errors import InputError
from gfmdask.io.synthetic import RATE, synthesise
from gfmdask.results.exports import clips, webdataset
from gfmdask.results.quality import NAMES

UTTERANCES = "FROM segments WHERE tier = 'utterances'"
FORMATS = ("nemo", "lhotse-cuts", "webdataset")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A call with a talker on each channel, and one person's take, whose id has a dot."""
    folder, rng = tmp_path_factory.mktemp("set"), np.random.default_rng(0)
    low, high = (synthesise([voice], rng)[0] for voice in ("low", "high"))
    call = np.zeros((len(low) + len(high), 2))
    call[: len(low), 0], call[len(low) :, 1] = low, high
    soundfile.write(folder / "call.wav", call, RATE)
    soundfile.write(folder / "take.1.flac", low, RATE)
    (folder / "manifest.csv").write_text(
        "id,path,speaker,language,text\ncall,call.wav,Ann,eu,hi\ntake.1,take.1.flac,Bo,cy,bye\n"
    )
    return folder


@pytest.fixture(scope="module")
def held(folder, client):
    outputs = {"spectrogram": False, "tiers": ["utterances"]}
    gfmdask.run(folder / "manifest.csv", folder / "s.zarr", client=client, outputs=outputs)
    return folder / "s.zarr"


def nemo(out):
    for fields in map(json.loads, (out / "manifest.jsonl").read_text("utf-8").splitlines()):
        yield fields, *soundfile.read(out / fields["audio_filepath"])


def lhotse_cuts(out):
    lhotse = pytest.importorskip("lhotse")
    cuts = lhotse.load_manifest(out / "cuts.jsonl.gz")
    lhotse.validate(cuts, read_data=True)
    for cut in cuts:
        assert cut.supervisions[0].speaker == cut.speaker
        own = {"recording": cut.source_recording, "channel": cut.source_channel}
        yield cut.custom | own | {"duration": cut.duration}, cut.load_audio()[0], cut.sampling_rate


def shards(out):
    package = pytest.importorskip("webdataset")
    for each in package.WebDataset(sorted(map(str, out.glob("*.tar"))), shardshuffle=False):
        yield json.loads(each["json"]), *soundfile.read(io.BytesIO(each["wav"]))


def files(out):
    return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("format", "read"), list(zip(FORMATS, (nemo, lhotse_cuts, shards), strict=True))
)
def test_readers_get_the_sources_samples_and_the_fields(
    folder, held, client, tmp_path, format, read
):
    gfmdask.export(held, tmp_path, format=format, client=client)
    stored = gfmdask.open(held).query(f"SELECT * {UTTERANCES} ORDER BY recording, start")
    assert set(stored.channel) == {0, 1, 2}
    for row, (fields, samples, rate) in zip(stored.itertuples(), read(tmp_path), strict=True):
        source = soundfile.read(next(folder.glob(f"{row.recording}.*")), always_2d=True)[0]
        cut = source[round(row.start * RATE) : round(row.end * RATE), max(row.channel - 1, 0)]
        np.testing.assert_array_equal(samples, cut)
        is_call = row.recording == "call"
        expected = {name: getattr(row, name) for name in ("recording", "channel", *NAMES)}
        expected |= {"duration": len(cut) / rate, "source_start": row.start}
        expected |= {"speaker": f"call-S{row.channel}" if is_call else "Bo"}
        expected |= {"language": "eu" if is_call else "cy"}
        assert {name: fields[name] for name in expected} == pytest.approx(expected)
        assert "text" not in fields
        assert fields["manifest_text"] == ("hi" if is_call else "bye")


def test_a_query_of_bare_spans_keeps_speakers_and_channels(held, tmp_path):
    sql = f"""SELECT recording, start, "end", 'nan'::float AS mine {UTTERANCES} AND channel = 2"""
    gfmdask.export(held, tmp_path, format="nemo", query=f"{sql} UNION ALL {sql}", rate=8000)
    found = list(nemo(tmp_path))
    assert len(found) == len(gfmdask.open(held).query(sql)) > 0
    for fields, samples, rate in found:
        assert (fields["speaker"], fields["channel"], fields["mine"]) == ("call-S2", 2, None)
        assert (rate, len(samples)) == (8000, round(8000 * fields["duration"]))


def test_any_span_gets_a_speaker_and_its_own_quality(held, tmp_path):
    sql = """SELECT 'call' AS recording, start, start + 1 AS "end" FROM (VALUES (1.0)) t(start)"""
    gfmdask.export(held, tmp_path, format="nemo", query=sql)
    ((fields, samples, _),) = nemo(tmp_path)
    assert (fields["speaker"], fields["channel"]) == ("call-S1", 0)
    assert fields["peak_db"] == pytest.approx(20 * np.log10(2 * abs(samples).max()), abs=0.1)


@pytest.mark.parametrize("format", FORMATS)
def test_an_empty_selection_is_an_empty_set(held, tmp_path, format):
    done = gfmdask.export(held, tmp_path, format=format, query=f"SELECT * {UTTERANCES} AND false")
    assert done.segments == 0
    assert not [*tmp_path.rglob("*.wav"), *tmp_path.rglob("*.tar")]


@pytest.mark.parametrize("format", FORMATS)
def test_a_stopped_export_goes_on(held, tmp_path, monkeypatch, format):
    monkeypatch.setattr(webdataset, "SHARD_SECONDS", 1)
    gfmdask.export(held, tmp_path, format=format)
    whole, make = files(tmp_path), clips._wav
    for path in whole:
        path.unlink()

    def failing(samples, clip):
        return 1 / 0 if clip.recording == "take.1" else make(samples, clip)

    with monkeypatch.context() as patch:
        patch.setattr(clips, "_wav", failing)
        with pytest.raises(ZeroDivisionError):
            gfmdask.export(held, tmp_path, format=format)
    assert gfmdask.export(held, tmp_path, format=format).kept > 0
    assert files(tmp_path) == whole


@pytest.mark.parametrize("format", FORMATS)
def test_another_export_is_never_mixed_in(held, tmp_path, monkeypatch, format):
    monkeypatch.setattr(webdataset, "SHARD_SECONDS", 1)
    gfmdask.export(held, tmp_path, format=format)
    before = files(tmp_path)
    assert gfmdask.export(held, tmp_path, format=format, skip_existing=True).kept == len(before)
    for options in ({}, {"skip_existing": True}, {}):
        with pytest.raises(InputError):
            gfmdask.export(held, tmp_path, format=format, recordings="take.1", **options)
    assert before.items() <= files(tmp_path).items()
    gfmdask.export(held, tmp_path, format=format, recordings="take.1", overwrite=True)
    for path in tmp_path.glob("*.tar"):
        with tarfile.open(path) as tar:
            assert all(name.startswith("take%2E1") for name in tar.getnames())
